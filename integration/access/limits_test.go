package access

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const loginBytes = 16 << 10

func text(size int) string { return strings.Repeat("x", size) }

// padded returns a command of exactly size bytes on the wire: the words, and one more.
func padded(size int, command ...any) string {
	for pad := size - len(harness.Encode(command...)); ; pad-- {
		if encoded := harness.Encode(append(slices.Clone(command), text(pad))...); len(encoded) <= size {
			return encoded
		}
	}
}

func sendRaw(conn *harness.Conn, command string) harness.Reply {
	_, _ = conn.Write([]byte(command)) // the refusal may come before the end
	return conn.Reply()
}

func TestSizesJustBelowAndJustAbove(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags                []string
		name, value, command int
	}{
		"defaults": {nil, 1 << 10, 1 << 20, 16 << 20},
		"flags":    {[]string{"--max-name", "100", "--max-value", "2KiB", "--max-command", "32KiB"}, 100, 2 << 10, 32 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			m := startOne(t, c.flags...)
			conn := m.Dial()
			check := func(flag string, limit int, commands ...string) {
				for _, command := range commands {
					over := ask(conn, strings.ReplaceAll(command, "$", text(limit+1)))
					assert.Contains(t, over.String(), flag, command)
					assert.Empty(t, ask(conn, strings.ReplaceAll(command, "$", text(limit))).Code(), command)
				}
			}
			check("--max-name", c.name,
				"PARK.SET $ n v", "PARK.CREATE d $ v", "PARK.LOCK $ TTL 1", "PARK.LOCK l TTL 1 OWNER $", "PARK.NEXTID ONCE $",
				"PARK.SESSION OPEN NAME $", "PUBLISH $ m", "ACL SETUSER $", "CLIENT SETNAME $")
			run(conn, "SELECT 1")
			check("--max-name", c.name, "SET $ v", "MSET k v $ v", "RENAME k $")
			check("--max-value", c.value, "PARK.SET d n $", "SET k $", "HSET h f $", "RPUSH l $", "PUBLISH c $", "APPEND new $")
			requireError(t, ask(conn, "APPEND new x"), "--max-value")
			requireError(t, conn.Do("SETRANGE", "k", c.value, "x"), "--max-value")
			requireError(t, conn.Do("EVAL", "return redis.call('SET', 'k', string.rep('x', ARGV[1]))", 0, c.value+1), "--max-value")

			require.Equal(t, "0", sendRaw(conn, padded(c.command, "EXISTS")).String())
			// Only the length is sent: the refusal does not wait for the rest.
			requireError(t, sendRaw(m.Dial(), padded(c.command+1, "EXISTS")[:64]), "--max-command")

			const framing = 8
			piece := c.command/16 - len("EXISTS") - 2*framing
			for extra, code := range []string{"", "EXECABORT"} {
				conn.Must("MULTI")
				for range 15 {
					conn.Must("EXISTS", text(piece))
				}
				if last := conn.Do("EXISTS", text(piece+extra)); code != "" {
					requireError(t, last, "--max-command")
				}
				require.Equal(t, code, conn.Do("EXEC").Code())
			}
		})
	}
}

func TestBeforeLoginCommandsAreSmallAndTimeIsShort(t *testing.T) {
	t.Parallel()
	m := harness.Start(t, harness.Options{Password: "pw", Flags: []string{"--login-timeout", "2s"}}).Members[0]
	loggedIn, reset := logIn(m, "default"), logIn(m, "default")
	reset.Must("RESET")
	silent, slow := m.Dial(), m.Dial()
	slow.SendRaw("*2\r\n$4\r\nAUTH\r\n")

	require.Equal(t, "WRONGPASS", sendRaw(m.Dial(), padded(loginBytes, "AUTH")).Code())
	requireError(t, sendRaw(m.Dial(), padded(loginBytes+1, "AUTH")), "before login")
	eager := m.Dial()
	eager.SendRaw(harness.Encode("AUTH", "pw") + harness.Encode("SET", "k", text(4*loginBytes)))
	require.Equal(t, "OK OK", fmt.Sprint(eager.Reply(), eager.Reply()))

	chatty := m.Dial()
	harness.Eventually(t, "the deadline", func() bool {
		_, _ = chatty.Write([]byte("RESET\r\nAUTH wrong\r\n")) // the read shows a failure
		_, _ = chatty.Next()
		_, err := chatty.Next()
		return err != nil
	})
	for _, conn := range []*harness.Conn{silent, slow, reset} {
		require.Empty(t, conn.AwaitClose())
	}
	loggedIn.Must("PING")
}

