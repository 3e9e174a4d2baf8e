package migration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestEveryTypeDatabaseAndTTLIsCopied(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	for _, db := range []int{0, 7, 15} {
		m.direct.Must("SELECT", db)
		for _, line := range []string{
			"SET s%[1]s %[2]d", "HSET h%[1]s b %[2]d a 2", "SADD set%[1]s %[2]d", "RPUSH l%[1]s b %[2]d a b", "ZADD z%[1]s -inf a 0.1 b %[2]d c 1e300 d",
		} {
			m.direct.Must(words(fmt.Sprintf(line, "", db))...)
			expiring := words(fmt.Sprintf(line, ":ttl", db))
			m.direct.Must(expiring...)
			m.direct.Must("EXPIRE", expiring[1], 1000)
		}
		m.direct.Must("MSET", "\x00\xff\r\n", "\r\n\x00", "", "")
	}
	m.direct.Must("EVAL", "for i = 1, 3000 do local pad = string.rep('x', 200) .. i redis.call('set', 'many' .. i, i) "+
		"redis.call('hset', 'h', pad, i) redis.call('zadd', 'z', i, pad) redis.call('rpush', 'l', pad) end return 1", 0)
	digest := m.direct.Must("DEBUG", "DIGEST")

	require.Contains(t, m.park(0), "Switched to Park with 3036 keys")
	require.Equal(t, digest, m.direct.Must("DEBUG", "DIGEST"), "Redis is unchanged")
	c := m.dial()
	same := func(command ...any) {
		require.Equal(t, m.direct.Must(command...).String(), c.Must(command...).String(), command)
	}
	for _, db := range []int{0, 7, 15} {
		same("SELECT", db)
		same("DBSIZE")
		same("MGET", "\x00\xff\r\n", "", "many2999")
		for _, read := range []string{"GET s%s", "HMGET h%s a b", "HLEN h%s", "SMEMBERS set%s", "LRANGE l%s 0 -1", "ZRANGE z%s 0 -1 WITHSCORES"} {
			lasting, expiring := words(fmt.Sprintf(read, "")), words(fmt.Sprintf(read, ":ttl"))
			same(lasting...)
			same(expiring...)
			same("PTTL", lasting[1])
			inPark := c.Must("PTTL", expiring[1]).Int
			inRedis := m.direct.Must("PTTL", expiring[1]).Int
			require.GreaterOrEqual(t, inPark+2, inRedis, "a lock must not end early") // both round to milliseconds
			require.LessOrEqual(t, inPark, (1000 * time.Second).Milliseconds())
		}
	}
	require.Contains(t, m.park(1), "made already")
}

func TestObstaclesAreNamedAndStopTheCutover(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1, "--max-value", "1KiB")
	c, straggler := m.dial(), m.redis.Dial()
	play(t, straggler, "CLIENT SETNAME billing -> OK\nMSET lock:a 1 cache:a 1 -> OK\nXADD events 1 f v -> 1-0")
	straggler.Must("MSET", "large", strings.Repeat("x", 2000), strings.Repeat("n", 2000), 1)
	play(t, straggler, "SELECT 17 -> OK\nSET far 1 -> OK")

	survey := m.park(0, "--dry-run")
	for _, text := range []string{"name=billing", `"events": Park has no stream type`, "--max-value", "--max-name", `db 17 "far"`, "2 keys would be copied"} {
		require.Contains(t, survey, text)
	}
	require.Contains(t, m.park(1, "--match", "lock:*"), "name=billing")
	require.Contains(t, c.Do("PARK.CUTOVER", "RUN", "lock:*").Text, "name=billing")
	straggler.Must("QUIT")
	require.Contains(t, m.park(1), "no stream type")
	require.Contains(t, c.Do("PARK.CUTOVER", "RUN", "*").Text, "4 keys cannot be carried over")
	play(t, c, "PARK.CUTOVER STATUS -> [phase passing copied 0]\nTYPE events -> stream")

	play(t, m.redis.Dial(), "PING -> PONG")
	require.Contains(t, m.park(0, "--match", "lock:*", "--force", "--json"), `"keys":1`)
	play(t, c, "KEYS * -> [lock:a]")
}

func TestAClientThatComesDuringTheCopyStopsIt(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	play(t, m.direct, "SET old 1 -> OK")
	operator, release := m.pauseAt(m.Members[0], "PTTL")
	play(t, m.redis.Dial(), "SET job cron NX -> OK")
	release()
	require.Contains(t, operator.Reply().Text, "connected straight to Redis")
	play(t, m.dial(), "SET job me NX -> nil")
}

func TestTooMuchDataLeavesTheClusterBefore(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1, "--max-data", "1MiB")
	m.direct.Must("DEBUG", "POPULATE", 40, "key", 100_000)
	require.Contains(t, m.park(1), "--max-data")
	play(t, m.dial(), "DBSIZE -> 40")
	require.Contains(t, m.park(0, "--match", "key:1"), "with 1 keys")
}

// BenchmarkPause reports how long three members hold traffic up to copy 10,000 locks.
func BenchmarkPause(b *testing.B) {
	b.Run("alone", func(b *testing.B) { measurePause(b, 1) })
	b.Run("three", func(b *testing.B) { measurePause(b, 3) })
}

func measurePause(b *testing.B, members int) {
	var pauses, runs int64
	for b.Loop() {
		redis := harness.StartRedis(b)
		cluster := harness.Start(b, harness.Options{Members: members, Flags: []string{"--upstream", "redis://" + redis.Addr}})
		c := cluster.Members[members-1].Dial()
		c.Must("EVAL", "for i = 1, 10000 do redis.call('set', 'lock:' .. i, redis.sha1hex(i), 'EX', 600) end return 1", 0)
		report := c.Must("PARK.CUTOVER", "RUN", "*")
		require.EqualValues(b, 10_000, report.Field("keys").Int)
		pauses, runs = pauses+report.Field("pause").Int, runs+1
		cluster.KillAll()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(pauses)/float64(runs), "ms/pause")
}
