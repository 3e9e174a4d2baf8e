package waits

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A Once is what became of the command that a user sent with one ONCE id.
type Once struct {
	User, ID    string
	Fingerprint uint64 // of the command; 0 if PARK.CANCEL came before it
	Waiter      int64  // while it waits; the fields below are then unset

	Reply    string // in RESP3
	ForgetAt int64

	// A win that reaches no client is given back: by running GiveBack in DB, at
	// GraceEnds, which is set if the connection at Ticket closed before the reply.
	GiveBack  []string
	DB        uint8
	Ticket    Ticket
	GraceEnds int64

	scheduled int64
}

// OnceKey returns where the record of an id is stored.
func OnceKey(user, id string) string { return keyspace.Onces + wire.Delimited(user) + id }

func (o *Once) key() string { return OnceKey(o.User, o.ID) }

// GetOnce returns the record of an id, or a blank one that can be saved.
func GetOnce(tx *keyspace.Tx, user, id string) (Once, bool) {
	o := Once{User: user, ID: id}
	record, ok := tx.Get(o.key())
	if ok {
		r := wire.Read(record)
		o.Fingerprint, o.Waiter, o.ForgetAt, o.GraceEnds = r.Uint(), r.Int(), r.Int(), r.Int()
		o.Ticket, o.DB, o.GiveBack, o.Reply = decodeTicket(&r), r.Byte(), r.Texts(nil), r.Rest()
		o.scheduled = earliest(o.ForgetAt, o.GraceEnds)
	}
	return o, ok
}

// OnceAt returns the record stored at key.
func OnceAt(tx *keyspace.Tx, key string) Once {
	r := wire.Read(key[len(keyspace.Onces):])
	o, _ := GetOnce(tx, r.Text(), r.Rest())
	return o
}

// Save stores the record.
func (o *Once) Save(tx *keyspace.Tx) {
	key, deadline := o.key(), earliest(o.ForgetAt, o.GraceEnds)
	tx.Reschedule(key, o.scheduled, deadline)
	o.scheduled = deadline
	record := tx.Record().Uint(o.Fingerprint).Int(o.Waiter).Int(o.ForgetAt).Int(o.GraceEnds)
	tx.Put(key, o.Ticket.encode(record).Byte(o.DB).Texts(o.GiveBack).Rest(o.Reply))
}

// Forget deletes the record.
func (o *Once) Forget(tx *keyspace.Tx) {
	key := o.key()
	tx.Reschedule(key, o.scheduled, keyspace.Never)
	tx.Delete(key)
}
