package cluster

import (
	"io"
	"slices"

	"github.com/hashicorp/raft"
)

// A call comes again if its answer was lost, or late from a connection that was given up. Raft takes
// both badly, and ends by emptying a log whose entries the leader has counted towards a majority.

// settledIndex is how far this member's log is sure to agree with every leader's from now on.
func (n *Node) settledIndex() uint64 { return min(n.applier.index.Load(), n.raft.LastIndex()) }

// receiveEntries leaves out what is settled. Raft rejects entries that follow one which
// is only in its snapshot, unless its log is empty, and is then sent a snapshot again.
func (t *transport) receiveEntries(req *raft.AppendEntriesRequest, responses chan raft.RPCResponse) raft.RPCResponse {
	t.receiving.Lock()
	defer t.receiving.Unlock()
	if settled := t.node.settledIndex(); req.PrevLogEntry <= settled {
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
		req.Entries = slices.DeleteFunc(req.Entries, func(entry *raft.Log) bool { return entry.Index <= settled })
	}
	return t.call(raft.RPC{Command: req}, responses)
}

// installSnapshot passes on only a snapshot that has something new: Raft would install any.
func (t *transport) installSnapshot(rpc raft.RPC, req *raft.InstallSnapshotRequest) {
	t.receiving.Lock()
	if t.node.hasEntry(req.LastLogIndex, req.LastLogTerm) {
		t.receiving.Unlock()
		_, err := io.Copy(io.Discard, rpc.Reader)
		rpc.Respond(&raft.InstallSnapshotResponse{Term: t.node.raft.CurrentTerm(), Success: true}, err)
		return
	}
	defer t.receiving.Unlock()
	response := t.call(rpc, make(chan raft.RPCResponse, 1))
	// Raft empties the log but remembers where it ended. If that is not before the
	// snapshot, it rejects every append and is sent the snapshot again, for ever.
	if installed, ok := response.Response.(*raft.InstallSnapshotResponse); ok && installed.Success && t.staleLogEnd(req) {
		t.node.end(ErrRestart)
	}
	rpc.RespChan <- response
}

func (n *Node) hasEntry(index, term uint64) bool {
	var entry raft.Log
	return index <= n.settledIndex() || (n.dir.Log.GetLog(index, &entry) == nil && entry.Term == term)
}

func (t *transport) staleLogEnd(req *raft.InstallSnapshotRequest) bool {
	stats := t.node.raft.Stats()
	return t.node.raft.LastIndex() > req.LastLogIndex ||
		(stats["last_log_index"] == stats["last_snapshot_index"] && stats["last_log_term"] != stats["last_snapshot_term"])
}
