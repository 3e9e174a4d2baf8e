package stock

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/park/park/integration/harness"
)

// BenchmarkLockCycle takes and releases locks that no one else wants, from 32 clients a core, on the leader of three.
func BenchmarkLockCycle(b *testing.B) {
	client := redis.NewClient(&redis.Options{Addr: harness.Start(b, harness.Options{Members: 3}).Leader().Addr, PoolSize: 1024})
	defer client.Close()
	measure := func(name string, cycle func(ctx context.Context, lock string) error) {
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for lock := rand.Text(); pb.Next(); {
					if !assert.NoError(b, cycle(b.Context(), lock)) {
						return
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "cycles/s")
		})
	}
	measure("PARK.LOCK", func(ctx context.Context, lock string) error {
		token, err := client.Do(ctx, "PARK.LOCK", lock, "TTL", 30_000).Int64()
		if err != nil {
			return err
		}
		return client.Do(ctx, "PARK.UNLOCK", lock, token).Err()
	})
	release := redis.NewScript("if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0")
	measure("SETNX", func(ctx context.Context, lock string) error {
		if err := client.Do(ctx, "SET", lock, "owner", "NX", "PX", 30_000).Err(); err != nil {
			return err
		}
		return release.Run(ctx, client, []string{lock}, "owner").Err()
	})
}
