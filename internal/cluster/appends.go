package cluster

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/wire"
)

const (
	maxAppendBytes = 4 << 20
	// stalledDiskTime is how long a leader may wait on its disk before it lets another take over.
	stalledDiskTime = 2 * time.Second
)

// replication is the leader's side of AppendEntries for one member.
type replication struct {
	// Heartbeats have their own connection, so they never queue behind a sync.
	entries, heartbeats appendConn

	// Guarded by entries.mu: an empty request that follows the last entry which the member has.
	matched raft.AppendEntriesRequest
	// uninformed says that the member has entries that it has not been told are committed.
	uninformed atomic.Bool
	announce   signal
}

type appendConn struct {
	mu      sync.Mutex
	conn    atomic.Pointer[peer.Conn]
	release func()
}

// hangUp interrupts the calls to a member that has gone silent.
func (rep *replication) hangUp() {
	for _, c := range []*appendConn{&rep.entries, &rep.heartbeats} {
		if conn := c.conn.Load(); conn != nil {
			_ = conn.Close()
		}
	}
}

// exchange makes one call, with c.mu held.
func (c *appendConn) exchange(r *remote, req *raft.AppendEntriesRequest, res *raft.AppendEntriesResponse) (err error) {
	conn := c.conn.Load()
	if conn == nil {
		if conn, c.release, err = r.dial(peer.Appends); err != nil {
			return err
		}
		c.conn.Store(conn)
	}
	_ = conn.SetDeadline(time.Now().Add(rpcTimeout)) // a failure shows in the call
	if err = conn.Send(encodeAppend(conn.Frame(), req)); err == nil {
		var fields wire.Reader
		fields, err = conn.Receive()
		*res = raft.AppendEntriesResponse{Term: fields.Uint(), LastLog: fields.Uint(), Success: fields.Bool(), NoRetryBackoff: fields.Bool()}
		err = errors.Join(err, fields.End())
	}
	if err != nil {
		c.conn.Store(nil)
		c.release()
	}
	return err
}

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0
}

// AppendEntries implements raft.Transport.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, req *raft.AppendEntriesRequest, res *raft.AppendEntriesResponse) error {
	r := t.node.remoteAt(peer.ID(id), string(target))
	if isHeartbeat(req) {
		if t.node.dir.Log.Stalled(stalledDiskTime) {
			return errors.New("this leader's disk is not answering")
		}
		r.replication.heartbeats.mu.Lock()
		defer r.replication.heartbeats.mu.Unlock()
		return r.replication.heartbeats.exchange(r, req, res)
	}
	req.Entries = withinBytes(req.Entries, maxAppendBytes) // Raft goes on from the last that is left here
	// Failures would make Raft pause for up to 10 s, long after the member is back.
	// Raft repeats an empty append on a timer, which would hide a stalled disk as well as a heartbeat does.
	for t.node.dir.Log.Stalled(stalledDiskTime) || r.sendEntries(*req, res) != nil {
		if err := r.pauseBeforeRetry(req.Term); err != nil {
			return err
		}
	}
	return nil
}

func withinBytes(entries []*raft.Log, limit int) []*raft.Log {
	for i, entry := range entries {
		if limit -= len(entry.Data); limit < 0 {
			return entries[:max(i, 1)]
		}
	}
	return entries
}

func (r *remote) pauseBeforeRetry(term uint64) error {
	for {
		if !r.node.Sleep(tickInterval) || r.ctx.Err() != nil || !r.node.leads(term) {
			return raft.ErrNotLeader
		}
		if r.link.Load() != nil {
			return nil
		}
	}
}

