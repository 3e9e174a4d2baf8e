package cluster

import (
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

// A rejection would make the leader send a snapshot, in place of entries that are there.
func TestAnAppendThatFollowsASnapshotCanBeRepeated(t *testing.T) {
	p := newPuppet(t)
	require.True(t, p.install(1, 10))
	require.True(t, p.append(p.entries(1, 11, 13, 13)))
	require.True(t, p.append(p.entries(1, 11, 14, 14)))
	p.awaitApplied(14)
}

// The leader has counted those entries towards a majority, whether or not the follower knows it.
func TestALateSnapshotKeepsTheEntriesAfterIt(t *testing.T) {
	for name, c := range map[string]struct{ commit, snapshot uint64 }{"applied": {15, 10}, "only stored": {10, 12}} {
		t.Run(name, func(t *testing.T) {
			p := newPuppet(t)
			require.True(t, p.install(1, 10))
			require.True(t, p.append(p.entries(1, 11, 15, c.commit)))
			p.awaitApplied(c.commit)
			accepted := p.install(1, c.snapshot)
			p.restart()
			require.Equal(t, uint64(15), p.node.Status().LastIndex)
			require.True(t, accepted)
		})
	}
}

func TestAFollowerOutlivesALeaderThatFallsSilentInASnapshot(t *testing.T) {
	p := newPuppet(t)
	data, feed := io.Pipe()
	defer feed.Close()
	req := &raft.InstallSnapshotRequest{
		RPCHeader: p.header(), SnapshotVersion: raft.SnapshotVersionMax, Term: 1, LastLogIndex: 10, LastLogTerm: 1,
		Configuration: raft.EncodeConfiguration(raft.Configuration{}), Size: 2 << 20,
	}
	transport := p.stockTransport()
	go func() { _ = transport.InstallSnapshot("", "", req, &raft.InstallSnapshotResponse{}, data) }()
	_, err := feed.Write(make([]byte, 1<<20))
	require.NoError(t, err)
	require.Eventually(t, func() bool { return p.node.Status().Term == 1 }, puppetPatience, time.Millisecond)
	require.True(t, p.append(p.entries(2, 1, 3, 3)))
}
