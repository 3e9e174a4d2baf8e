package cluster

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHeartbeatsNeverTakeRaftsFastPath(t *testing.T) {
	p := newPuppet(t)
	p.node.transport.SetHeartbeatHandler(func(rpc raft.RPC) {
		assert.Fail(t, "a heartbeat went round Raft's main loop")
		rpc.Respond(&raft.AppendEntriesResponse{}, nil)
	})
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: p.header(), Term: 5}
	require.NoError(t, p.stockTransport().AppendEntries("", "", heartbeat, &raft.AppendEntriesResponse{}))
	require.Equal(t, uint64(5), p.node.Status().Term)

	heartbeat.Term = 6
	require.True(t, p.append(heartbeat))
	require.Equal(t, uint64(6), p.node.Status().Term)
	heartbeat.Term = 5
	require.False(t, p.append(heartbeat), "a deposed leader must hear of it")
}

func TestTheTransportHasPreVoteAndNoPipeline(t *testing.T) {
	p := newPuppet(t)
	require.Implements(t, (*raft.WithPreVote)(nil), p.node.transport)
	_, err := p.node.transport.AppendEntriesPipeline("", "")
	require.ErrorIs(t, err, raft.ErrPipelineReplicationNotSupported)
}

func TestASnapshotInsideAStaleLogDoesNotLoop(t *testing.T) {
	p := newPuppet(t)
	require.True(t, p.append(p.entries(1, 1, 20, 0)))
	p.install(2, 10) // the answer races with the stop
	require.Eventually(t, func() bool { return p.node.Err() != nil }, puppetPatience, time.Millisecond)
	require.ErrorIs(t, p.node.Err(), ErrRestart)
	p.restart()
	require.True(t, p.append(p.entries(2, 11, 12, 12)))
	p.awaitApplied(12)
}

func TestARestartAppliesOnlyWhatWasCommitted(t *testing.T) {
	p := newPuppet(t)
	require.True(t, p.append(p.entries(1, 1, 5, 0)))
	p.restart()
	require.Zero(t, p.node.Status().Applied)
	require.True(t, p.append(p.entries(2, 1, 3, 3)))
	p.awaitApplied(3)
	require.Equal(t, uint64(3), p.node.Status().LastIndex)
}
