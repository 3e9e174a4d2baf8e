// Package locks stores who holds each lock, semaphore and election, and gives out
// their fencing tokens. An election is an exclusive lock whose holder has a value.
package locks

import (
	"fmt"
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
)

// A Mode says how many may hold a lock at once. A positive Mode is a semaphore's permits.
type Mode int64

// The modes that are not semaphores.
const (
	Exclusive Mode = 0
	Shared    Mode = -1
)

func (m Mode) String() string {
	switch m {
	case Exclusive:
		return "exclusive"
	case Shared:
		return "shared"
	default:
		return fmt.Sprintf("PERMITS %d", int64(m))
	}
}

// CheckMix refuses a request in mode m for a lock that is in use in another. Exclusive
// and shared requests do mix: they are the writers and readers of one lock.
func (m Mode) CheckMix(name string, inUse Mode) error {
	if m != inUse && (m > 0 || inUse > 0) {
		return fmt.Errorf("lock %s is in use as %s, so it cannot be taken as %s", name, inUse, m)
	}
	return nil
}

// A Lock is stored only while it has holders.
type Lock struct {
	DB      uint8
	Name    string
	Mode    Mode
	Holders int64
}

func database(db uint8) string { return string([]byte{db}) }

// Get returns the lock, held or not.
func Get(tx *keyspace.Tx, db uint8, name string) Lock {
	l := Lock{DB: db, Name: name}
	if tx.Empty(keyspace.Locks) {
		return l
	}
	if record, ok := tx.Get(l.key()); ok {
		r := wire.Read(record)
		l.Mode, l.Holders = Mode(r.Int()), r.Int()
	}
	return l
}

// Names yields in order the held locks whose names start with prefix, from prefix+from on.
func Names(tx *keyspace.Tx, db uint8, prefix, from string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for suffix := range tx.Scan(keyspace.Locks+database(db)+prefix, from) {
			if !yield(prefix + suffix) {
				return
			}
		}
	}
}

func (l *Lock) key() string { return keyspace.Locks + database(l.DB) + l.Name }

func (l *Lock) save(tx *keyspace.Tx) {
	if l.Holders == 0 {
		tx.Delete(l.key())
	} else {
		tx.Put(l.key(), tx.Record().Int(int64(l.Mode)).Int(l.Holders))
	}
}

// HasRoom reports whether one more could hold the lock in mode.
func (l *Lock) HasRoom(mode Mode) bool {
	return l.Holders == 0 || (mode == l.Mode && (mode == Shared || l.Holders < int64(mode)))
}

// Grant makes h a holder and gives it its token. The caller has checked HasRoom.
func (l *Lock) Grant(tx *keyspace.Tx, mode Mode, h *Holder) {
	h.Token, h.Since = tx.NextRevision(), tx.Now
	key := l.holderKey(h.Token)
	h.save(tx, key)
	tx.Reschedule(key, keyspace.Never, h.Deadline)
	sessions.Move(tx, key, sessions.None, h.Session)
	if l.Mode = mode; l.indexes(h) {
		tx.Put(l.ownerKey(h.Session, h.Owner), tx.Record().Int(h.Token))
	}
	l.Holders++
	l.save(tx)
	l.emit(tx, keyspace.LockAcquired, h)
}

// Release removes a holder. how is LockReleased, LockExpired or LockBroken.
func (l *Lock) Release(tx *keyspace.Tx, h *Holder, how keyspace.EventType) {
	key := l.holderKey(h.Token)
	tx.Delete(key)
	tx.Reschedule(key, h.Deadline, keyspace.Never)
	sessions.Move(tx, key, h.Session, sessions.None)
	if l.indexes(h) {
		tx.Delete(l.ownerKey(h.Session, h.Owner))
	}
	l.Holders--
	l.save(tx)
	tx.NextRevision()
	l.emit(tx, how, h)
}

// Extend makes a holder's lease end ttl from now.
func (l *Lock) Extend(tx *keyspace.Tx, h *Holder, ttl int64) {
	key := l.holderKey(h.Token)
	tx.Reschedule(key, h.Deadline, tx.Now+ttl)
	h.Deadline = tx.Now + ttl
	h.save(tx, key)
}

// Proclaim changes a leader's value within its term.
func (l *Lock) Proclaim(tx *keyspace.Tx, h *Holder, value string) {
	h.Value = value
	h.save(tx, l.holderKey(h.Token))
	tx.NextRevision()
	l.emit(tx, keyspace.LockProclaimed, h)
}

func (l *Lock) emit(tx *keyspace.Tx, how keyspace.EventType, h *Holder) {
	tx.Emit(keyspace.Event{
		Type: how, Revision: tx.Revision, DB: l.DB, Name: l.Name, Token: h.Token, Owner: h.Owner, Value: h.Value,
	})
}
