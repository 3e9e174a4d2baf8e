package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// longTTL, in milliseconds, outlasts any test.
const longTTL = 600_000

func openSession(conn *harness.Conn, ttl int64) string {
	return conn.Must("PARK.SESSION", "OPEN", "TTL", ttl).Text
}

// openWithHeartbeat opens a session that holds a node of the domain "alive". It tries again if
// the machine is so busy that the session ends first.
func openWithHeartbeat(t *testing.T, conn *harness.Conn, ttl time.Duration, node string) (session string) {
	t.Helper()
	harness.Eventually(t, "a heartbeat node", func() bool {
		session = openSession(conn, ttl.Milliseconds())
		return conn.Do("PARK.CREATE", "alive", node, "v", "HEARTBEAT", "SESSION", session).Code() == ""
	})
	return session
}

func TestThePermissionDemo(t *testing.T) {
	cluster := startTrio(t)
	first, second := cluster.Members[0].Dial(), cluster.Members[1].Dial()
	converse(t, first, strings.ReplaceAll(`
		PARK.CREATE d1 n1 one POLICY READ SESSION $S => .*version 1.*
		PARK.CREATE d2 n2 two POLICY READWRITE SESSION $S => .*version 1.*
		PARK.CREATE d3 n3 three POLICY ALL SESSION $S => .*version 1.*
		PARK.CREATE d4 n4 four POLICY ALL SESSION $S => .*version 1.*
		PARK.DELETABLE d4 SESSION $S => OK
		PARK.SESSION CLOSE $S => OK`, "$S", openSession(first, longTTL)))
	converse(t, second, strings.ReplaceAll(`
		PARK.GET d1 n1 => .*value one .*
		PARK.GET d2 n2 => .*value two .*
		PARK.GET d3 n3 => .*value three .*
		PARK.GET d4 n4 => .*value four .*
		PARK.UPDATE d1 n1 new SESSION $S => -DENIED .*
		PARK.DROP d1 SESSION $S => -DENIED .*
		PARK.DEL d1 n1 SESSION $S => -DENIED .*
		PARK.UPDATE d2 n2 new SESSION $S => .*version 2.*
		PARK.DROP d2 SESSION $S => -DENIED .*
		PARK.DEL d2 n2 SESSION $S => -DENIED .*
		PARK.UPDATE d3 n3 new SESSION $S => .*version 2.*
		PARK.DROP d3 SESSION $S => -DENIED .*
		PARK.DEL d3 n3 SESSION $S => .*value new .*
		PARK.UPDATE d4 n4 new SESSION $S => .*version 2.*
		PARK.DROP d4 SESSION $S => \[n4\]
		PARK.DEL d4 n4 SESSION $S => nil
		PARK.DOMAINS => \[d1 d2\]`, "$S", openSession(second, longTTL)))
}

func TestRefusalsAreLoggedAtABoundedRate(t *testing.T) {
	const refusals = 5000
	server := startAlone(t)
	conn := server.Dial()
	session := openSession(conn, longTTL)
	conn.Must("PARK.CREATE", "guarded", "n", "v", "POLICY", "READ", "SESSION", session)
	conn.SendRaw(strings.Repeat("PARK.DEL guarded n\n", refusals))
	for range refusals {
		require.Equal(t, "DENIED", conn.Reply().Code())
	}
	lines := strings.Count(server.Log(), "name=guarded")
	require.Positive(t, lines)
	require.Less(t, lines, refusals/10)
	conn.Must("PARK.DEL", "guarded", "n", "FORCE")
	require.Equal(t, lines+1, strings.Count(server.Log(), "name=guarded"), "FORCE is always logged")
	require.NotContains(t, server.Log(), session)
}

func TestHeartbeatNodesOutliveTheirClientByTheTTL(t *testing.T) {
	const ttl = 700 * time.Millisecond
	cluster := startTrio(t)
	for _, m := range cluster.Members {
		client, watcher := m.Dial(), cluster.Leader().Dial()
		listenTo(t, watcher, "park:node:alive/"+m.Name)
		lastSent := time.Now()
		session := openWithHeartbeat(t, client, ttl, m.Name)
		if sent := time.Now(); client.Do("PARK.SESSION", "KEEPALIVE", session).Code() == "" {
			lastSent = sent
		}
		require.NoError(t, client.Close())
		require.Equal(t, "created", nextEvent(t, watcher).Type)
		require.Equal(t, "session", nextEvent(t, watcher).Reason)
		require.GreaterOrEqual(t, time.Since(lastSent), ttl)
	}
}

func TestALiveClientKeepsItsSession(t *testing.T) {
	const ttl = 3 * time.Second
	cluster := startTrio(t)
	session := openWithHeartbeat(t, cluster.Leader().Dial(), ttl, "client")
	keepalives := inBackground(t)
	for _, m := range cluster.Members {
		client, pace := m.Client(), time.Tick(ttl/20)
		keepalives.repeat(func(ctx context.Context) error {
			<-pace
			if err := client.Do(ctx, "PARK.SESSION", "KEEPALIVE", session).Err(); strings.HasPrefix(fmt.Sprint(err), "NOSESSION") {
				return err
			}
			return nil
		})
	}
	cluster.Leader().Kill()
	cluster.Leader()
	cluster.StartAll()

	// It wakes with a clock by which the session is overdue.
	frozen := cluster.Leader()
	frozen.Freeze()
	keepalives.advance(2 * 22)
	frozen.Thaw()
	keepalives.advance(6)

	cluster.KillAll()
	keepalives.advance(3 * 22) // an outage longer than the TTL
	cluster.StartAll()
	keepalives.advance(6)
	require.Empty(t, keepalives.stop())
	cluster.Leader().Dial().Must("PARK.GET", "alive", "client")
}

func TestAnAbandonedSessionEndsThoughLeadersKeepChanging(t *testing.T) {
	const ttl = time.Second
	cluster := startTrio(t)
	opened := time.Now()
	openWithHeartbeat(t, cluster.Leader().Dial(), ttl, "abandoned")
	harness.Eventually(t, "the session to end", func() bool {
		leader := cluster.Leader()
		<-time.After(ttl / 2) // the length of each reign is what is tested
		leader.Kill()
		leader.Launch()
		return cluster.Leader().Dial().Do("PARK.GET", "alive", "abandoned").String() == "nil"
	})
	require.GreaterOrEqual(t, time.Since(opened), ttl)
}

func TestCreatesRacingACloseLeaveNoNodeBehind(t *testing.T) {
	const creates = 20
	cluster := startTrio(t)
	conns := []*harness.Conn{cluster.Members[0].Dial(), cluster.Members[1].Dial(), cluster.Members[2].Dial()}
	for round := range 30 {
		closer, creators := conns[round%3], []*harness.Conn{conns[(round+1)%3], conns[(round+2)%3]}
		session := openSession(closer, longTTL)
		for i := range creates {
			if i == round%creates {
				closer.Send("PARK.SESSION", "CLOSE", session)
			}
			for _, creator := range creators {
				creator.Send("PARK.CREATE", "alive", "*", "v", "HEARTBEAT", "SESSION", session)
			}
		}
		require.Equal(t, "OK", closer.Reply().String())
		for i := range 2 * creates {
			require.Contains(t, []string{"", "NOSESSION"}, creators[i%2].Reply().Code())
		}
		require.Empty(t, closer.Must("PARK.DOMAINS").Items)
	}
}
