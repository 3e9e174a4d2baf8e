package keyspace

import (
	"runtime"
	"slices"

	"github.com/tidwall/btree"
)

// workPerTurn is about a millisecond of reading, after which the writer gets a turn.
const workPerTurn = 2000

// An overlay holds what changed keys held when a long read began. buntdb keeps no
// versions, so without it a snapshot or a large listing would stop all writes.
// The writer fills it under buntdb's write lock, and its reader holds the read lock.
type overlay struct {
	btree.Map[string, slot]
}

func (o *overlay) remember(key string, was slot) {
	if _, changedBefore := o.Get(key); !changedBefore {
		o.Set(key, was)
	}
}

func (d *dataset) openOverlays() []*overlay {
	d.overlaysMu.Lock()
	defer d.overlaysMu.Unlock()
	return d.overlays
}

func (d *dataset) closeOverlay(o *overlay) {
	d.overlaysMu.Lock()
	defer d.overlaysMu.Unlock()
	d.overlays = slices.DeleteFunc(slices.Clone(d.overlays), func(open *overlay) bool { return open == o })
}

// takeTurn comes before each read. It leaves a reader holding the lock, but not for too long.
func (tx *Tx) takeTurn() {
	if tx.writable {
		return
	}
	if tx.work-tx.workAtPause > workPerTurn {
		tx.Pause()
		runtime.Gosched() // else each step of a write could wait 10 ms for a core
	}
	if tx.bunt == nil {
		var err error
		tx.bunt, err = tx.data.db.Begin(false)
		must(err)
	}
}

// Pause lets the writer in until this reader's next Get or Scan, which still sees the
// old state. Call it before slow work that needs no records. In Update it does nothing.
func (tx *Tx) Pause() {
	if tx.writable || tx.bunt == nil {
		return
	}
	if tx.before == nil {
		tx.before = &overlay{}
		tx.data.overlaysMu.Lock()
		tx.data.overlays = append(slices.Clone(tx.data.overlays), tx.before)
		tx.data.overlaysMu.Unlock()
	}
	must(tx.bunt.Rollback())
	tx.bunt, tx.workAtPause = nil, tx.work
}
