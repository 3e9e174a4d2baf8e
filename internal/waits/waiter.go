// Package waits stores commands that have not finished with their clients: those waiting
// in queues, and the replies of those sent with ONCE. Queues are replicated, so their
// order survives a failover; the parked connections are not.
package waits

import (
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// A Caller is what a command needs to know of the connection that sent it.
type Caller struct {
	User     string
	Address  string
	DB       uint8
	Protocol resp.Protocol
}

// Encode appends the caller.
func (c *Caller) Encode(b wire.Buf) wire.Buf {
	return b.Text(c.User).Text(c.Address).Byte(c.DB).Byte(byte(c.Protocol))
}

// DecodeCaller reads what Encode wrote.
func DecodeCaller(r *wire.Reader) Caller {
	return Caller{User: r.Text(), Address: r.Text(), DB: r.Byte(), Protocol: resp.Protocol(r.Byte())}
}

// A Waiter is a command that runs again whenever it is first in a queue that has moved.
type Waiter struct {
	ID      int64 // a revision, so ids give the order of arrival
	Caller  Caller
	Words   []string
	Queues  []string
	Session int64
	Once    string
	Since   int64
	Timeout int64 // when it gives up

	// Exactly one of these is set: it has a connection, or until then to get a new one.
	Ticket    Ticket
	GraceEnds int64
}

func (w *Waiter) key() string { return keyspace.Waiters + wire.Ordered(w.ID) }

func (w *Waiter) deadline() int64 { return earliest(w.Timeout, w.GraceEnds) }

func earliest(a, b int64) int64 {
	if a == keyspace.Never || b == keyspace.Never {
		return max(a, b)
	}
	return min(a, b)
}

func queuePrefix(queue string) string { return keyspace.Queues + wire.Delimited(queue) }

// Get returns a waiter by its id.
func Get(tx *keyspace.Tx, id int64) (Waiter, bool) {
	record, ok := tx.Get(keyspace.Waiters + wire.Ordered(id))
	if !ok {
		return Waiter{}, false
	}
	r := wire.Read(record)
	return Waiter{
		ID: id, Caller: DecodeCaller(&r), Words: r.Texts(make([]string, 0, 8)), Queues: r.Texts(nil), Session: r.Int(),
		Once: r.Text(), Since: r.Int(), Timeout: r.Int(), Ticket: decodeTicket(&r), GraceEnds: r.Int(),
	}, true
}

// At returns the waiter stored at key.
func At(tx *keyspace.Tx, key string) (Waiter, bool) { return Get(tx, wire.ParseOrdered(key[1:])) }

// Add puts the waiter at the back of its queues, or back in its place if it has an ID.
func (w *Waiter) Add(tx *keyspace.Tx) {
	if w.ID == 0 {
		w.ID, w.Since = tx.NextRevision(), tx.Now
	}
	key, id := w.key(), wire.Ordered(w.ID)
	record := w.Caller.Encode(tx.Record()).Texts(w.Words).Texts(w.Queues).Int(w.Session).
		Text(w.Once).Int(w.Since).Int(w.Timeout)
	tx.Put(key, w.Ticket.encode(record).Int(w.GraceEnds))
	for _, queue := range w.Queues {
		tx.Set(queuePrefix(queue)+id, "")
	}
	if w.Ticket != (Ticket{}) {
		tx.Set(w.Ticket.key(), id)
	}
	tx.Reschedule(key, keyspace.Never, w.deadline())
	sessions.Move(tx, key, sessions.None, w.Session)
}

// Remove undoes Add.
func (w *Waiter) Remove(tx *keyspace.Tx) {
	key := w.key()
	tx.Delete(key)
	for _, queue := range w.Queues {
		tx.Delete(queuePrefix(queue) + wire.Ordered(w.ID))
	}
	tx.Delete(w.Ticket.key())
	tx.Reschedule(key, w.deadline(), keyspace.Never)
	sessions.Move(tx, key, w.Session, sessions.None)
}

// Head returns the id of the first waiter in a queue.
func Head(tx *keyspace.Tx, queue string) (id int64, ok bool) {
	if tx.Empty(keyspace.Queues) {
		return 0, false
	}
	suffix, _, ok := tx.First(queuePrefix(queue), "")
	if !ok {
		return 0, false
	}
	return wire.ParseOrdered(suffix), true
}

// In yields the waiters of a queue, first to last.
func In(tx *keyspace.Tx, queue string) iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		for id := range tx.Scan(queuePrefix(queue), "") {
			if w, ok := Get(tx, wire.ParseOrdered(id)); ok && !yield(w) {
				return
			}
		}
	}
}
