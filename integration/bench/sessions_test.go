package bench

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// reportSpread reports the median, the 99th percentile and the worst of some times.
func reportSpread(b *testing.B, what string, times []time.Duration) {
	slices.Sort(times)
	for unit, i := range map[string]int{"p50": len(times) / 2, "p99": len(times) * 99 / 100, "max": len(times) - 1} {
		b.ReportMetric(times[i].Seconds()*1000, what+"-"+unit+"-ms")
	}
}

// forEach pipelines count commands, over all the connections.
func forEach(b *testing.B, conns []*harness.Conn, count int, command func(i int) []any) []harness.Reply {
	const depth = 500
	replies := make([]harness.Reply, 0, count)
	for start := 0; start < count; start += depth {
		var pipeline strings.Builder
		for i := start; i < min(start+depth, count); i++ {
			pipeline.WriteString(harness.Encode(command(i)...))
		}
		conn := conns[start/depth%len(conns)]
		conn.SendRaw(pipeline.String())
		for range min(depth, count-start) {
			reply, err := conn.Next()
			if replies = append(replies, reply); err != nil || reply.Code() != "" {
				b.Fatal(err, reply)
			}
		}
	}
	return replies
}

// probe writes at a steady pace, so that a stall counts once for each request that it delays.
func probe(b *testing.B, client *redis.Client, during func()) (latencies []time.Duration) {
	var (
		mu       sync.Mutex
		requests sync.WaitGroup
	)
	ended, pace := make(chan struct{}), time.Tick(2*time.Millisecond)
	requests.Go(func() {
		for {
			select {
			case <-ended:
				return
			case due := <-pace:
				requests.Go(func() {
					assert.NoError(b, client.Do(b.Context(), "PARK.NEXTID").Err()) //nolint:testifylint // not the benchmark's goroutine
					mu.Lock()
					defer mu.Unlock()
					latencies = append(latencies, time.Since(due))
				})
			}
		}
	})
	defer requests.Wait()
	defer close(ended)
	during()
	return latencies
}

// BenchmarkManySessions keeps 50,000 sessions with a heartbeat node each alive on three members,
// and then lets all lapse in the same millisecond. It reports the latency of a follower's client in both phases.
func BenchmarkManySessions(b *testing.B) {
	const sessions, ttl = 50_000, 10 * time.Second
	cluster := harness.Start(b, harness.Options{Members: 3})
	conns := []*harness.Conn{cluster.Members[0].Dial(), cluster.Members[1].Dial(), cluster.Members[2].Dial()}
	m := cluster.Follower()
	other, onLeader := m.Client(), cluster.Leader().Client()
	var alive, lapsing, lapsingOnLeader, late []time.Duration
	for b.Loop() {
		handles := forEach(b, conns, sessions, func(int) []any { return []any{"PARK.SESSION", "OPEN", "TTL", ttl.Milliseconds()} })
		forEach(b, conns, sessions, func(i int) []any { return []any{"PARK.CREATE", "alive", i, "v", "HEARTBEAT", "SESSION", handles[i]} })
		keepalive := func(i int) []any { return []any{"PARK.SESSION", "KEEPALIVE", handles[i]} }
		alive = append(alive, probe(b, other, func() {
			pace := time.Tick(ttl / 3)
			for range 4 {
				forEach(b, conns, sessions, keepalive)
				<-pace
			}
		})...)
		m.AwaitInfo("nodes", sessions)

		conns[0].Must("MULTI") // one transaction gives them all one deadline
		forEach(b, conns[:1], sessions, keepalive)
		deadline := time.Now().Add(ttl)
		conns[0].Must("EXEC")
		<-time.After(time.Until(deadline))
		lapsing = append(lapsing, probe(b, other, func() {
			lapsingOnLeader = append(lapsingOnLeader, probe(b, onLeader, func() { m.AwaitInfo("nodes", 0) })...)
		})...)
		late = append(late, time.Since(deadline))
	}
	reportSpread(b, "alive", alive)
	reportSpread(b, "lapsing", lapsing)
	reportSpread(b, "lapsing-on-leader", lapsingOnLeader)
	b.ReportMetric(slices.Max(late).Seconds()*1000, "all-gone-ms")
}

// BenchmarkSessionEnd reports how long after its TTL a session's heartbeat node goes. It counts from
// when the last keepalive was sent until a follower's subscriber hears, so it errs on the late side.
func BenchmarkSessionEnd(b *testing.B) {
	const ttl = 300 * time.Millisecond
	m := harness.Start(b, harness.Options{Members: 3}).Follower()
	conn, subscriber := m.Dial(), m.Dial()
	subscriber.Must("SUBSCRIBE", "park:domain:alive")
	subscriber.Reply()
	var late []time.Duration
	for b.Loop() {
		session := conn.Must("PARK.SESSION", "OPEN", "TTL", ttl.Milliseconds())
		conn.Must("PARK.CREATE", "alive", "n", "v", "HEARTBEAT", "SESSION", session)
		subscriber.Reply()
		sent := time.Now()
		conn.Must("PARK.SESSION", "KEEPALIVE", session)
		require.Contains(b, subscriber.Reply().String(), `"deleted"`)
		late = append(late, time.Since(sent)-ttl)
	}
	reportSpread(b, "late", late)
}
