package cluster

import (
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/keyspace"
)

const (
	// entryOverheadBytes stands for the cost of storing and replaying an entry, however small.
	entryOverheadBytes = 256
	// minTrailingEntries is far more than can be uncommitted, so a deposed leader's log
	// always meets the new one's before the snapshot.
	minTrailingEntries = 16
	// maxSnapshotPause spaces out the attempts at a snapshot that does not fit.
	maxSnapshotPause = 30 * time.Second
)

// A compaction counts the log since the last snapshot.
type compaction struct {
	wake      signal
	bytes     atomic.Int64
	entries   atomic.Int64
	threshold atomic.Int64
}

// count reports whether a snapshot may be due.
func (c *compaction) count(log *raft.Log) bool {
	c.entries.Add(1)
	return c.bytes.Add(int64(len(log.Data))+entryOverheadBytes) >= c.threshold.Load()
}

func (c *compaction) reset() {
	c.bytes.Store(0)
	c.entries.Store(0)
}

// compact takes a snapshot whenever the log has grown by a share of the state, which
// bounds both the time of a restart and the writing that snapshots add.
func (n *Node) compact() {
	c := &n.compaction
	for pause := time.Second; ; {
		select {
		case <-n.ctx.Done():
			return
		case <-c.wake:
		}
		n.Store.View(func(tx *keyspace.Tx) { c.threshold.Store(max(n.config.SnapshotBytes, tx.StoredBytes()/6)) })
		if c.bytes.Load() < c.threshold.Load() {
			continue
		}
		if err := n.takeSnapshot(); err == nil {
			pause = time.Second
		} else if n.ctx.Err() == nil {
			n.log.Warn("cannot take a snapshot", "error", err)
			n.Sleep(pause)
			pause = min(2*pause, maxSnapshotPause)
		}
	}
}

func (n *Node) takeSnapshot() error {
	c := &n.compaction
	bytes, entries := c.bytes.Load(), c.entries.Load()
	// Half of the log stays, so that a member which is a little behind needs no snapshot.
	settings := n.raft.ReloadableConfig()
	settings.TrailingLogs = uint64(max(entries/2, minTrailingEntries))
	if err := n.raft.ReloadConfig(settings); err != nil {
		return err
	}
	if err := n.await(n.raft.Snapshot()); err != nil {
		return err
	}
	c.bytes.Add(-bytes)
	c.entries.Add(-entries)
	n.Stats.Snapshots.Add(1)
	return nil
}
