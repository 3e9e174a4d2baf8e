package redisdiff

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// These follow the pattern of Redisson's reentrant lock: a hash counts each owner's holds,
// a contender is told how long to sleep, and the last release wakes it through a channel.
const (
	scriptHeader = `local lock, owner, lease = KEYS[1], ARGV[1], ARGV[2]
		local mine = redis.call('hexists', lock, owner) == 1 `
	acquireScript = scriptHeader + `
		if not mine and redis.call('exists', lock) == 1 then return redis.call('pttl', lock) end
		redis.call('hincrby', lock, owner, 1)
		redis.call('pexpire', lock, lease)
		return 'acquired'`
	renewScript   = scriptHeader + `return mine and redis.call('pexpire', lock, lease) or 0`
	releaseScript = scriptHeader + `
		if not mine then return 'not held' end
		if redis.call('hincrby', lock, owner, -1) > 0 then return 'still held' end
		redis.call('del', lock)
		redis.call('publish', 'released:' .. lock, 0)
		return 'released'`
)

func testReentrantLock(t *testing.T, a, b *redis.Client) {
	const lock, lease = "reentrant", 600_000
	ctx := t.Context()
	run := func(client *redis.Client, script, owner string, lease int) *redis.Cmd {
		reply := redis.NewScript(script).Run(ctx, client, []string{lock}, owner, lease)
		require.NoError(t, reply.Err())
		return reply
	}
	assertMustSleep := func(client *redis.Client, owner string) {
		sleep, err := run(client, acquireScript, owner, lease).Int()
		require.NoError(t, err)
		assert.InDelta(t, lease, sleep, lease/2)
	}

	assert.Equal(t, "acquired", run(a, acquireScript, "a", lease).Val())
	assert.Equal(t, "acquired", run(a, acquireScript, "a", lease).Val())
	assertMustSleep(b, "b")
	assert.Equal(t, "not held", run(b, releaseScript, "b", lease).Val())
	require.ErrorIs(t, b.Do(ctx, "PARK.LOCK", lock, "TTL", lease).Err(), redis.Nil)
	assert.EqualValues(t, 0, run(b, renewScript, "b", lease).Val())
	assert.EqualValues(t, 1, run(a, renewScript, "a", 10*lease).Val())
	assert.Greater(t, b.PTTL(ctx, lock).Val(), lease*time.Millisecond)

	wakeups := b.Subscribe(ctx, "released:"+lock)
	defer func() { _ = wakeups.Close() }()
	_, err := wakeups.ReceiveTimeout(ctx, harness.Patience)
	require.NoError(t, err)
	assert.Equal(t, "still held", run(a, releaseScript, "a", lease).Val())
	assert.Equal(t, "released", run(a, releaseScript, "a", lease).Val())
	wakeup, err := wakeups.ReceiveTimeout(ctx, harness.Patience)
	require.NoError(t, err)
	assert.Equal(t, &redis.Message{Channel: "released:" + lock, Payload: "0"}, wakeup)

	// Its owner never releases this one, so a Park lock gets it when the lease ends.
	assert.Equal(t, "acquired", run(b, acquireScript, "b", 50).Val())
	token, err := a.Do(ctx, "PARK.LOCK", lock, "TTL", lease, "WAIT", 0).Int64()
	require.NoError(t, err)
	assertMustSleep(b, "b")
	assert.Equal(t, "not held", run(b, releaseScript, "b", lease).Val())
	require.NoError(t, a.Do(ctx, "PARK.UNLOCK", lock, token).Err())
	assert.Equal(t, "acquired", run(b, acquireScript, "b", lease).Val())
}
