package redisdiff

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestAcrossMembers(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 3})
	followers := cluster.Followers()
	a, b := followers[0].Client(), followers[1].Client()
	t.Run("a reentrant lock in a hash", func(t *testing.T) { testReentrantLock(t, a, b) })
	t.Run("old and new locks exclude each other", func(t *testing.T) { testMixedLocks(t, a, b) })
	t.Run("WATCH loses no increment", func(t *testing.T) { testWatch(t, a, b) })
	t.Run("a token and a wait outlive the leader", func(t *testing.T) { testFailover(t, cluster.Leader(), a, b) })
}

const incrementsEach = 25

// incrementTogether runs each way of trying to increment a counter until it has succeeded incrementsEach times.
func incrementTogether(t *testing.T, client *redis.Client, counter string, tries ...func() error) {
	var workers sync.WaitGroup
	deadline := time.Now().Add(harness.Patience)
	for _, try := range tries {
		workers.Go(func() {
			for done := 0; done < incrementsEach && time.Now().Before(deadline); {
				if err := try(); err == nil {
					done++
				} else if !errors.Is(err, redis.Nil) && !errors.Is(err, redis.TxFailedErr) {
					assert.NoError(t, err)
					return
				}
			}
		})
	}
	workers.Wait()
	assert.Equal(t, fmt.Sprint(len(tries)*incrementsEach), client.Get(t.Context(), counter).Val())
}

func testMixedLocks(t *testing.T, a, b *redis.Client) {
	ctx := t.Context()
	increment := func(client *redis.Client) error {
		n, _ := client.Get(ctx, "guarded").Int()
		return client.Set(ctx, "guarded", n+1, 0).Err()
	}
	withKey := func() error {
		if err := a.Do(ctx, "SET", "mixed", "a", "NX", "EX", 600).Err(); err != nil {
			return err
		}
		return errors.Join(increment(a), a.Do(ctx, "DELIFEQ", "mixed", "a").Err())
	}
	withLock := func() error {
		token, err := b.Do(ctx, "PARK.LOCK", "mixed", "TTL", 600_000, "WAIT", 1000).Int64()
		if err != nil {
			return err
		}
		return errors.Join(increment(b), b.Do(ctx, "PARK.UNLOCK", "mixed", token).Err())
	}
	incrementTogether(t, a, "guarded", withKey, withKey, withLock, withLock)
}

func testWatch(t *testing.T, a, b *redis.Client) {
	ctx := t.Context()
	through := func(client *redis.Client) func() error {
		return func() error {
			return client.Watch(ctx, func(tx *redis.Tx) error {
				n, _ := tx.Get(ctx, "watched").Int()
				_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "watched", n+1, 0).Err() })
				return err
			}, "watched")
		}
	}
	incrementTogether(t, a, "watched", through(a), through(a), through(b))

	execAfter := func(meanwhile func() error) error {
		return a.Watch(ctx, func(tx *redis.Tx) error {
			require.NoError(t, meanwhile())
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Ping(ctx).Err() })
			return err
		}, "absent")
	}
	comeAndGo := func(key string) func() error {
		return func() error { return errors.Join(b.Set(ctx, key, "v", 0).Err(), b.Del(ctx, key).Err()) }
	}
	require.NoError(t, execAfter(comeAndGo("other")))
	require.ErrorIs(t, execAfter(comeAndGo("absent")), redis.TxFailedErr)
	require.ErrorIs(t, execAfter(func() error { return b.Do(ctx, "PARK.LOCK", "absent", "TTL", 600_000).Err() }), redis.TxFailedErr)
}

func testFailover(t *testing.T, leader *harness.Member, a, b *redis.Client) {
	ctx := t.Context()
	require.True(t, a.SetNX(ctx, "job", "a", time.Hour).Val())
	token, err := a.Do(ctx, "PARK.TOKEN", "job", "a").Int64()
	require.NoError(t, err)

	// Only the waiter can take a revision between two NEXTIDs.
	nextID := func() int64 {
		id, err := b.Do(ctx, "PARK.NEXTID").Int64()
		require.NoError(t, err)
		return id
	}
	last, popped := nextID(), make(chan *redis.StringSliceCmd, 1)
	go func() { popped <- a.BLPop(ctx, harness.Patience, "signal") }()
	harness.Eventually(t, "BLPOP waits", func() bool {
		last++
		return nextID() > last
	})

	leader.Kill()
	harness.Eventually(t, "the token holds under a new leader", func() bool { return b.Do(ctx, "PARK.CHECK", "job", token).Err() == nil })
	assert.False(t, b.SetNX(ctx, "job", "b", time.Hour).Val())
	require.NoError(t, b.RPush(ctx, "signal", "go").Err())
	reply, err := (<-popped).Result()
	require.NoError(t, err)
	assert.Equal(t, []string{"signal", "go"}, reply)
}
