// Package keyspace holds all replicated state as ordered records in buntdb, and gives
// it undo, revisions, deadlines, events and snapshots, each implemented once.
package keyspace

import (
	"sync"
	"sync/atomic"

	"github.com/tidwall/buntdb"
)

// A Position is how far the state has come.
type Position struct {
	Index    uint64 // of the last log entry applied
	Revision int64  // of the last change
	Now      int64  // the cluster clock in milliseconds; it never runs faster than real time
	Wall     int64  // the leader's Unix time in milliseconds at Now; it can jump either way
}

// A Store has one writer and any number of readers.
type Store struct {
	data   atomic.Pointer[dataset]
	writer Tx // reused, to keep its buffers
}

// A dataset is the state between two restores. db's lock guards position and the usages.
type dataset struct {
	db       *buntdb.DB
	position Position
	tables   [256]Usage
	total    Usage

	inUse sync.RWMutex // read-locked by each reader, so that db is closed after the last

	overlaysMu sync.Mutex
	overlays   []*overlay // replaced, never changed in place
}

// New returns an empty store.
func New() *Store {
	s := &Store{}
	s.data.Store(newDataset())
	return s
}

func newDataset() *dataset {
	db, err := buntdb.Open(":memory:")
	must(err)
	return &dataset{db: db}
}

func (d *dataset) close() {
	d.inUse.Lock()
	defer d.inUse.Unlock()
	_ = d.db.Close() // fails only if closed already
}

// Close frees the store once its readers have finished. Nothing may use it afterwards.
func (s *Store) Close() { s.data.Load().close() }

// Update runs change as the only user of the state. It returns the events that
// change left, which are valid until the next Update.
func (s *Store) Update(change func(*Tx)) []Event {
	data := s.data.Load()
	// Not buntdb's Update, which commits on a panic; here a panic keeps the lock.
	bunt, err := data.db.Begin(true)
	must(err)
	tx := &s.writer
	*tx = Tx{
		Position: data.position, data: data, bunt: bunt, writable: true, overlays: data.openOverlays(),
		undo: recycle(tx.undo), events: recycle(tx.events), scratch: tx.scratch,
	}
	change(tx)
	tx.cool()
	data.position = tx.Position
	must(bunt.Commit())
	return tx.events
}

// View runs read on one state. A long read lets the writer in, and does not see it.
func (s *Store) View(read func(*Tx)) {
	tx := s.beginRead()
	defer tx.endRead()
	read(tx)
}

// Position returns how far the state has come.
func (s *Store) Position() (position Position) {
	s.View(func(tx *Tx) { position = tx.Position })
	return position
}

func (s *Store) beginRead() *Tx {
	for {
		data := s.data.Load()
		data.inUse.RLock()
		bunt, err := data.db.Begin(false)
		if err == nil {
			return &Tx{Position: data.position, data: data, bunt: bunt}
		}
		data.inUse.RUnlock()
		if data == s.data.Load() { // else a restore closed it just now
			must(err)
		}
	}
}

func (tx *Tx) endRead() {
	if tx.before != nil {
		tx.data.closeOverlay(tx.before)
	}
	if tx.bunt != nil {
		must(tx.bunt.Rollback())
	}
	tx.data.inUse.RUnlock()
}

// recycle empties a buffer, and lets go of one that a huge change left behind.
func recycle[T undoStep | Event](buffer []T) []T {
	const maxKept = 1 << 14
	if cap(buffer) > maxKept {
		return nil
	}
	clear(buffer)
	return buffer[:0]
}

// must is for buntdb's errors, which in memory mean only that this package misused it.
func must(err error) {
	if err != nil {
		panic("keyspace: " + err.Error())
	}
}
