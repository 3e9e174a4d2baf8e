package values

import (
	"github.com/cespare/xxhash/v2"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

func countKey(db uint8) string { return areaPrefix(0, counts) + string([]byte{db}) }

// Count returns how many keys a database has.
func Count(tx *keyspace.Tx, db uint8) int64 {
	record, _ := tx.Get(countKey(db))
	r := wire.Read(record)
	return r.Int()
}

func addToCount(tx *keyspace.Tx, db uint8, change int64) {
	if count := Count(tx, db) + change; count == 0 {
		tx.Delete(countKey(db))
	} else {
		tx.PutOften(countKey(db), tx.Record().Int(count))
	}
}

// removalBuckets bounds what removed keys leave behind to about 2 MB.
const removalBuckets = 1 << 14

// A removal is the last one among the names that share a bucket. It lets WATCH notice a
// key that came and went, with no state for each watcher.
type removal struct {
	name     uint64 // a hash
	revision int64
	// others is the revision of the last removal of any other name. Kept apart, it
	// stops one busy lock from failing every transaction that watches a neighbour.
	others int64
}

func lastRemoval(tx *keyspace.Tx, db uint8, name string) (at string, hash uint64, last removal) {
	hash = xxhash.Sum64String(name) + uint64(db)
	at = areaPrefix(0, removals) + slotText(uint32(hash%removalBuckets))
	record, _ := tx.Get(at)
	r := wire.Read(record)
	return at, hash, removal{r.Uint(), r.Int(), r.Int()}
}

func noteRemoval(tx *keyspace.Tx, db uint8, name string) {
	at, hash, last := lastRemoval(tx, db, name)
	if last.name != hash {
		last.others = last.revision
	}
	tx.Put(at, tx.Record().Uint(hash).Int(tx.Revision).Int(last.others))
}

// RemovedSince reports whether a key of this name may have been removed after a revision.
// It errs only towards true, and only if two other names of its bucket were.
func RemovedSince(tx *keyspace.Tx, db uint8, name string, revision int64) bool {
	_, hash, last := lastRemoval(tx, db, name)
	if last.name == hash {
		return last.revision > revision
	}
	return last.others > revision
}
