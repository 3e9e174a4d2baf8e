package cluster

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
)

const puppetPatience = 30 * time.Second

type unheardHooks struct{}

func (unheardHooks) Applied(*fsm.Result)        {}
func (unheardHooks) Restored(keyspace.Position) {}
func (unheardHooks) Elected(peer.Member)        {}
func (unheardHooks) Leaderless(time.Duration)   {}
func (unheardHooks) Synced(time.Duration)       {}
func (unheardHooks) Subscribers(string) int     { return 0 }

// A puppet is a real follower whose leader is the test, which can so repeat and reorder Raft's calls.
// It is also the raft.StreamLayer on which the test makes them.
type puppet struct {
	raft.StreamLayer
	t      testing.TB
	node   *Node
	dir    string
	leader peer.Member
}

func newPuppet(t testing.TB) *puppet {
	p := &puppet{t: t, dir: t.TempDir(), leader: peer.Member{ID: "leader~test"}}
	p.start()
	t.Cleanup(p.stop)
	require.NoError(t, p.node.adopt("test"))
	return p
}

func (p *puppet) start() {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	require.NoError(p.t, err)
	p.node, err = Start(Config{
		Name: "follower", DataDir: p.dir, Listener: listener, Join: []Contact{{}},
		Gate:           peer.Gate{Connect: func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }},
		FailureTimeout: time.Hour, SnapshotBytes: 1 << 30,
		Table: commands.NewTable(), Hooks: unheardHooks{}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(p.t, err)
}

func (p *puppet) stop() {
	p.node.Stop()
	p.node.Close()
}

func (p *puppet) restart() {
	p.stop()
	p.start()
}

func (p *puppet) connect(purpose peer.Purpose) *peer.Conn {
	gate := peer.Gate{Connect: func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}}
	conn, _, err := gate.Dial(context.Background(), p.node.config.Listener.Addr().String(), peer.Hello{Purpose: purpose, Cluster: "test", From: p.leader})
	require.NoError(p.t, err)
	require.NoError(p.t, conn.SetDeadline(time.Now().Add(puppetPatience)))
	return conn
}

func (p *puppet) Dial(raft.ServerAddress, time.Duration) (net.Conn, error) {
	return p.connect(peer.Raft), nil
}

func (p *puppet) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (p *puppet) Close() error              { return nil }

// stockTransport is Raft's own, dialing the follower.
func (p *puppet) stockTransport() *raft.NetworkTransport {
	transport := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: p, Logger: hclog.NewNullLogger(), Timeout: puppetPatience})
	p.t.Cleanup(func() { _ = transport.Close() })
	return transport
}

func (p *puppet) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(p.leader.ID), Addr: []byte(p.leader.String())}
}

// entries is a request for first to last, of a log that has no term but this one.
func (p *puppet) entries(term, first, last, commit uint64) *raft.AppendEntriesRequest {
	req := &raft.AppendEntriesRequest{RPCHeader: p.header(), Term: term, PrevLogEntry: first - 1, PrevLogTerm: term, LeaderCommitIndex: commit}
	for index := first; index <= last; index++ {
		req.Entries = append(req.Entries, &raft.Log{Index: index, Term: term, Type: raft.LogCommand, Data: (&fsm.Entry{Term: term}).Encode()})
	}
	return req
}

// append reports whether the follower accepted the request.
func (p *puppet) append(req *raft.AppendEntriesRequest) bool {
	conn := p.connect(peer.Appends)
	defer conn.Close()
	require.NoError(p.t, conn.Send(encodeAppend(conn.Frame(), req)))
	fields, err := conn.Receive()
	require.NoError(p.t, err)
	_, _ = fields.Uint(), fields.Uint()
	return fields.Bool()
}

// install sends the snapshot at index of such a log, and reports whether the follower accepted it.
func (p *puppet) install(term, index uint64) bool {
	store := keyspace.New()
	defer store.Close()
	store.Update(func(tx *keyspace.Tx) { tx.Index = index })
	snapshot := store.Snapshot()
	defer snapshot.Release()
	var data bytes.Buffer
	require.NoError(p.t, snapshot.Encode(&data))
	var configuration raft.Configuration
	for _, m := range []peer.Member{p.leader, p.node.self} {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.String())})
	}
	var res raft.InstallSnapshotResponse
	err := p.stockTransport().InstallSnapshot("", "", &raft.InstallSnapshotRequest{
		RPCHeader: p.header(), SnapshotVersion: raft.SnapshotVersionMax, Term: term, LastLogIndex: index, LastLogTerm: term,
		Configuration: raft.EncodeConfiguration(configuration), ConfigurationIndex: 1, Size: int64(data.Len()),
	}, &res, &data)
	return err == nil && res.Success
}

func (p *puppet) awaitApplied(index uint64) {
	require.Eventually(p.t, func() bool { return p.node.Status().Applied == index }, puppetPatience, time.Millisecond)
}
