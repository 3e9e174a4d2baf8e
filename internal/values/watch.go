package values

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A watched name has one record, shared by all who watch it, which its next change deletes.
// So a key that comes and goes is noticed, and names that no one watches cost nothing. A record
// that goes for another reason only makes a transaction try again, so no connection need clean up.
const (
	watchMillis   = 10 * 60 * 1000
	maxWatchBytes = 64 << 20
)

func watchKey(db uint8, name string) string { return keyspace.Watches + string([]byte{db}) + name }

func watchAt(tx *keyspace.Tx, at string) (since, deadline int64, ok bool) {
	record, ok := tx.Get(at)
	r := wire.Read(record)
	return r.Int(), r.Int(), ok
}

// Watch makes sure that Unchanged can answer for this name, from the revision that Watch leaves.
func Watch(tx *keyspace.Tx, db uint8, name string) {
	at := watchKey(db, name)
	since, deadline, watched := watchAt(tx, at)
	if !watched {
		since = tx.NextRevision()
	}
	for tx.Usage(keyspace.Watches).Bytes > maxWatchBytes && !watched {
		victim, _, ok := tx.First(keyspace.Watches, at[len(keyspace.Watches):])
		if !ok {
			victim, _, _ = tx.First(keyspace.Watches, "")
		}
		EndWatch(tx, keyspace.Watches+victim)
	}
	tx.Put(at, tx.Record().Int(since).Int(tx.Now+watchMillis))
	tx.Reschedule(at, deadline, tx.Now+watchMillis)
}

// Unchanged reports whether a name is certainly as it was when Watch left this revision.
func Unchanged(tx *keyspace.Tx, db uint8, name string, revision int64) bool {
	since, _, watched := watchAt(tx, watchKey(db, name))
	return watched && since <= revision
}

// Touch tells those who watch a name that it has changed.
func Touch(tx *keyspace.Tx, db uint8, name string) { EndWatch(tx, watchKey(db, name)) }

// EndWatch removes the watch whose record is at.
func EndWatch(tx *keyspace.Tx, at string) {
	if _, deadline, watched := watchAt(tx, at); watched {
		tx.Delete(at)
		tx.Reschedule(at, deadline, keyspace.Never)
	}
}
