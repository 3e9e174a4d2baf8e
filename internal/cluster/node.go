// Package cluster replicates the state machine with Raft. It batches and forwards
// writes, makes reads linearizable, keeps the cluster clock, and manages membership.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/disk"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
)

// tickInterval is how often a member looks at its timeouts. They count ticks, not
// time, so a member that was paused does not blame the others for the silence.
const tickInterval = 25 * time.Millisecond

// ErrRestart means that Raft has reached a state that only a fresh start gets it out of.
var ErrRestart = errors.New("raft needs a restart")

// A Node is one member.
type Node struct {
	// Store is the replicated state. Call Barrier first, or accept a stale read.
	Store *keyspace.Store
	// Stats are counters for metrics.
	Stats Stats

	config Config
	log    *slog.Logger
	self   peer.Member
	origin waits.Origin

	ctx     context.Context // ends when the member stops or fails
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	dir        *disk.Dir
	identityMu sync.Mutex // guards dir.Identity once started

	raft        *raft.Raft
	transport   *transport
	applier     *applier
	rosterCache atomic.Pointer[roster]
	remotes     remotes
	caller      atomic.Pointer[peer.Hello] // see noteCaller

	outbox     outbox
	inbox      inbox
	wakePump   signal
	barrier    barrier
	election   election
	compaction compaction
	changing   sync.Mutex // one change of membership at a time
}

// Stats count what a member has done since it started.
type Stats struct {
	LeaderChanges atomic.Int64
	Snapshots     atomic.Int64
}

// A signal wakes one goroutine, and is not lost if that is busy.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start opens the data directory and starts the member. It does not wait for a leader.
func Start(config Config) (*Node, error) {
	n, err := open(config)
	if err == nil {
		if err = n.startRaft(); err != nil {
			n.release()
		}
	}
	if err != nil {
		if config.Listener != nil {
			_ = config.Listener.Close()
		}
		return nil, err
	}
	for _, work := range []func(){n.acceptPeers, n.pump, n.runBarriers, n.watch, n.compact, n.watchRoom, n.takePlace} {
		n.workers.Go(work)
	}
	return n, nil
}

// open loads the stored state, and changes nothing unless all of it is sound.
func open(config Config) (*Node, error) {
	if err := plantSeed(&config); err != nil {
		return nil, err
	}
	dir, err := disk.Open(config.DataDir, config.Name, DefaultName)
	if err != nil {
		return nil, err
	}
	if dir.Identity.Barred != "" {
		return nil, errors.Join(errors.New(dir.Identity.Barred), dir.Close())
	}
	id := peer.NewID(dir.Identity.Name, dir.Identity.Random)
	n := &Node{
		Store: keyspace.New(), config: config, log: config.Logger, dir: dir,
		self:     peer.Member{ID: id, Client: config.Advertise.Client, Peer: config.Advertise.Peer, Observer: config.Observer},
		origin:   waits.Origin{Member: string(id), Boot: dir.Identity.Boot + 1},
		wakePump: newSignal(),
	}
	n.ctx, n.end = context.WithCancelCause(context.Background())
	n.barrier.wake, n.election.wake, n.compaction.wake = newSignal(), newSignal(), newSignal()
	n.applier = newApplier(n, fsm.New(n.Store, config.Table, commands.Member{Origin: n.origin, Subscribers: config.Hooks.Subscribers}))
	if err = n.applier.replay(); err == nil {
		err = dir.Begin()
	}
	if err != nil {
		n.release()
		return nil, err
	}
	dir.Log.OnFailure = n.end
	dir.Log.OnWrite = func(_ int, took time.Duration) { config.Hooks.Synced(took) }
	dir.Room.WaitUntil(n.ctx.Done())
	return n, nil
}

func (n *Node) startRaft() (err error) {
	n.transport = newTransport(n)
	n.raft, err = raft.NewRaft(n.raftConfig(), n.applier, n.dir.Log, n.dir.Log, n.dir.Snapshots, n.transport)
	if err != nil {
		return errors.Join(err, n.transport.Close())
	}
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.LeaderObservation); ok {
			n.wakePump.raise()
			n.election.wake.raise()
		}
		return false
	}))
	if n.config.Listener == nil && len(n.roster().members) > 1 {
		_ = n.raft.Shutdown().Error()
		return errors.New("this member belongs to a cluster, so it needs a peer port and, with a password, PARK_CLUSTER_SECRET")
	}
	return nil
}

func (n *Node) release() {
	n.end(nil)
	if err := n.dir.Close(); err != nil {
		n.log.Warn("the data directory did not close cleanly", "error", err)
	}
	n.Store.Close()
}

// Done closes when the member has stopped or failed. Err then says why.
func (n *Node) Done() <-chan struct{} { return n.ctx.Done() }

// Err returns what made the member fail, or nil.
func (n *Node) Err() error {
	if err := context.Cause(n.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Origin names this run of the member.
func (n *Node) Origin() waits.Origin { return n.origin }

// Stop fails whatever is waiting, and leaves the cluster to go on without this member.
func (n *Node) Stop() {
	n.end(nil)
	n.outbox.close()
	if n.config.Listener != nil {
		_ = n.config.Listener.Close()
	}
	_ = n.raft.Shutdown().Error() // it only reports success
	n.workers.Wait()
	n.remotes.wait()
}

// Close frees the state and the data directory, after Stop and the last reader.
func (n *Node) Close() { n.release() }

// await waits for one of Raft's futures, which can hang for ever once it shuts down.
func (n *Node) await(future raft.Future) error {
	result := make(chan error, 1)
	go func() { result <- future.Error() }()
	select {
	case err := <-result:
		return err
	case <-n.ctx.Done():
		return raft.ErrRaftShutdown
	}
}

// Sleep reports whether the member is still running after d.
func (n *Node) Sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-n.ctx.Done():
		return false
	}
}

func (n *Node) identity() disk.Identity {
	n.identityMu.Lock()
	defer n.identityMu.Unlock()
	return n.dir.Identity
}

func (n *Node) changeIdentity(change func(*disk.Identity)) error {
	n.identityMu.Lock()
	defer n.identityMu.Unlock()
	change(&n.dir.Identity)
	return n.dir.SaveIdentity()
}

// ticksIn converts a timeout.
func ticksIn(d time.Duration) int64 { return int64(d / tickInterval) }

// watch drives every timeout of the member.
func (n *Node) watch() {
	defer n.outbox.close()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.election.wake:
		case <-ticker.C:
			n.tickRemotes()
			n.tickElection()
			if n.outbox.tick(n.hasLiveLeader()) {
				n.wakePump.raise()
			}
		}
		n.checkLeader()
	}
}