func TestWithNoPasswordThereIsNoLoginToWaitFor(t *testing.T) {
	t.Parallel()
	m := startOne(t, "--login-timeout", "1ns")
	conn := m.Dial()
	for range 2 {
		conn.Must("SET", "k", text(2*loginBytes))
		conn.Must("RESET")
	}
}

func TestConnectionsJustBelowAndJustAbove(t *testing.T) {
	t.Parallel()
	const limit = 20
	m := startOne(t, "--max-connections", fmt.Sprint(limit))
	var conn *harness.Conn
	for range limit - 1 { // the harness has one
		conn = m.Dial()
		conn.Must("PING")
	}
	require.Equal(t, fmt.Sprint(limit), m.Info()["connected_clients"])
	requireError(t, m.Dial().Do("PING"), "--max-connections")
	require.NoError(t, conn.Close())
	m.AwaitInfo("connected_clients", limit-1)
	m.Dial().Must("PING")
}

func TestASubscribersBacklogJustBelowAndJustAbove(t *testing.T) {
	t.Parallel()
	const limit, framing = 64 << 10, 100
	m := startOne(t, "--max-subscriber", fmt.Sprint(limit))
	publisher, below, above := m.Dial(), m.Dial(), m.Dial()
	below.Must("SUBSCRIBE", "below")
	above.Must("SUBSCRIBE", "above")
	below.Must("PING") // so its confirmation no longer counts
	publisher.Must("PUBLISH", "below", text(limit-framing))
	publisher.Must("PUBLISH", "above", text(limit))
	require.Len(t, below.Reply().List()[2].Text, limit-framing)
	require.Empty(t, above.AwaitClose())
	awaitLog(t, m, "--max-subscriber")
}

func TestAFullStoreStillDeletesReleasesAndKeepsAlive(t *testing.T) {
	t.Parallel()
	const limit, piece = 256 << 10, 16 << 10
	conn := startOne(t, "--max-data", fmt.Sprint(limit)).Dial()
	handle := run(conn, "PARK.SESSION OPEN TTL 600000").Text
	token := run(conn, "SET k v", "PARK.LOCK l SESSION "+handle+" TTL 600000").String()
	for i := range limit / piece {
		conn.Must("PARK.SET", "d", i, text(piece))
	}
	for _, command := range []string{"PARK.SET d n v", "SET other v", "PARK.LOCK other TTL 9", "PARK.SESSION OPEN"} {
		reply := ask(conn, command)
		require.Equal(t, "OOM", reply.Code(), command)
		requireError(t, reply, "--max-data")
	}
	run(conn, "PARK.GET d 0", "PARK.SESSION KEEPALIVE "+handle, "PARK.EXTEND l "+token+" 600000", "PARK.UNLOCK l "+token, "DEL k")
	run(conn, "PARK.DEL d 0", "PARK.SET d n v")
}

func TestTheLimitsOfStoredStateAreTheLeaders(t *testing.T) {
	t.Parallel()
	limits := map[string]int{"n1": 100, "n2": 200, "n3": 300}
	cluster := harness.Start(t, harness.Options{Members: 3, Flags: []string{"--failure-timeout", "1s"}, Prepare: func(m *harness.Member) {
		m.Flags = append(m.Flags, "--max-name", fmt.Sprint(limits[m.Name]), "--max-value", fmt.Sprint(10*limits[m.Name]))
	}})
	for range 2 {
		limit := limits[cluster.Leader().Name]
		for _, m := range cluster.Members {
			conn := m.Dial()
			conn.Must("SET", text(limit), text(10*limit))
			requireError(t, conn.Do("SET", text(limit+1), "v"), fmt.Sprintf("%d (--max-name)", limit))
			requireError(t, conn.Do("SET", "k", text(10*limit+1)), fmt.Sprintf("%d (--max-value)", 10*limit))
		}
		cluster.Leader().Dial().Must("PARK.MEMBER", "TRANSFER")
	}
}
