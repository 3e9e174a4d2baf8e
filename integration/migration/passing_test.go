package migration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/resp"
)

func TestMovedAndUnmovedClientsShareRedis(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	c := m.dial()
	play(t, m.direct, "SET theirs 1 NX -> OK")
	play(t, c, `
		SET theirs 2 NX -> nil
		set ours 1 NX -> OK
		EVAL return(redis.call('incr',KEYS[1])) 1 ours -> 2
		MULTI -> OK
		SELECT 3 -> QUEUED
		HSET h f v -> QUEUED
		EXEC -> [OK 1]
		HGETALL h -> [f v]
		SELECT 0 -> OK
		EXISTS h -> 0
		XADD s * f v -> -ERR unknown command...
		PARK.LOCK job TTL 1000 -> -ERR PARK.LOCK is refused until...
		PARK.CAMPAIGN job me SESSION x -> -ERR PARK.CAMPAIGN is refused until...
		PARK.TOKEN ours 2 -> -ERR PARK.TOKEN is refused until...
		MULTI -> OK
		INCR ours -> QUEUED
		PARK.SET config a 1 -> QUEUED
		EXEC -> -ERR until the cutover, PARK.SET cannot share a transaction...
		WATCH ours -> OK`)
	play(t, m.direct, "INCR ours -> 3")
	play(t, c, `
		MULTI -> OK
		INCR ours -> QUEUED
		EXEC -> nil
		WATCH ours -> OK
		INCR ours -> 4
		UNWATCH -> OK
		WATCH ours -> OK
		MULTI -> OK
		INCR ours -> QUEUED
		EXEC -> [5]`)
	c.Must("PARK.SESSION", "OPEN")
	c.Must("PARK.SET", "config", "a", 1)

	c.SendRaw(harness.Encode("GET", "ours") + harness.Encode("PING") + harness.Encode("SELECT", 3) + harness.Encode("HELLO", 3) + harness.Encode("HGETALL", "h"))
	require.Equal(t, "5 PONG OK", c.Reply().String()+" "+c.Reply().String()+" "+c.Reply().String())
	require.Equal(t, resp.KindMap, c.Reply().Kind)
	require.Equal(t, resp.KindMap, c.Reply().Kind, "Redis answers in the client's protocol")

	leaver := m.dial()
	leaver.Send("BLPOP", "queue", 0)
	m.awaitBlocked(1)
	require.NoError(t, leaver.Close())
	m.awaitBlocked(0)
}

func TestConnectionsGoOnThroughTheSwitch(t *testing.T) {
	t.Parallel()
	m := startMove(t, 3)
	dial := m.Members[1].Dial
	c, subscriber, waiter, watcher, cacher, broadcast, latecomer := m.Members[2].Dial(), dial(), dial(), dial(), dial(), dial(), dial()
	sha := c.Must("SCRIPT", "LOAD", "return redis.call('incr', KEYS[1])").Text
	ownDigest := c.Must("EVAL", "return redis.sha1hex(ARGV[1])", 0, "return redis.sha1hex(ARGV[1])").Text
	play(t, subscriber, "SUBSCRIBE news -> [subscribe news 1]\nPSUBSCRIBE old* -> [psubscribe old* 2]")
	play(t, watcher, "WATCH n -> OK\nMULTI -> OK\nINCR n -> QUEUED")
	cacher.Must("HELLO", 3)
	broadcast.Must("HELLO", 3)
	play(t, cacher, "CLIENT TRACKING ON OPTIN -> OK\nGET other -> nil\nCLIENT CACHING YES -> OK\nGET n -> nil")
	play(t, broadcast, "CLIENT TRACKING ON BCAST PREFIX n -> OK")
	waiter.Send("BLPOP", "queue", 0)
	m.awaitBlocked(1)

	play(t, m.direct, "PUBLISH news a -> 1\nSET other 1 -> OK\nEVALSHA "+sha+" 1 n -> 1\nRPUSH queue first -> 1")
	play(t, c, "PUBLISH older b -> 1")
	expect(t, subscriber, "[message news a]", "[pmessage old* older b]")
	expect(t, cacher, "[invalidate [n]]")
	expect(t, broadcast, "[invalidate [n]]")
	expect(t, waiter, "[queue first]")
	waiter.Send("BLPOP", "queue", 0)
	m.awaitBlocked(1)

	operator, release := m.pauseAt(m.Members[0], "scan")
	c.Send("EVALSHA", sha, 1, "count")
	latecomer.Send("PUBLISH", "news", "c")
	play(t, dial(), "PARK.CUTOVER STATUS -> [phase paused copied 0]")
	release()
	require.Equal(t, "2", operator.Reply().Field("keys").String())
	expect(t, c, "1")
	expect(t, subscriber, "[message news c]")
	play(t, m.direct, "EXISTS count -> 0")

	expect(t, cacher, "[invalidate nil]")
	play(t, cacher, "CLIENT CACHING YES -> OK\nGET n -> 1")
	play(t, watcher, "EXEC -> nil\nWATCH n -> OK\nMULTI -> OK\nINCR n -> QUEUED\nEXEC -> [2]")
	expect(t, cacher, "[invalidate [n]]")
	expect(t, broadcast, "[invalidate [n]]", "[invalidate nil]", "[invalidate [n]]") // the copy, the switch, the write
	play(t, c, "RPUSH queue second -> 1")
	expect(t, waiter, "[queue second]")
	c.Must("EVALSHA", ownDigest, 0, "text")
	c.Must("PARK.LOCK", "job", "TTL", 1000)
	harness.Eventually(t, "the members to leave Redis", func() bool {
		return strings.Contains(m.direct.Must("INFO", "clients").Text, "connected_clients:1\r")
	})
	c.Must("PUBLISH", "news", "d")
	expect(t, subscriber, "[message news d]")
}

