package keyspace

import "github.com/park/park/internal/wire"

// Never is the deadline of a record that has none.
const Never int64 = 0

// Reschedule moves the deadline of the record at key. Either time may be Never.
// The record keeps its own deadline; this is the index that finds it. buntdb's TTLs
// would read each member's own clock.
func (tx *Tx) Reschedule(key string, from, to int64) {
	if from == to {
		return
	}
	if from != Never {
		tx.Delete(Deadlines + wire.Ordered(from) + key)
	}
	if to != Never {
		tx.Set(Deadlines+wire.Ordered(to)+key, "")
	}
}

// NextDeadline returns the earliest deadline, or Never, and the key of its record.
// It is due once Now has passed it: Now is rounded down, so ending at it could be early.
func (tx *Tx) NextDeadline() (deadline int64, key string) {
	suffix, _, ok := tx.First(Deadlines, "")
	if !ok {
		return Never, ""
	}
	return wire.ParseOrdered(suffix), suffix[wire.OrderedSize:]
}

// TTL returns the milliseconds left until deadline, or -1 for Never. It is at least 1,
// because a record exists until a log entry ends it.
func (tx *Tx) TTL(deadline int64) int64 {
	if deadline == Never {
		return -1
	}
	return max(deadline-tx.Now, 1)
}
