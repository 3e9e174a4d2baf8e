package locks

import (
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
)

// A Holder has a Deadline, a Session or both, and ends with the first of them.
type Holder struct {
	Token    int64 // the revision of its grant, so tokens only rise
	Since    int64 // on the cluster clock
	Deadline int64
	Session  int64
	Owner    string
	User     string
	Address  string
	Elected  bool
	Value    string // if Elected
}

func (h *Holder) save(tx *keyspace.Tx, key string) {
	tx.Put(key, tx.Record().Int(h.Since).Int(h.Deadline).Int(h.Session).
		Text(h.Owner).Text(h.User).Text(h.Address).Bool(h.Elected).Rest(h.Value))
}

func decodeHolder(token int64, record string) Holder {
	r := wire.Read(record)
	return Holder{
		Token: token, Since: r.Int(), Deadline: r.Int(), Session: r.Int(),
		Owner: r.Text(), User: r.Text(), Address: r.Text(), Elected: r.Bool(), Value: r.Rest(),
	}
}

func (l *Lock) holdersPrefix() string {
	return keyspace.Holders + database(l.DB) + wire.Delimited(l.Name)
}

func (l *Lock) holderKey(token int64) string {
	return keyspace.Holders + database(l.DB) + wire.Delimited(l.Name) + wire.Ordered(token)
}

// Holder returns the holder with this token, if it holds the lock now.
func (l *Lock) Holder(tx *keyspace.Tx, token int64) (Holder, bool) {
	record, ok := tx.Get(l.holderKey(token))
	if !ok {
		return Holder{}, false
	}
	return decodeHolder(token, record), true
}

// AllHolders yields the holders, oldest first.
func (l *Lock) AllHolders(tx *keyspace.Tx) iter.Seq[Holder] {
	return func(yield func(Holder) bool) {
		for token, record := range tx.Scan(l.holdersPrefix(), "") {
			if !yield(decodeHolder(wire.ParseOrdered(token), record)) {
				return
			}
		}
	}
}

// HeldBy returns the token under which a session holds the lock as owner. An empty
// owner matches any.
func (l *Lock) HeldBy(tx *keyspace.Tx, session int64, owner string) (token int64, ok bool) {
	if l.Holders == 0 || session == sessions.None {
		return 0, false
	}
	if owner != "" && l.Mode != Exclusive {
		record, ok := tx.Get(l.ownerKey(session, owner))
		r := wire.Read(record)
		return r.Int(), ok
	}
	for key := range sessions.Holdings(tx, session, l.holdersPrefix()) {
		if _, h, _ := At(tx, key); owner == "" || owner == h.Owner {
			return h.Token, true
		}
	}
	return 0, false
}

// indexes reports whether h is in the Owners table, which finds one among a session's many holds of a lock.
func (l *Lock) indexes(h *Holder) bool {
	return l.Mode != Exclusive && h.Session != sessions.None && h.Owner != ""
}

func (l *Lock) ownerKey(session int64, owner string) string {
	return keyspace.Owners + database(l.DB) + wire.Delimited(l.Name) + wire.Ordered(session) + owner
}

// At returns the holder stored at key, and its lock.
func At(tx *keyspace.Tx, key string) (Lock, Holder, bool) {
	r := wire.Read(key[len(keyspace.Holders):])
	l := Get(tx, r.Byte(), r.Text())
	h, ok := l.Holder(tx, wire.ParseOrdered(r.Rest()))
	return l, h, ok
}

// Oldest returns the holder that was granted first, or the zero Holder.
func (l *Lock) Oldest(tx *keyspace.Tx) Holder {
	for h := range l.AllHolders(tx) {
		return h
	}
	return Holder{}
}
