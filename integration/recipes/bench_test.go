package recipes_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

type operation func(ctx context.Context, name, value string) error

// BenchmarkAgainstGoRedis does the same work through clientlib and through plain go-redis,
// without ONCE and with it, as clientlib sends it. They take short turns, so that a busy machine slows both alike.
func BenchmarkAgainstGoRedis(b *testing.B) {
	leader := harness.Start(b, harness.Options{Members: 3}).Leader()
	raw, client := leader.Client(), parktest.Connect(b, leader.Addr)
	session, err := client.NewSession(b.Context(), longLived())
	require.NoError(b, err)

	set := func(ctx context.Context, name, value string) error {
		_, err := client.Set(ctx, "d", name, value)
		return err
	}
	lock := func(ctx context.Context, name, _ string) error {
		hold, err := session.Mutex(name, clientlib.Label("bench")).Lock(ctx)
		if err != nil {
			return err
		}
		return hold.Unlock()
	}
	for _, work := range []struct {
		name         string
		raw, wrapped operation
	}{
		{
			"set",
			func(ctx context.Context, name, value string) error {
				return raw.Do(ctx, "PARK.SET", "d", name, value).Err()
			},
			set,
		},
		{
			"set-once",
			func(ctx context.Context, name, value string) error {
				return raw.Do(ctx, "PARK.SET", "d", name, value, "ONCE", value).Err()
			},
			set,
		},
		{
			"get",
			func(ctx context.Context, _, _ string) error { return raw.Do(ctx, "PARK.GET", "d", "read").Err() },
			func(ctx context.Context, _, _ string) error {
				_, err := client.Get(ctx, "d", "read")
				return err
			},
		},
		{
			"lock",
			func(ctx context.Context, name, _ string) error {
				token, err := raw.Do(ctx, "PARK.LOCK", name, "SESSION", session.Handle(), "WAIT", 0).Int64()
				return errors.Join(err, raw.Do(ctx, "PARK.UNLOCK", name, token).Err())
			},
			lock,
		},
		{
			"lock-once",
			func(ctx context.Context, name, value string) error {
				token, err := raw.Do(ctx, "PARK.LOCK", name, "SESSION", session.Handle(), "WAIT", 0, "ONCE", "l"+value).Int64()
				return errors.Join(err, raw.Do(ctx, "PARK.UNLOCK", name, token, "ONCE", "u"+value).Err())
			},
			lock,
		},
	} {
		require.NoError(b, raw.Do(b.Context(), "PARK.SET", "d", "read", "value").Err())
		for _, callers := range []int{1, 32} {
			b.Run(work.name+"/callers="+strconv.Itoa(callers), func(b *testing.B) { compare(b, callers, work.raw, work.wrapped) })
		}
	}
}

func compare(b *testing.B, callers int, raw, wrapped operation) {
	const callsInTurn = 50
	turn := func(op operation) time.Duration {
		var running sync.WaitGroup
		began := time.Now()
		for caller := range callers {
			running.Go(func() {
				for range callsInTurn {
					assert.NoError(b, op(b.Context(), strconv.Itoa(caller), rand.Text()))
				}
			})
		}
		running.Wait()
		return time.Since(began)
	}
	turn(raw) // opens the connections
	turn(wrapped)
	var rawTime, wrappedTime time.Duration
	for b.Loop() {
		rawTime += turn(raw)
		wrappedTime += turn(wrapped)
	}
	calls := float64(b.N * callers * callsInTurn)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(calls/rawTime.Seconds(), "go-redis/s")
	b.ReportMetric(calls/wrappedTime.Seconds(), "clientlib/s")
	b.ReportMetric(rawTime.Seconds()/wrappedTime.Seconds(), "ratio")
}