func (r *remote) sendEntries(req raft.AppendEntriesRequest, res *raft.AppendEntriesResponse) error {
	n, rep := r.node, &r.replication
	lastIndex, lastTerm := req.PrevLogEntry, req.PrevLogTerm
	if count := len(req.Entries); count > 0 {
		last := req.Entries[count-1]
		lastIndex, lastTerm = last.Index, last.Term
		// The leader syncs an entry before it sends it. Where the two are a majority, an
		// entry of this term is committed as soon as the member stores it, so it need not wait to be told.
		if lastTerm == req.Term && last.Type == raft.LogCommand && n.roster().isQuorum(n.self.ID, r.id) {
			req.LeaderCommitIndex = lastIndex
		}
	}
	// Beyond what this request vouches for, the member may hold entries of a dead term.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, lastIndex)

	rep.entries.mu.Lock()
	defer rep.entries.mu.Unlock()
	if err := rep.entries.exchange(r, &req, res); err != nil || !res.Success {
		return err
	}
	req.PrevLogEntry, req.PrevLogTerm, req.Entries = lastIndex, lastTerm, nil
	rep.matched = req
	rep.uninformed.Store(req.LeaderCommitIndex < lastIndex)
	if r.needsAnnouncement() {
		rep.announce.raise()
	}
	return nil
}

// announceCommit is for when no new entry is about to carry the commit index. Raft
// would leave an idle follower, and its clients, waiting for its CommitTimeout.
func (t *transport) announceCommit() {
	for _, r := range t.node.remotes.all() {
		if r.replication.uninformed.Load() {
			r.replication.announce.raise()
		}
	}
}

func (r *remote) needsAnnouncement() bool {
	n, matched := r.node, &r.replication.matched
	return matched.LeaderCommitIndex < matched.PrevLogEntry && n.raft.CommitIndex() >= matched.PrevLogEntry &&
		n.raft.LastIndex() == matched.PrevLogEntry && n.leads(matched.Term)
}

func (r *remote) keepAnnouncing() {
	rep := &r.replication
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-rep.announce:
		}
		rep.entries.mu.Lock()
		if r.needsAnnouncement() {
			rep.matched.LeaderCommitIndex = rep.matched.PrevLogEntry
			rep.uninformed.Store(false)
			_ = rep.entries.exchange(r, &rep.matched, &raft.AppendEntriesResponse{}) // Raft's own timer is the retry
		}
		rep.entries.mu.Unlock()
	}
}

// serveAppends is the follower's side.
func (t *transport) serveAppends(conn *peer.Conn) {
	n := t.node
	responses := make(chan raft.RPCResponse, 1)
	for {
		fields, err := conn.Receive()
		req := decodeAppend(&fields)
		if err != nil || fields.End() != nil {
			return
		}
		res := &raft.AppendEntriesResponse{Term: req.Term, Success: true}
		r := n.reign()
		if req.Term >= r.term {
			n.election.heardLeader()
		}
		if isHeartbeat(req) && r.term == req.Term && string(r.leader) == string(req.ID) {
			// This changes nothing in Raft, so a slow sync here need not cost the leader its lease.
			select {
			case t.rpcs <- raft.RPC{Command: req, RespChan: make(chan raft.RPCResponse, 1)}:
			default:
			}
		} else {
			response := t.receiveEntries(req, responses)
			if res, _ = response.Response.(*raft.AppendEntriesResponse); response.Error != nil {
				return
			}
		}
		if conn.Send(conn.Frame().Uint(res.Term).Uint(res.LastLog).Bool(res.Success).Bool(res.NoRetryBackoff)) != nil {
			return
		}
	}
}

// encodeAppend spares the hot path Raft's reflective encoding.
func encodeAppend(b wire.Buf, req *raft.AppendEntriesRequest) wire.Buf {
	b = b.Bytes(req.ID).Bytes(req.Addr).Uint(req.Term).Uint(req.PrevLogEntry).Uint(req.PrevLogTerm).
		Uint(req.LeaderCommitIndex).Len(len(req.Entries))
	for _, entry := range req.Entries {
		b = b.Uint(entry.Index).Uint(entry.Term).Byte(byte(entry.Type)).Bytes(entry.Data)
	}
	return b
}

func decodeAppend(r *wire.Reader) *raft.AppendEntriesRequest {
	req := &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(r.Text()), Addr: []byte(r.Text())},
		Term:      r.Uint(), PrevLogEntry: r.Uint(), PrevLogTerm: r.Uint(), LeaderCommitIndex: r.Uint(),
	}
	for range r.Len() {
		req.Entries = append(req.Entries, &raft.Log{Index: r.Uint(), Term: r.Uint(), Type: raft.LogType(r.Byte()), Data: []byte(r.Text())})
	}
	return req
}
