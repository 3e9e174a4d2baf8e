package commands

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/values"
	"github.com/park/park/internal/waits"
)

// StartOver fits a state from a backup, or from a minority, to begin a new cluster. The
// old one went on in ways that this state never saw, so nothing that was held is held
// any longer, and every token from here on is above the revision floor.
func (x *Executor) StartOver(store *keyspace.Store, floor int64) {
	store.Update(func(tx *keyspace.Tx) { tx.Revision = max(tx.Revision, floor) })
	// Waiters go first, so that nothing freed below is granted to one.
	updateEach(store, keyspace.Waiters, func(tx *keyspace.Tx, key string) {
		w, _ := waits.At(tx, key)
		withdraw(tx, &w)
	})
	updateEach(store, keyspace.Onces, func(tx *keyspace.Tx, key string) {
		if waits.OnceAt(tx, key).GiveBack != nil { // a resend must not be told that it holds something
			x.endOnce(tx, key)
		}
	})
	updateEach(store, keyspace.Sessions, func(tx *keyspace.Tx, key string) {
		s, _ := sessions.Get(tx, sessions.IDOf(key))
		x.endSession(tx, &s, keyspace.LockBroken)
	})
	updateEach(store, keyspace.Holders, func(tx *keyspace.Tx, key string) {
		endHolding(tx, key, keyspace.Expired, keyspace.LockBroken)
	})
	// A plain key may be a lock too, and nothing says which are. Its old token may have been overtaken.
	updateEach(store, keyspace.Keys, func(tx *keyspace.Tx, key string) {
		k := values.At(tx, key)
		k.Token = tx.NextRevision()
		k.Save()
	})
	updateEach(store, keyspace.Origins, func(tx *keyspace.Tx, key string) { tx.Delete(key) })
}

// updateEach visits a table in many updates, because each keeps the old records for undo.
func updateEach(store *keyspace.Store, table keyspace.Table, visit func(tx *keyspace.Tx, key string)) {
	for from, more := "", true; more; {
		store.Update(func(tx *keyspace.Tx) {
			var suffix string
			if suffix, _, more = tx.First(table, from); more {
				visit(tx, table+suffix)
				from = keyspace.After(suffix)
			}
		})
	}
}