func expect(t *testing.T, c *harness.Conn, replies ...string) {
	t.Helper()
	for _, want := range replies {
		require.Equal(t, want, c.Reply().String())
	}
}

func TestWithoutRedisClientsGetErrors(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	c, watcher, subscriber, cacher, waiter := m.dial(), m.dial(), m.dial(), m.dial(), m.dial()
	play(t, c, "SELECT 2 -> OK\nSET k 1 -> OK")
	play(t, watcher, "WATCH k -> OK")
	subscriber.Must("SUBSCRIBE", "news")
	cacher.Must("CLIENT", "TRACKING", "ON")
	waiter.Send("BLPOP", "queue", 0)
	m.awaitBlocked(1)

	m.redis.Kill()
	require.Equal(t, "UNCERTAIN", waiter.Reply().Code())
	require.Empty(t, subscriber.AwaitClose(), "it might miss messages")
	require.Empty(t, cacher.AwaitClose(), "it might miss invalidations")
	play(t, m.dial(), `
		SET k 2 -> -TRYAGAIN cannot use the upstream Redis...
		GET k -> -TRYAGAIN cannot use the upstream Redis...
		SUBSCRIBE news -> -TRYAGAIN cannot use the upstream Redis...`)
	m.dial().Must("PARK.SET", "config", "a", 1)
	require.Contains(t, m.park(1), "upstream Redis")

	m.redis.Start()
	play(t, c, "SET k 3 NX -> OK")
	play(t, watcher, "WATCH other -> OK\nMULTI -> OK\nSET k 4 -> QUEUED\nEXEC -> nil\nMULTI -> OK\nSET k 5 -> QUEUED\nEXEC -> [OK]")
	play(t, m.redis.Dial(), "GET k -> 5\nSELECT 2 -> OK\nGET k -> 3")
}

func TestAClusterWithKeysOfItsOwnRefusesToBegin(t *testing.T) {
	t.Parallel()
	redis, member := harness.StartRedis(t), harness.Start(t, harness.Options{}).Members[0]
	restart := func(flags ...string) *harness.Conn {
		member.Stop()
		member.Flags = flags
		member.Start()
		member.AwaitReady()
		return member.Dial()
	}
	upstream := []string{"--upstream", "redis://" + redis.Addr}
	play(t, member.Dial(), "SET mine 1 -> OK")
	play(t, restart(upstream...), "GET mine -> -ERR this cluster holds plain keys or locks of its own...")
	play(t, restart(), "DEL mine -> 1")
	play(t, restart(upstream...), "SET theirs 1 -> OK\nPARK.CUTOVER ABANDON -> -ERR first restart every member without --upstream")
	play(t, restart(), `
		SET theirs 2 NX -> -ERR until...
		PARK.LOCK theirs TTL 1000 -> -ERR PARK.LOCK is refused...
		PARK.CUTOVER ABANDON -> OK
		SET theirs 2 NX -> OK`)
	play(t, redis.Dial(), "GET theirs -> 1")
}
