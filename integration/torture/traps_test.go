//go:build linux

package torture

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/integration/torture/inject"
	"github.com/park/park/internal/cluster/peer"
)

// votersBut returns the voters other than m.
func (r *rig) votersBut(m *harness.Member) []*harness.Member {
	return slices.DeleteFunc(slices.Clone(r.Members), func(other *harness.Member) bool { return other == m || other == r.observer })
}

// set writes through m, as soon as it can.
func (r *rig) set(m *harness.Member, key, value string) {
	harness.Eventually(r.t, "a write through "+m.Name, func() bool { return r.do(m, "SET", key, value).Err() == nil })
}

// cutOff refuses every connection between these members and the rest.
func (r *rig) cutOff(members ...*harness.Member) (lift func()) {
	inside := func(name string) bool {
		return slices.ContainsFunc(members, func(m *harness.Member) bool { return m.Name == name })
	}
	return r.network.impose(rule{loss: 1, matches: func(f flow) bool { return inside(f.from) != inside(f.to) }})
}

// The quick election replaces the leader long before its own timeout tells it so.
// Raft's VerifyLeader would take the observer's word that it still leads.
func TestADeposedLeaderAndItsObserverServeNoRead(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, true}, "--failure-timeout", "1s")
	old := r.Leader() // idle, since an entry that cannot commit would hold its reads up anyway
	r.cutOff(old, r.observer)
	r.set(r.votersBut(old)[0], "k", "new")
	throughObserver := make(chan error, 1)
	go func() { throughObserver <- r.do(r.observer, "GET", "k").Err() }()
	require.ErrorContains(t, r.do(old, "GET", "k").Err(), "TRYAGAIN")
	require.ErrorContains(t, <-throughObserver, "TRYAGAIN")
}

// A follower commits an entry as it stores it, so its client can be ahead of the leader's commit index.
func TestALeaderServesNoReadBehindAFollowersAcknowledgement(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false}, "--failure-timeout", "1s")
	leader := r.Leader()
	follower := r.votersBut(leader)[0]
	for _, value := range []string{"1", "2", "3"} {
		lift := r.network.impose(rule{delay: 500 * time.Millisecond, matches: func(f flow) bool { return f.to == leader.Name && f.purpose == peer.Appends }})
		r.set(follower, "k", value)
		require.Equal(t, value, r.do(leader, "GET", "k").Val())
		lift()
	}
}

func TestALeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false}, "--failure-timeout", "1s")
	old := r.Leader()
	other := r.votersBut(old)[0]
	r.afflict(old, func(f *inject.Faults) { f.SyncHangs = true })
	harness.Eventually(t, "another leader", func() bool {
		return r.do(other, "INCR", "n").Err() == nil && other.Info()["raft_leader"] != old.Name
	})
	r.mendDisk(old)
	r.set(old, "k", "v")
}

func TestAFailedSyncStopsTheMember(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{1, false})
	m := r.Members[0]
	r.afflict(m, func(f *inject.Faults) { f.SyncFails = true })
	var acknowledged int64
	harness.Eventually(t, "a write to fail", func() bool {
		n, err := r.do(m, "INCR", "n").Int64()
		acknowledged = max(acknowledged, n)
		return err != nil
	})
	require.NotZero(t, m.ExitCode())
	require.Contains(t, m.Log(), "input/output error")
	r.mendDisk(m)
	r.StartAll()
	require.Greater(t, r.do(m, "INCR", "n").Val(), acknowledged)
}

func TestMembersThatLostTheirDisksNeitherFoundNorVote(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false})
	r.set(r.Members[0], "k", "v")
	survivor := r.Members[2]
	survivor.Kill()
	for _, m := range r.votersBut(survivor) {
		m.Wipe()
	}
	for _, m := range r.votersBut(survivor) {
		m.Start()
	}
	require.ErrorContains(t, r.do(r.Members[0], "GET", "k").Err(), "TRYAGAIN")
	survivor.Start()
	require.ErrorContains(t, r.do(survivor, "SET", "k", "w").Err(), "TRYAGAIN")
}

func TestATransferThatCannotFinishLeavesALeaderThatWrites(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false})
	leader := r.Leader()
	heir := r.votersBut(leader)[0]
	lift := r.network.impose(rule{hold: true, matches: func(f flow) bool { return f.to == heir.Name && f.purpose == peer.Raft }})
	_ = r.do(leader, "PARK.MEMBER", "TRANSFER", heir.Name) // it fails, unless an election chose the heir meanwhile
	r.set(leader, "k", "during")
	lift()
	for _, m := range r.Members {
		r.set(m, "k", "after")
	}
}

// Raft's futures can hang for ever once it shuts down.
func TestALeaderStopsWithWritesThatCannotCommit(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false})
	leader := r.Leader()
	before := leader.Info()["raft_last_index"]
	r.network.impose(rule{hold: true, matches: func(f flow) bool { return f.touches(leader.Name) }})
	failure := make(chan error, 1)
	go func() { failure <- r.do(leader, "INCR", "n").Err() }()
	harness.Eventually(t, "the write to be stored", func() bool { return leader.Info()["raft_last_index"] != before || len(failure) > 0 })
	leader.Stop()
	require.Error(t, <-failure)
}

// Raft's thresholds count entries, and these are few.
func TestLargeEntriesForceASnapshotThatAFollowerCatchesUpFrom(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{3, false}, "--snapshot-after", "64KiB")
	leader := r.Leader()
	behind := r.votersBut(leader)[0]
	behind.Kill()
	harness.Eventually(t, "snapshots on both others", func() bool {
		return r.forceSnapshots(t.Context(), leader) == nil && !slices.ContainsFunc(r.votersBut(behind), func(m *harness.Member) bool {
			snapshots, _ := strconv.Atoi(m.Info()["snapshots"]) // 0 if it did not answer
			return snapshots < 20
		})
	})
	r.set(leader, "k", "v")
	r.StartAll()
	require.Contains(t, behind.Log(), "snapshot")
	require.Equal(t, "v", r.do(behind, "GET", "k").Val())
}

func TestASoleVoterWaitsForNoTimeout(t *testing.T) {
	t.Parallel()
	r := startRig(t, shape{1, false}, "--failure-timeout", "1h")
	r.Members[0].Kill()
	r.StartAll()
	require.ErrorIs(t, r.do(r.Members[0], "GET", "k").Err(), redis.Nil)
}

func TestTheWallClockCanJump(t *testing.T) {
	t.Parallel()
	const year = 365 * 86400
	r := startRig(t, shape{1, false})
	m := r.Members[0]
	require.NoError(t, r.do(m, "SET", "k", "v", "EX", 3600).Err())
	began := r.clients[m].Time(t.Context()).Val().Unix()
	r.afflict(m, func(f *inject.Faults) { f.ClockSeconds = year })
	harness.Eventually(t, "the clock to jump", func() bool { return r.clients[m].Time(t.Context()).Val().Unix() >= began+year })
	m.Kill()
	r.StartAll()
	r.set(m, "other", "v")
	require.Equal(t, "v", r.do(m, "GET", "k").Val())
}
