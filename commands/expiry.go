package commands

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/values"
	"github.com/park/park/internal/waits"
	"github.com/park/park/locks"
)

// Sweep ends what is due, oldest first, and stops after changing about budget records,
// so that a mass expiry does not hold up other clients. Nothing expires anywhere else.
func (x *Executor) Sweep(tx *keyspace.Tx, budget int) {
	for limit := tx.Writes() + budget; tx.Writes() < limit; {
		deadline, key := tx.NextDeadline()
		if deadline == keyspace.Never || deadline >= tx.Now {
			return
		}
		start := x.beginStep(tx)
		x.expire(tx, key)
		tx.Reschedule(key, deadline, keyspace.Never)
		x.endStep(tx, start)
	}
}

func (x *Executor) expire(tx *keyspace.Tx, key string) {
	switch keyspace.TableOf(key) {
	case keyspace.Sessions:
		s, _ := sessions.Get(tx, sessions.IDOf(key))
		x.endSession(tx, &s, keyspace.LockExpired)
	case keyspace.Waiters:
		if w, _ := waits.At(tx, key); w.GraceEnds != keyspace.Never && w.GraceEnds < tx.Now {
			withdraw(tx, &w)
		} else {
			x.giveUp(tx, &w)
		}
	case keyspace.Onces:
		x.endOnce(tx, key)
	case keyspace.Keys:
		k := values.At(tx, key)
		k.Remove()
	default:
		endHolding(tx, key, keyspace.Expired, keyspace.LockExpired)
	}
}

// endSession removes a session with all that it holds, in one step.
func (x *Executor) endSession(tx *keyspace.Tx, s *sessions.Session, how keyspace.EventType) {
	sessions.Remove(tx, s)
	for key := range sessions.Holdings(tx, s.ID, "") {
		if keyspace.TableOf(key) != keyspace.Waiters {
			endHolding(tx, key, keyspace.SessionEnded, how)
		} else if w, ok := waits.At(tx, key); ok {
			x.giveUp(tx, &w) // its command now fails with NOSESSION
		}
	}
}

// endHolding ends a record that can have both a deadline and a session.
func endHolding(tx *keyspace.Tx, key string, reason keyspace.Reason, how keyspace.EventType) {
	switch keyspace.TableOf(key) {
	case keyspace.Nodes, keyspace.NodeOrder:
		nodes.End(tx, key, reason)
	case keyspace.Claims:
		nodes.EndClaim(tx, key)
	case keyspace.Holders:
		if lock, holder, ok := locks.At(tx, key); ok {
			lock.Release(tx, &holder, how)
		}
	}
}
