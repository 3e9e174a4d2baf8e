package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// largeDomain is past the size at which a drop leaves its names and events for later.
const largeDomain = 12_000

// fillDomain creates nodes in falling order of their names, and returns those as a reply would.
func fillDomain(t *testing.T, conn *harness.Conn, options ...any) (names []string) {
	t.Helper()
	for i := range largeDomain {
		names = append(names, fmt.Sprint("node-", largeDomain-i))
		conn.Send(append([]any{"PARK.CREATE", "big", names[i], "v"}, options...)...)
	}
	for _, name := range names {
		require.Equal(t, name, conn.Reply().Field("node").Text)
	}
	return names
}

func textsOf(reply harness.Reply) (texts []string) {
	for _, item := range reply.Items {
		texts = append(texts, item.Text)
	}
	return texts
}

func TestALargeDropGivesItsNamesOnEveryPath(t *testing.T) {
	cluster := startTrio(t)
	conn, other := cluster.Members[0].Dial(), cluster.Members[1].Dial()
	other.Must("HELLO", 3)

	names := fillDomain(t, conn)
	conn.SendRaw(harness.Encode("SET", "k", "@1 1\r\n", "GET") + harness.Encode("PARK.DROP", "big", "ONCE", "id") + harness.Encode("GETDEL", "k"))
	conn.Reply()
	require.Equal(t, names, textsOf(conn.Reply()))
	require.Equal(t, "@1 1\r\n", conn.Reply().Text, "a value is never taken for a placeholder")
	require.Equal(t, names, textsOf(other.Must("PARK.DROP", "big", "ONCE", "id")))

	fillDomain(t, conn)
	for _, words := range [][]any{{"MULTI"}, {"PARK.DROP", "big"}, {"PARK.UPDATE", "big", "node-1", "v"}} {
		conn.Must(words...)
	}
	require.Equal(t, "EXECABORT", conn.Do("EXEC").Code())
	for _, words := range [][]any{{"MULTI"}, {"PARK.DROP", "big"}, {"SELECT", 1}, {"SET", "k", "v"}} {
		conn.Must(words...)
	}
	require.Equal(t, names, textsOf(conn.Must("EXEC").List()[0]))
	require.Equal(t, "v", conn.Must("GET", "k").Text)

	fillDomain(t, conn)
	require.Equal(t, names, textsOf(conn.Must("EVAL", "return redis.call('PARK.DROP', 'big')", 0)))
	require.Empty(t, other.Must("PARK.DOMAINS").Items)
}

func TestALargeDropReachesEveryListenerInOrder(t *testing.T) {
	m := harness.Start(t, harness.Options{}).Members[0]
	conn, byDomain, byPattern, byNode, waiter := m.Dial(), m.Dial(), m.Dial(), m.Dial(), m.Dial()
	handle := conn.Must("PARK.SESSION", "OPEN", "TTL", 60_000).Text
	names := fillDomain(t, conn, "HEARTBEAT", "SESSION", handle)
	before := listenTo(t, byDomain, "park:domain:big")
	listenTo(t, byNode, "park:node:big/node-2")
	byPattern.Must("PSUBSCRIBE", "park:node:*")
	nextEvent(t, byPattern)
	waiter.Send("PARK.LATEST", "big", "node-1", before, "WAIT", 0)
	m.AwaitInfo("blocked_clients", 1)

	conn.Must("PARK.DROP", "big", "SESSION", handle)
	require.Zero(t, waiter.Reply().Field("revision").Int)
	require.Empty(t, conn.Must("PARK.SESSION", "INFO", 1).Field("nodes").Items)
	conn.Must("PARK.CREATE", "big", "node-2", "again")
	conn.Must("PARK.SESSION", "CLOSE", handle)
	byNode.SendRaw(harness.Encode("UNSUBSCRIBE") + harness.Encode("ECHO", "last"))

	var want []changeEvent
	for i, name := range names {
		want = append(want, changeEvent{Type: "deleted", Domain: "big", Node: name, Reason: "dropped", Revision: before + int64(i) + 1})
	}
	want = append(want, changeEvent{Type: "created", Domain: "big", Node: "node-2", Value: "again", Revision: before + largeDomain + 1})
	history := conn.Must("PARK.CHANGES", "big", before, "COUNT", 10).Field("events").List()
	require.Len(t, history, largeDomain, "a page ends with its step")
	for i, event := range want {
		require.Equal(t, event, nextEvent(t, byDomain))
		require.Equal(t, event, nextEvent(t, byPattern))
		if event.Node == "node-2" {
			require.Equal(t, event, nextEvent(t, byNode))
		}
		if i < len(history) {
			require.Equal(t, event.Node, history[i].Field("node").Text)
			require.Equal(t, event.Revision, history[i].Field("revision").Int)
		}
	}
	require.Equal(t, "unsubscribe", byNode.Reply().Items[0].Text)
	require.Equal(t, "last", byNode.Reply().Text)
}

func TestLargeDropsCountOnlyWhatASubscriberGets(t *testing.T) {
	m := harness.Start(t, harness.Options{Flags: []string{"--max-subscriber", "64KiB"}}).Members[0]
	conn, idle := m.Dial(), m.Dial()
	idle.Must("PSUBSCRIBE", "*.news")
	fillDomain(t, conn)
	conn.SendRaw(harness.Encode("PARK.DROP", "big") + harness.Encode("PUBLISH", "good.news", "after"))
	require.Equal(t, "after", idle.Reply().Items[3].Text)
}

func TestADropLargerThanTheHistoryIsNoSilentGap(t *testing.T) {
	for _, limit := range []string{"256KiB", "400KiB"} { // only its names are too much for the second
		conn := harness.Start(t, harness.Options{Flags: []string{"--history", limit}}).Members[0].Dial()
		fillDomain(t, conn)
		conn.Must("PARK.DROP", "big")
		harness.Eventually(t, "the history to pass the drop", func() bool {
			return conn.Do("PARK.CHANGES", "big", 2*largeDomain-1).Code() == "COMPACTED"
		})
		require.Empty(t, conn.Must("PARK.CHANGES", "big", 2*largeDomain).Field("events").Items)
	}
}
