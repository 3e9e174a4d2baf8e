package waits

import (
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// An Origin is one run of one member's process.
type Origin struct {
	Member string
	Boot   int64 // counts the member's starts
}

// A Ticket names the connection that is waiting for a reply. The zero Ticket names none.
type Ticket struct {
	Origin
	Number int64
}

func (o Origin) prefix() string {
	return keyspace.Tickets + wire.Delimited(o.Member) + wire.Ordered(o.Boot)
}

func (t Ticket) key() string { return t.prefix() + wire.Ordered(t.Number) }

func (t Ticket) encode(b wire.Buf) wire.Buf { return b.Text(t.Member).Int(t.Boot).Int(t.Number) }

func decodeTicket(r *wire.Reader) Ticket { return Ticket{Origin{r.Text(), r.Int()}, r.Int()} }

// ByTicket returns the waiter whose reply goes to t.
func ByTicket(tx *keyspace.Tx, t Ticket) (Waiter, bool) {
	id, ok := tx.Get(t.key())
	if !ok {
		return Waiter{}, false
	}
	return Get(tx, wire.ParseOrdered(id))
}

// From yields the waiters whose connections are on one origin.
func From(tx *keyspace.Tx, o Origin) iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		for _, id := range tx.Scan(o.prefix(), "") {
			if w, ok := Get(tx, wire.ParseOrdered(id)); ok && !yield(w) {
				return
			}
		}
	}
}

// Origins returns the origins that have waiters, with one lookup for each.
func Origins(tx *keyspace.Tx) []Origin {
	var all []Origin
	for from := ""; ; {
		suffix, _, ok := tx.First(keyspace.Tickets, from)
		if !ok {
			return all
		}
		r := wire.Read(suffix)
		o := Origin{r.Text(), wire.ParseOrdered(r.Rest())}
		all = append(all, o)
		from = wire.Delimited(o.Member) + wire.Ordered(o.Boot+1)
	}
}
