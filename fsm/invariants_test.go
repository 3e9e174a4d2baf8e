package fsm

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/values"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/locks"
)

type lockName struct {
	db   uint8
	name string
}

// An observer knows only what the events have told it, and holds the state to that.
type observer struct {
	t        require.TestingT
	revision int64
	nodes    map[string]string             // by path
	holders  map[lockName]map[int64]string // each token's owner
}

func newObserver(t require.TestingT) *observer {
	return &observer{t: t, nodes: map[string]string{}, holders: map[lockName]map[int64]string{}}
}

func describeNode(version, revision int64, value string) string {
	return fmt.Sprintf("v%d @%d %s", version, revision, value)
}

func (o *observer) see(seen *outcome) {
	for _, reply := range slices.Concat(seen.replies[0], seen.replies[1], seen.completions[0], seen.completions[1]) {
		require.NotContains(o.t, reply, "internal error")
		require.NotContains(o.t, reply, "no outcome")
	}
	for _, e := range seen.events {
		if !e.Type.OfNode() && !e.Type.OfLock() {
			continue
		}
		require.True(o.t, e.Revision > o.revision && e.Revision > e.Step, "%+v follows revision %d", e, o.revision)
		if o.revision = e.Revision; e.Type.OfLock() {
			o.seeLock(e)
			continue
		}
		path := e.Name + "/" + e.Node
		require.Equal(o.t, e.Type == keyspace.NodeCreated, o.nodes[path] == "", "%+v", e)
		if o.nodes[path] = describeNode(e.Version, e.Revision, e.Value); e.Type == keyspace.NodeDeleted {
			delete(o.nodes, path)
		}
	}
}

func (o *observer) seeLock(e keyspace.Event) {
	name := lockName{e.DB, e.Name}
	if o.holders[name] == nil {
		o.holders[name] = map[int64]string{}
	}
	holders := o.holders[name]
	if e.Type != keyspace.LockAcquired {
		require.Contains(o.t, holders, e.Token)
		if e.Type != keyspace.LockProclaimed {
			delete(holders, e.Token)
		}
		return
	}
	require.Equal(o.t, e.Revision, e.Token, "a token is its grant's revision, and so rises")
	for _, other := range holders {
		shares := other == e.Owner && (other == "reader" || (other == "two" && len(holders) < 2))
		require.True(o.t, shares, "%+v joins %v", e, holders)
	}
	holders[e.Token] = e.Owner
}

func (o *observer) check(tx *keyspace.Tx) {
	deadline, key := tx.NextDeadline()
	require.True(o.t, deadline == keyspace.Never || deadline >= tx.Now, "%q is overdue", key)
	o.checkNodes(tx)
	o.checkLocks(tx)
	o.checkWaiters(tx)
	for _, index := range []keyspace.Table{keyspace.Deadlines, keyspace.Holdings} {
		for suffix := range tx.Scan(index, "") {
			_, exists := tx.Get(suffix[wire.OrderedSize:])
			require.True(o.t, exists, "%q points at nothing", index+suffix)
		}
	}
}

func (o *observer) checkLease(tx *keyspace.Tx, session, deadline int64) {
	_, live := sessions.Get(tx, session)
	require.True(o.t, live || session == sessions.None, "something outlived session %d", session)
	require.True(o.t, deadline == keyspace.Never || deadline >= tx.Now, "something outlived its deadline")
}

func (o *observer) checkNodes(tx *keyspace.Tx) {
	stored := map[string]string{}
	for d := range nodes.Domains(tx, "", "") {
		names := slices.Collect(d.NamesAfter(tx, 0))
		require.Len(o.t, names, int(d.Nodes))
		for _, name := range names {
			n, _ := d.Get(tx, name)
			stored[d.Name+"/"+name] = describeNode(n.Version, n.Revision, n.Value)
			o.checkLease(tx, n.Session, n.Deadline)
		}
	}
	require.Equal(o.t, o.nodes, stored)
}

func (o *observer) checkLocks(tx *keyspace.Tx) {
	for name, holders := range o.holders {
		l, stored := locks.Get(tx, name.db, name.name), map[int64]string{}
		for h := range l.AllHolders(tx) {
			stored[h.Token] = h.Owner
			o.checkLease(tx, h.Session, h.Deadline)
		}
		require.True(o.t, maps.Equal(holders, stored) && int(l.Holders) == len(stored), "%+v has %v, not %v", l, stored, holders)
		require.False(o.t, l.Holders > 0 && values.Exists(tx, name.db, name.name), "%v is both a lock and a key", name)
	}
}

// checkWaiters looks for a lost wake-up: someone waiting for what is there to be had.
func (o *observer) checkWaiters(tx *keyspace.Tx) {
	for id := range tx.Scan(keyspace.Waiters, "") {
		w, _ := waits.Get(tx, wire.ParseOrdered(id))
		o.checkLease(tx, w.Session, w.Timeout)
		db, name := w.Caller.DB, w.Words[1]
		var available bool
		switch w.Words[0] {
		case "PARK.LOCK", "PARK.CAMPAIGN":
			available = locks.Get(tx, db, name).Holders == 0 && !values.Exists(tx, db, name)
		case "PARK.CLAIM":
			available = unclaimedIn(tx, nodes.GetDomain(tx, name))
		default:
			available = values.Get(tx, db, name).Kind == values.List
		}
		require.False(o.t, available, "%q is still waiting", w.Words)
	}
}

func unclaimedIn(tx *keyspace.Tx, d nodes.Domain) bool {
	for name := range d.NamesAfter(tx, 0) {
		n, _ := d.Get(tx, name)
		if d.Attempts(tx, &n) == 0 {
			return true
		}
	}
	for key := range tx.Scan(keyspace.Offers, "") {
		if nodes.ClaimedAt(tx, keyspace.Claims+key).Domain == d.Name {
			return true
		}
	}
	return false
}
