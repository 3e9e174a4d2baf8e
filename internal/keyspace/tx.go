package keyspace

import (
	"github.com/tidwall/buntdb"

	"github.com/park/park/internal/wire"
)

// A Tx reads, and in Update changes, the state. It is valid only inside the call that gave it.
//
// Set keeps its strings. A string cut from a log entry or a command would keep all of
// that alive, so build keys by concatenation and values with Record.
type Tx struct {
	Position
	data     *dataset
	bunt     *buntdb.Tx
	writable bool
	work     int

	// The writer's.
	undo     []undoStep
	events   []Event
	overlays []*overlay
	scratch  wire.Buf
	hot      hotRecord

	// A reader's.
	workAtPause int
	before      *overlay
}

// A slot is what a key holds, or that it holds nothing.
type slot struct {
	value  string
	exists bool
}

type undoStep struct {
	key string
	was slot
}

// Get returns the record at key.
func (tx *Tx) Get(key string) (value string, ok bool) {
	tx.takeTurn()
	if tx.before != nil {
		if was, changed := tx.before.Get(key); changed {
			return was.value, was.exists
		}
	}
	if value, ok = tx.hot.value, key == tx.hot.key && key != ""; !ok {
		var err error
		value, err = tx.bunt.Get(key)
		ok = err == nil
	}
	tx.work += 1 + len(value)/readBytesPerWork
	return value, ok
}

// Set stores value at key.
func (tx *Tx) Set(key, value string) {
	tx.undo = append(tx.undo, undoStep{key, tx.write(key, slot{value, true})})
}

// Record starts an encoding for Put, in a buffer that the next Record reuses.
func (tx *Tx) Record() wire.Buf { return tx.scratch[:0] }

// Put stores a copy of record at key, and returns the copy.
func (tx *Tx) Put(key string, record wire.Buf) string {
	tx.scratch = record
	stored := string(record)
	tx.Set(key, stored)
	return stored
}

// Delete removes the record at key, and reports whether there was one.
func (tx *Tx) Delete(key string) bool {
	was := tx.write(key, slot{})
	if was.exists {
		tx.undo = append(tx.undo, undoStep{key, was})
	}
	return was.exists
}

func (tx *Tx) write(key string, next slot) (was slot) {
	if !tx.writable {
		panic("keyspace: a write inside View")
	}
	tx.work += 1 + (len(key)+len(next.value))/writtenBytesPerWork
	was = tx.store(key, next)
	if next.exists {
		tx.data.account(key, next.value, +1)
	}
	if was.exists {
		tx.data.account(key, was.value, -1)
	}
	for _, o := range tx.overlays {
		o.remember(key, was)
	}
	return was
}

func (d *dataset) account(key, value string, sign int64) {
	d.tables[key[0]].add(key, value, sign)
	d.total.add(key, value, sign)
}

// NextRevision takes a revision for one change.
func (tx *Tx) NextRevision() int64 {
	tx.Revision++
	return tx.Revision
}

// Writes counts the records changed so far, as a measure of work that all members agree on.
func (tx *Tx) Writes() int { return len(tx.undo) }

// A large record counts as several in Work. Written bytes weigh more, because undo keeps them.
const (
	readBytesPerWork    = 16 << 10
	writtenBytesPerWork = 512
)

// Work counts the records read and written so far, also those rolled back. Each takes about a microsecond.
func (tx *Tx) Work() int { return tx.work }

// A Mark is a moment in an Update.
type Mark struct {
	position       Position
	writes, events int
}

// Mark returns the present moment.
func (tx *Tx) Mark() Mark { return Mark{tx.Position, len(tx.undo), len(tx.events)} }

// Rollback undoes every change, revision and event since mark.
func (tx *Tx) Rollback(mark Mark) {
	for i := len(tx.undo) - 1; i >= mark.writes; i-- {
		tx.write(tx.undo[i].key, tx.undo[i].was)
	}
	clear(tx.undo[mark.writes:])
	clear(tx.events[mark.events:])
	tx.Position, tx.undo, tx.events = mark.position, tx.undo[:mark.writes], tx.events[:mark.events]
}
