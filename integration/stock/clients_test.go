package stock

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestStockClientsWorkOnAFollower(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t, harness.Options{Members: 3}).Follower().Addr
	for name, check := range map[string]func(*testing.T, string){
		"redsync": checkRedsync, "redislock": checkRedislock, "rueidislock": checkRueidislock, "rueidis cache": checkRueidisCache,
		"redis-py": checkRedisPy, "redlock": checkNode("redlock"), "redis-semaphore": checkNode("redis-semaphore"), "node-redis": checkNode("redis"),
		"redis-benchmark": checkRedisBenchmark, "redis-cli": checkPipeAndScan,
	} {
		t.Run(name, func(t *testing.T) { check(t, addr) })
	}
}

// connect returns a go-redis client with its default settings.
func connect(t testing.TB, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func checkRedsync(t *testing.T, addr string) {
	client := connect(t, addr)
	locks := redsync.New(goredis.NewPool(client))
	first, second := locks.NewMutex("redsync"), locks.NewMutex("redsync")
	require.NoError(t, first.Lock())
	require.Error(t, second.TryLock())
	token, err := client.Do(t.Context(), "PARK.TOKEN", "redsync", first.Value()).Int64()
	require.NoError(t, err)
	extended, err := first.Extend()
	require.True(t, extended, err)
	require.NoError(t, client.Do(t.Context(), "PARK.CHECK", "redsync", token).Err())
	released, err := first.Unlock()
	require.True(t, released, err)
	require.NoError(t, second.Lock())
	require.ErrorContains(t, client.Do(t.Context(), "PARK.CHECK", "redsync", token).Err(), "FENCED")
}

func checkRedislock(t *testing.T, addr string) {
	ctx, locks := t.Context(), redislock.New(connect(t, addr))
	lock, err := locks.ObtainMulti(ctx, []string{"bsm:a", "bsm:b"}, time.Minute, nil)
	require.NoError(t, err)
	_, err = locks.Obtain(ctx, "bsm:b", time.Minute, nil)
	require.ErrorIs(t, err, redislock.ErrNotObtained)
	require.NoError(t, lock.Refresh(ctx, time.Hour, nil))
	ttl, err := lock.TTL(ctx)
	require.Greater(t, ttl, time.Minute, err)
	require.NoError(t, lock.Release(ctx))
	require.ErrorIs(t, lock.Release(ctx), redislock.ErrLockNotHeld)
}

func checkRueidislock(t *testing.T, addr string) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	var lockers [2]rueidislock.Locker
	for i := range lockers {
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{ClientOption: rueidis.ClientOption{InitAddress: []string{addr}}})
		require.NoError(t, err)
		defer locker.Close()
		lockers[i] = locker
	}
	_, release, err := lockers[0].WithContext(ctx, "job")
	require.NoError(t, err)
	_, _, err = lockers[1].TryWithContext(ctx, "job")
	require.ErrorIs(t, err, rueidislock.ErrNotLocked)
	go release()
	held, release, err := lockers[1].WithContext(ctx, "job")
	require.NoError(t, err)
	defer release()

	require.NoError(t, connect(t, addr).Del(ctx, "rueidislock:0:job", "rueidislock:1:job", "rueidislock:2:job").Err())
	<-held.Done()
	require.NoError(t, ctx.Err(), "the holder learns that its keys have gone")
}

func checkRueidisCache(t *testing.T, addr string) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}})
	require.NoError(t, err)
	defer client.Close()
	read := func() (value string, cached bool) {
		result := client.DoCache(t.Context(), client.B().Get().Key("cached").Cache(), time.Hour)
		value, _ = result.ToString()
		return value, result.IsCacheHit()
	}
	writer := connect(t, addr)
	for _, step := range []struct {
		write []any
		want  string
	}{
		{[]any{"SET", "cached", "a"}, "a"},
		{[]any{"EVAL", "return redis.call('append', KEYS[1], 'b')", 1, "cached"}, "ab"},
		{[]any{"FLUSHALL"}, ""},
		{[]any{"SET", "cached", "c"}, "c"},
		{[]any{"PEXPIRE", "cached", 1}, ""},
	} {
		require.NoError(t, writer.Do(t.Context(), step.write...).Err())
		harness.Eventually(t, fmt.Sprint("the cache to follow ", step.write), func() bool {
			value, cached := read()
			return value == step.want && cached
		})
	}
}

// run returns all that a program printed. It must succeed.
func run(t *testing.T, input, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	command := harness.Command(ctx, harness.Need(t, program), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func checkRedisPy(t *testing.T, addr string) {
	const python = "/usr/bin/python3" // the one that Debian's packages are for
	if harness.Command(t.Context(), python, "-c", "import redis").Run() != nil {
		harness.Skip(t, "it needs Debian's python3-redis")
	}
	host, port, _ := net.SplitHostPort(addr)
	run(t, "", python, "python/lock.py", host, port)
}

func checkNode(library string) func(*testing.T, string) {
	return func(t *testing.T, addr string) {
		if _, err := os.Stat("node/node_modules"); err != nil {
			harness.Skip(t, "it needs `npm ci` in integration/stock/node")
		}
		host, port, _ := net.SplitHostPort(addr)
		run(t, "", "node", "node/locks.js", library, host, port)
	}
}

func checkRedisBenchmark(t *testing.T, addr string) {
	host, port, _ := net.SplitHostPort(addr)
	output := run(t, "", "redis-benchmark", "-h", host, "-p", port, "-t", "set,get,incr", "-n", "500", "--csv")
	require.Regexp(t, `^"test".*\n"SET".*\n"GET".*\n"INCR".*\n$`, output)
	require.Equal(t, "500", connect(t, addr).Get(t.Context(), "counter:__rand_int__").Val())
}

func checkPipeAndScan(t *testing.T, addr string) {
	var input strings.Builder
	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = fmt.Sprint("piped:", i)
		input.WriteString(harness.Encode("SET", keys[i], i))
	}
	require.Contains(t, run(t, input.String(), "redis-cli", "-u", "redis://"+addr, "--pipe"), "errors: 0, replies: 1000")
	require.ElementsMatch(t, keys, strings.Fields(run(t, "", "redis-cli", "-u", "redis://"+addr, "--scan", "--pattern", "piped:*")))
}
