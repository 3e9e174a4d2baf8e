package cluster

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/fsm"
	"github.com/park/park/internal/keyspace"
)

// An applier is the state machine as Raft sees it. Raft's own AppliedIndex means only
// "queued", so readers wait on the index here.
type applier struct {
	node *Node

	mu      sync.Mutex // Raft's goroutine applies, and the leader's pump rehearses
	machine *fsm.Machine
	broken  bool

	index        atomic.Uint64
	nextDeadline atomic.Int64
	started      time.Time
	appliedAt    atomic.Int64 // a time.Duration since started
	advanced     signal
}

func newApplier(n *Node, machine *fsm.Machine) *applier {
	return &applier{node: n, machine: machine, started: time.Now(), advanced: newSignal()}
}

// replay loads the snapshot and applies the entries that later ones show were committed,
// so that a stale read after a restart sees them even if no leader is ever found.
func (a *applier) replay() error {
	type pending struct {
		log   *raft.Log
		entry *fsm.Entry
	}
	var unsettled []pending
	return a.node.dir.Replay(a.restore, func(log *raft.Log) error {
		a.node.compaction.count(log)
		switch log.Type {
		case raft.LogConfiguration:
			unsettled = append(unsettled, pending{log, nil})
		case raft.LogCommand:
			entry, err := fsm.DecodeEntry(log.Data)
			if err != nil {
				return err
			}
			for ; len(unsettled) > 0 && unsettled[0].log.Index <= entry.Settled; unsettled = unsettled[1:] {
				a.apply(unsettled[0].log, unsettled[0].entry)
			}
			unsettled = append(unsettled, pending{log, &entry})
		default:
		}
		return nil
	})
}

// Apply implements raft.FSM.
func (a *applier) Apply(log *raft.Log) any {
	if log.Index <= a.index.Load() {
		return nil // replay has applied it
	}
	entry, err := fsm.DecodeEntry(log.Data)
	if err != nil {
		a.broken = true
		a.node.end(fmt.Errorf("cannot apply entry %d: %w", log.Index, err))
	}
	a.apply(log, &entry)
	if a.node.compaction.count(log) {
		a.node.compaction.wake.raise()
	}
	return nil
}

// StoreConfiguration implements raft.ConfigurationStore: a read may be waiting for this index.
func (a *applier) StoreConfiguration(index uint64, _ raft.Configuration) {
	if index > a.index.Load() {
		a.apply(&raft.Log{Index: index}, nil)
	}
}

func (a *applier) apply(log *raft.Log, entry *fsm.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.broken {
		return
	}
	result := a.machine.Apply(log.Index, log.Term, entry)
	a.nextDeadline.Store(result.NextDeadline)
	a.node.config.Hooks.Applied(result)
	a.advance(log.Index)
	if a.node.outbox.resolve(result.Replies) {
		a.node.wakePump.raise()
	}
}

func (a *applier) advance(index uint64) {
	a.appliedAt.Store(int64(time.Since(a.started)))
	a.index.Store(index)
	a.advanced.raise()
}

func (a *applier) rehearse(entry *fsm.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.machine.Rehearse(entry)
}

// Snapshot implements raft.FSM.
func (a *applier) Snapshot() (raft.FSMSnapshot, error) {
	if a.broken {
		return nil, errors.New("an entry could not be applied")
	}
	return snapshot{a.node.Store.Snapshot()}, nil
}

type snapshot struct{ *keyspace.Snapshot }

func (s snapshot) Persist(sink raft.SnapshotSink) error { return s.Encode(sink) }

// Restore implements raft.FSM.
func (a *applier) Restore(source io.ReadCloser) error {
	a.node.log.Info("catching up from the leader's snapshot")
	a.node.compaction.reset()
	return a.restore(source)
}

func (a *applier) restore(source io.Reader) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.node
	if err := n.Store.Restore(source); err != nil {
		return err
	}
	position := n.Store.Position()
	n.config.Hooks.Restored(position)
	a.advance(position.Index)
	n.Store.View(func(tx *keyspace.Tx) { n.outbox.skipTo(fsm.LastApplied(tx, n.origin)) })
	return nil
}

// View runs read on this member's state, with the clocks moved on to the present so
// that TTLs count down between entries.
func (n *Node) View(read func(*keyspace.Tx)) {
	n.Store.View(func(tx *keyspace.Tx) {
		now := time.Now()
		// Past a second there is no leader, and the cluster clock stands still.
		sinceEntry := min(now.Sub(n.applier.started)-time.Duration(n.applier.appliedAt.Load()), time.Second)
		tx.Now, tx.Wall = tx.Now+sinceEntry.Milliseconds(), now.UnixMilli()
		read(tx)
	})
}
