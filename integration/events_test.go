package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

type changeEvent struct {
	Type, Domain, Node, Value, Reason, Owner string
	Revision, Token                          int64
}

// listenTo subscribes to one of Park's channels, and returns the revision after which events come.
func listenTo(t *testing.T, conn *harness.Conn, channel string) int64 {
	t.Helper()
	conn.Must("SUBSCRIBE", channel)
	first := nextEvent(t, conn)
	require.Equal(t, "subscribed", first.Type)
	return first.Revision
}

func nextEvent(t *testing.T, conn *harness.Conn) changeEvent {
	t.Helper()
	return decodeEvent(t, conn.Reply())
}

func decodeEvent(t *testing.T, message harness.Reply) (e changeEvent) {
	t.Helper()
	require.NotEmpty(t, message.Items, message.String())
	require.NoError(t, json.Unmarshal([]byte(message.Items[len(message.Items)-1].Text), &e))
	return e
}

func TestSubscribersAgreeThroughAFailover(t *testing.T) {
	cluster := startTrio(t)
	leader, followers := cluster.Leader(), cluster.Followers()
	doomed, plain, pattern := leader.Dial(), followers[0].Dial(), followers[1].Dial()
	start := listenTo(t, doomed, "park:domain:counts")
	listenTo(t, plain, "park:domain:counts")
	pattern.Must("HELLO", 3)
	pattern.Must("PSUBSCRIBE", "park:node:counts/*")
	require.Equal(t, changeEvent{Type: "subscribed", Revision: start}, nextEvent(t, pattern))

	work := inBackground(t)
	work.countOn(followers...)
	work.advance(200)
	leader.Kill()
	work.advance(200)
	require.Empty(t, work.stop())

	var events []changeEvent
	for i := range work.done.Load() {
		events = append(events, nextEvent(t, plain))
		require.Equal(t, start+i+1, events[i].Revision)
		require.Equal(t, events[i], nextEvent(t, pattern))
	}
	for i, message := range doomed.AwaitClose() {
		require.Equal(t, events[i], decodeEvent(t, message))
	}
}

func TestPUBLISHReachesEveryMemberInOneOrder(t *testing.T) {
	const each = 50
	cluster := startTrio(t)
	var subscribers, publishers []*harness.Conn
	for i, m := range cluster.Members {
		subscribers, publishers = append(subscribers, m.Dial()), append(publishers, m.Dial())
		subscribers[i].Must("SUBSCRIBE", "news")
	}
	for i := range 3 * each {
		publishers[i%3].Send("PUBLISH", "news", i)
	}
	heard := map[string]bool{}
	for range 3 * each {
		message := subscribers[0].Reply()
		require.Equal(t, message, subscribers[1].Reply())
		require.Equal(t, message, subscribers[2].Reply())
		heard[message.String()] = true
	}
	require.Len(t, heard, 3*each)
}

func TestARestartPublishesNothingAgain(t *testing.T) {
	cluster := startTrio(t)
	conn := cluster.Leader().Dial()
	for i := range 50 {
		conn.Must("PARK.SET", "d", "n", i)
		conn.Must("PUBLISH", "news", "old")
	}
	cluster.KillAll()
	// It subscribes before any member knows how much of its log is committed.
	cluster.Members[0].Start()
	subscriber := cluster.Members[0].Dial()
	subscriber.Send("SUBSCRIBE", "news", "park:domain:d")
	cluster.StartAll()
	require.Equal(t, "[subscribe news 1]", subscriber.Reply().String())
	require.Equal(t, "[subscribe park:domain:d 2]", subscriber.Reply().String())
	require.Equal(t, changeEvent{Type: "subscribed", Revision: 50}, nextEvent(t, subscriber))
	cluster.Leader().Dial().Must("PARK.SET", "d", "n", "new")
	require.Equal(t, changeEvent{Type: "updated", Revision: 51, Domain: "d", Node: "n", Value: "new"}, nextEvent(t, subscriber))
}

func TestASubscriberThatStopsReadingIsCutOffAlone(t *testing.T) {
	cluster := startTrio(t, "--max-subscriber", "1MiB")
	m := cluster.Follower()
	stuck, reading, writer := m.Dial(), m.Dial(), m.Dial()
	revision := listenTo(t, stuck, "park:domain:d")
	listenTo(t, reading, "park:domain:d")
	value, writes := strings.Repeat("x", 256<<10), 0
	harness.Eventually(t, "the cut", func() bool {
		writes++
		receipt := writer.Must("PARK.SET", "d", "n", fmt.Sprint(writes, value))
		require.Equal(t, receipt.Field("revision").Int, nextEvent(t, reading).Revision)
		return m.Info()["pubsub_clients"] == "1"
	})
	require.Greater(t, writes, 3)
	for _, message := range stuck.AwaitClose() {
		revision++
		require.Equal(t, revision, decodeEvent(t, message).Revision)
	}
}

