package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestKillingEveryMemberLosesNoAcknowledgedWrite(t *testing.T) {
	for _, size := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			t.Parallel()
			cluster := harness.Start(t, harness.Options{Members: size, Flags: []string{"--snapshot-after", "32KiB"}})
			var writers []*countingWriter
			for range 2 {
				work := inBackground(t)
				writers = append(writers, work.countOn(cluster.Members...)...)
				work.advance(500)
				cluster.KillAll()
				work.stop()
				cluster.StartAll()
				requireCounts(t, cluster, writers, 1)
			}
		})
	}
}

func TestKillingTheLeaderIsNoErrorForOtherClients(t *testing.T) {
	for _, size := range []int{3, 5} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			t.Parallel()
			cluster := harness.Start(t, harness.Options{Members: size})
			for range 2 {
				leader, others, doomed := cluster.Leader(), inBackground(t), inBackground(t)
				survivors, cutOff := others.countOn(cluster.Followers()...), doomed.countOn(leader)
				others.advance(100)
				doomed.advance(10)
				leader.Kill()
				others.advance(200)
				require.Empty(t, others.stop())
				doomed.stop()
				cluster.StartAll()
				requireCounts(t, cluster, survivors, 0)
				requireCounts(t, cluster, cutOff, 1)
				leader.Dial().Must("PARK.DROP", "counts")
			}
		})
	}
}

func TestFiveMembersOutliveTwo(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 5})
	leader, followers := cluster.Leader(), cluster.Followers()
	work := inBackground(t)
	writers := work.countOn(followers[1:]...)
	work.advance(100)
	followers[0].Kill()
	leader.Kill()
	work.advance(100)
	require.Empty(t, work.stop())
	cluster.StartAll()
	requireCounts(t, cluster, writers, 0)
}

func TestSIGTERMDrainsAndHandsOver(t *testing.T) {
	cluster := startTrio(t)
	leader, others, draining := cluster.Leader(), inBackground(t), inBackground(t)
	survivors, refused := others.countOn(cluster.Followers()...), draining.countOn(leader)
	holder, waiter, reader := cluster.Follower().Dial(), leader.Dial(), leader.Dial()
	token := holder.Must("PARK.LOCK", "job", "TTL", longTTL)
	waiter.Send("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0)
	reader.Send("PARK.LATEST", "absent", "node", 0, "WAIT", 0)
	leader.AwaitInfo("waiters", 1)
	leader.AwaitInfo("blocked_clients", 2)
	others.advance(100)

	leader.Stop()
	require.Regexp(t, `(?s)stopping.*leader=n`, leader.Log(), "it saw its successor")
	require.Equal(t, "TRYAGAIN", waiter.Reply().Code())
	require.Equal(t, "TRYAGAIN", reader.Reply().Code())
	others.advance(100)
	require.Empty(t, others.stop())
	draining.stop()
	require.Equal(t, "1", holder.Do("PARK.UNLOCK", "job", token).String())
	require.Empty(t, holder.Do("PARK.LOCKS").Items)
	cluster.StartAll()
	requireCounts(t, cluster, append(survivors, refused...), 0)
}

func TestSIGTERMStopsAServerWhoseClientsDoNotRead(t *testing.T) {
	server := startAlone(t)
	conn := server.Dial()
	conn.Must("PARK.SET", "d", "n", strings.Repeat("x", 1<<20))
	conn.SendRaw(strings.Repeat(harness.Encode("PARK.GET", "d", "n"), 100))
	conn.Reply()
	server.Stop()
}

func TestARestartUsesTheSnapshotAndTheLogAfterIt(t *testing.T) {
	server := startAlone(t, "--snapshot-after", "32KiB")
	conn := server.Dial()
	conn.Must("PARK.CREATE", "d", "before", "1")
	fillLog(t, server)
	conn.Must("PARK.CREATE", "d", "after", "2")
	listing, id := conn.Must("PARK.LIST", "d").Field("nodes"), conn.Must("PARK.NEXTID").Int

	server.Kill()
	server.Start()
	conn = server.Dial()
	require.Equal(t, listing, conn.Must("PARK.LIST", "d").Field("nodes"))
	require.Equal(t, id+1, conn.Must("PARK.NEXTID").Int)
}

func TestTheDiskDoesNotGrowWithTheWrites(t *testing.T) {
	const writes, valueBytes = 100, 512 << 10
	server := startAlone(t, "--snapshot-after", "1MiB")
	conn := server.Dial()
	for i := range writes {
		conn.Must("PARK.SET", "d", "n", fmt.Sprint(i, strings.Repeat("x", valueBytes)))
	}
	harness.Eventually(t, "the log to shrink", func() bool {
		var size int64
		files, _ := filepath.Glob(filepath.Join(server.DataDir(), "log", "*"))
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				size += info.Size()
			}
		}
		return size < writes*valueBytes*2/3
	})
}

func TestALaggingMemberCatchesUpBySnapshot(t *testing.T) {
	cluster := startTrio(t, "--snapshot-after", "32KiB")
	var missed harness.Reply
	laggard := catchUpBySnapshot(t, cluster, func() { missed = cluster.Leader().Dial().Must("PARK.CREATE", "d", "missed", "v") })
	conn := laggard.Dial()
	require.Equal(t, missed.Field("revision"), conn.Must("PARK.GET", "d", "missed", "STALE").Field("revision"))
	require.Equal(t, "COMPACTED", conn.Do("PARK.CHANGES", "d", 0).Code())

	cluster.Leader().Kill()
	laggard.Kill()
	laggard.Start()
	laggard.AwaitReady()
	require.Equal(t, "2", laggard.Dial().Must("PARK.UPDATE", "d", "missed", "w").Field("version").String())
}
