package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// strand leaves one member with no leader, and returns once it knows so.
func strand(t *testing.T, cluster *harness.Cluster, alone *harness.Member) {
	t.Helper()
	for _, m := range cluster.Members {
		if m != alone {
			m.Kill()
		}
	}
	harness.Eventually(t, "the leader to be missed", func() bool { return alone.Info()["raft_leader"] == "" })
}

func TestAMemberWithNoLeader(t *testing.T) {
	cluster := startTrio(t)
	alone := cluster.Follower()
	conn, subscriber, waiter := alone.Dial(), alone.Dial(), alone.Dial()
	conn.Must("PARK.CREATE", "d", "n", "seen")
	conn.Must("PARK.LOCK", "job", "TTL", longTTL)
	listenTo(t, subscriber, "park:domain:d")
	waiter.Send("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0)
	alone.AwaitInfo("waiters", 1)
	began := time.Now()
	strand(t, cluster, alone)

	require.Equal(t, "3", conn.Must("HELLO", 3).Field("proto").String())
	require.Equal(t, "seen", conn.Must("PARK.GET", "d", "n", "STALE").Field("value").Text)
	require.Len(t, conn.Must("PARK.LIST", "d", "STALE").Field("nodes").Items, 1)
	require.Equal(t, "TRYAGAIN", conn.Do("PARK.GET", "d", "n").Code())
	require.Empty(t, subscriber.AwaitClose())
	require.Equal(t, "UNCERTAIN", waiter.Reply().Code())
	require.Greater(t, time.Since(began), 4*time.Second)

	alone.Kill()
	alone.Start()
	require.Equal(t, "seen", alone.Dial().Must("PARK.GET", "d", "n", "STALE").Field("value").Text)
}

func TestNothingPipelinedBehindTRYAGAINIsApplied(t *testing.T) {
	cluster := startTrio(t)
	alone := cluster.Follower()
	short, long := alone.Dial(), alone.Dial()
	strand(t, cluster, alone)

	write := harness.Encode("PARK.CREATE", "refused", "*", strings.Repeat("x", 200))
	short.SendRaw(write + harness.Encode("PARK.GET", "d", "n") + write)
	const depth = 2000 // more than the server takes in at once
	go func() { _, _ = long.Write([]byte(strings.Repeat(write, depth))) }()
	for range 3 {
		require.Equal(t, "TRYAGAIN", short.Reply().Code())
	}
	// A client that has read its errors is served again, though it does not pause.
	short.Send("PARK.NEXTID")
	for _, m := range cluster.Members {
		if !m.Running() {
			m.Launch()
		}
	}
	for range depth {
		reply, err := long.Next()
		if err != nil {
			break // a pipeline that goes on for long is cut off
		}
		require.Equal(t, "TRYAGAIN", reply.Code())
	}
	require.NotContains(t, short.Reply().Text, "pipeline")
	alone.AwaitReady()
	require.Empty(t, short.Must("PARK.DOMAINS").Items)
}

func TestARequestIsHeldUntilThereIsALeader(t *testing.T) {
	cluster := startTrio(t)
	alone, thawed := cluster.Follower(), cluster.Followers()[1]
	conn := alone.Dial()
	thawed.Freeze()
	cluster.Leader().Kill()
	conn.SendRaw(harness.Encode("PARK.CREATE", "d", "n", "v") + harness.Encode("PARK.GET", "d", "n"))
	thawed.Thaw()
	require.Equal(t, "1", conn.Reply().Field("version").String())
	require.Equal(t, "v", conn.Reply().Field("value").String())
}
