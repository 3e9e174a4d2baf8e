package cluster

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/peer"
)

const (
	rpcTimeout = 10 * time.Second
	// callerSilenceTime bounds a pause in a call. Raft does nothing else, not even vote, while it receives a snapshot.
	callerSilenceTime = 3 * time.Second
)

// A transport is Raft's own for votes and snapshots, and appends.go for AppendEntries.
// It embeds the struct: embedding the interface would silently turn pre-vote off.
type transport struct {
	*raft.NetworkTransport
	node    *Node
	streams *streams
	rpcs    chan raft.RPC
	// receiving lets an append or a snapshot see the log as Raft will find it.
	receiving sync.Mutex
}

func newTransport(n *Node) *transport {
	t := &transport{
		node: n, streams: &streams{node: n, accepted: make(chan net.Conn)},
		rpcs: make(chan raft.RPC, 8),
	}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: t.streams, Logger: n.raftLogger(), Timeout: rpcTimeout,
		MaxPool:         0, // a pooled connection to a member that has restarted would lose a vote
		MaxRPCsInFlight: 1, // pipelining stalls a follower for good after one rejected append
	})
	n.workers.Go(t.relay)
	return t
}

// Consumer implements raft.Transport.
func (t *transport) Consumer() <-chan raft.RPC { return t.rpcs }

// SetHeartbeatHandler does nothing. Raft's fast path changes the term beside its main
// loop, which lets a deposed leader append under the new term.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// relay passes the embedded transport's calls to Raft.
func (t *transport) relay() {
	n := t.node
	for {
		select {
		case <-n.ctx.Done():
			return
		case rpc := <-t.NetworkTransport.Consumer():
			if install, ok := rpc.Command.(*raft.InstallSnapshotRequest); ok {
				go t.installSnapshot(rpc, install)
			} else if !t.deliver(rpc) {
				return
			}
		}
	}
}

func (t *transport) deliver(rpc raft.RPC) bool {
	select {
	case t.rpcs <- rpc:
		return true
	case <-t.node.ctx.Done():
		return false
	}
}

// call runs one RPC on this member's Raft. responses has room for one.
func (t *transport) call(rpc raft.RPC, responses chan raft.RPCResponse) raft.RPCResponse {
	rpc.RespChan = responses
	if t.deliver(rpc) {
		select {
		case response := <-responses:
			return response
		case <-t.node.ctx.Done():
		}
	}
	return raft.RPCResponse{Error: raft.ErrRaftShutdown}
}

// InstallSnapshot waits for the member to be up, since each failure doubles Raft's pause, up to 10 s.
func (t *transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, req *raft.InstallSnapshotRequest, res *raft.InstallSnapshotResponse, data io.Reader) error {
	r := t.node.remoteAt(peer.ID(id), string(target))
	for !r.isUp() {
		if err := r.pauseBeforeRetry(req.Term); err != nil {
			return err
		}
	}
	return t.NetworkTransport.InstallSnapshot(id, target, req, res, data)
}

// campaign starts an election here at once, with no pre-vote.
func (t *transport) campaign() {
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	t.call(raft.RPC{Command: &raft.TimeoutNowRequest{RPCHeader: header}}, make(chan raft.RPCResponse, 1))
}

// streams is the raft.StreamLayer over the peer port.
type streams struct {
	node     *Node
	accepted chan net.Conn
}

// A stream closes when the member stops, which Raft's transport does not see to.
type stream struct {
	net.Conn
	stop func() bool
}

func (s *streams) own(conn net.Conn) net.Conn {
	return &stream{conn, context.AfterFunc(s.node.ctx, func() { _ = conn.Close() })}
}

func (s *stream) Close() error {
	s.stop()
	return s.Conn.Close()
}

// An impatientConn fails a read on which nothing arrives. Raft sets no deadline on the calls that it serves.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(callerSilenceTime)) // a failure shows in the read
	n, err := c.Conn.Read(p)
	if err != nil {
		_ = c.Close() // or Raft waits again, to drain it
	}
	return n, err
}

func (s *streams) deliver(conn net.Conn) bool {
	select {
	case s.accepted <- impatientConn{s.own(conn)}:
		return true
	case <-s.node.ctx.Done():
		return false
	}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.node.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	m := peer.ParseMember(string(address))
	conn, _, err := s.node.dial(s.node.ctx, m.Peer, peer.Raft, m.ID)
	if err != nil {
		return nil, err
	}
	return s.own(conn), nil
}

func (s *streams) Close() error    { return nil }
func (s *streams) Addr() net.Addr  { return s }
func (s *streams) Network() string { return "park" }
func (s *streams) String() string  { return s.node.self.String() }