func TestASnapshotInstallClosesSubscribers(t *testing.T) {
	cluster := startTrio(t, "--snapshot-after", "32KiB")
	laggard := cluster.Follower()
	subscriber := laggard.Dial()
	revision := listenTo(t, subscriber, "park:domain:filler")
	laggard.Freeze()
	dropLog(t, cluster)
	laggard.Thaw()
	for _, message := range subscriber.AwaitClose() {
		revision++
		require.Equal(t, revision, decodeEvent(t, message).Revision)
	}
	laggard.AwaitReady()
	require.Contains(t, laggard.Log(), snapshotInstalled)
}

func TestResumingAtTheEdgeOfHistoryLeavesNoGap(t *testing.T) {
	const writes = 100
	cluster := startTrio(t, "--history", "48KiB")
	writer := cluster.Leader().Dial()
	for i := range writes {
		writer.Send("PARK.SET", "d", "n", fmt.Sprint(i, strings.Repeat("x", 1000)))
	}
	for range writes {
		writer.Reply()
	}
	for _, m := range cluster.Members {
		conn, edge := m.Dial(), int64(0)
		for conn.Do("PARK.CHANGES", "d", edge).Code() == "COMPACTED" && edge < writes {
			edge++
		}
		require.True(t, 0 < edge && edge < writes-10, "the edge is at %d", edge)
		for _, cursor := range []int64{edge, edge + 1} {
			for seen := cursor; cursor < writes; {
				page := conn.Must("PARK.CHANGES", "d", cursor, "COUNT", 7)
				for _, event := range page.Field("events").List() {
					seen++
					require.Equal(t, seen, event.Field("revision").Int)
				}
				cursor = page.Field("asof").Int
				require.Equal(t, seen, cursor)
			}
		}
	}
}

func TestNamesThatLookAlikeDoNotMix(t *testing.T) {
	cluster := startTrio(t)
	writer, m := cluster.Leader().Dial(), cluster.Follower()
	names := []string{"a", "ab", "a.b", "a*", "a?", "[a]", "[", `a\`, "A", "a b", "a\x00", "é", "e\u0301", "日本", "日本語"}
	var byDomain, byNode []*harness.Conn
	for i, name := range names {
		byDomain, byNode = append(byDomain, m.Dial()), append(byNode, m.Dial())
		listenTo(t, byDomain[i], "park:domain:"+name)
		listenTo(t, byNode[i], "park:node:shared/"+name)
	}
	for round := range 2 {
		for _, name := range names {
			writer.Must("PARK.SET", name, "n", round)
			writer.Must("PARK.SET", "shared", name, round)
		}
	}
	reader := m.Dial()
	for i, name := range names {
		for range 2 {
			require.Equal(t, name, nextEvent(t, byDomain[i]).Domain)
			require.Equal(t, name, nextEvent(t, byNode[i]).Node)
		}
		require.Len(t, reader.Must("PARK.CHANGES", name, 0).Field("events").Items, 2, name)
		require.Len(t, reader.Must("PARK.LIST", name).Field("nodes").Items, 1, name)
	}
	require.Len(t, reader.Must("PARK.CHANGES", "a*", 0, "PREFIX").Field("events").Items, 2)
	require.Len(t, reader.Must("PARK.CHANGES", "日本", 0, "PREFIX").Field("events").Items, 4)
}

func TestWaitingReadsWakeOnAnotherMembersWrite(t *testing.T) {
	cluster := startTrio(t, "--history", "16KiB")
	leader, m := cluster.Leader(), cluster.Follower()
	node, domain, changes, election := m.Dial(), m.Dial(), m.Dial(), m.Dial()
	converse(t, node, `
		PARK.LATEST d n 0 WAIT 5 => nil
		PARK.CHANGES d 0 WAIT 5 => \[asof 0 events \[\]\]`)
	node.Send("PARK.LATEST", "d", "n", 0, "WAIT", 0)
	domain.Send("PARK.LATEST", "d", "*", 0, "WAIT", 0)
	changes.Send("PARK.CHANGES", "d", 0, "WAIT", 0)
	election.Send("PARK.LEADER", "boss", "WAIT", 0)
	m.AwaitInfo("blocked_clients", 4)
	leader.Kill()

	writer := cluster.Leader().Dial()
	for i := range 5 { // a quiet domain's reader does not need the history that these push out
		writer.Must("PARK.SET", "busy", "n", fmt.Sprint(i, strings.Repeat("x", 10<<10)))
	}
	writer.Must("PARK.CREATE", "d", "n", "v")
	require.Equal(t, "v", node.Reply().Field("value").Text)
	require.Len(t, domain.Reply().Field("nodes").Items, 1)
	require.Len(t, changes.Reply().Field("events").Items, 1)
	term := writer.Must("PARK.CAMPAIGN", "boss", "me", "SESSION", openSession(writer, longTTL))
	require.Equal(t, term, election.Reply().Field("term"))
}
