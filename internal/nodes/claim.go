package nodes

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
)

// A claim exists for each node up to its domain's offered mark. With a session the
// node is being worked on; with only a deadline it is delayed; with neither it is in
// the Offers table. So finding the oldest unclaimed node never walks past claimed ones.
type claim struct {
	attempts int64
	session  int64
	deadline int64
}

func (d *Domain) claimOn(tx *keyspace.Tx, n *Node) (claim, bool) {
	if n.Created > d.offered {
		return claim{}, false
	}
	return d.claimAt(tx, n.Created), true
}

func (d *Domain) claimAt(tx *keyspace.Tx, created int64) claim {
	record, _ := tx.Get(d.keyAt(keyspace.Claims, created))
	r := wire.Read(record)
	return claim{attempts: r.Int(), session: r.Int(), deadline: r.Int()}
}

func (d *Domain) moveClaim(tx *keyspace.Tx, created int64, from, to claim) {
	key := d.keyAt(keyspace.Claims, created)
	tx.Reschedule(key, from.deadline, to.deadline)
	sessions.Move(tx, key, from.session, to.session)
	tx.Put(key, tx.Record().Int(to.attempts).Int(to.session).Int(to.deadline))
}

func (d *Domain) forgetClaim(tx *keyspace.Tx, created int64) {
	d.moveClaim(tx, created, d.claimAt(tx, created), claim{})
	tx.Delete(d.keyAt(keyspace.Claims, created))
	tx.Delete(d.keyAt(keyspace.Offers, created))
}

func (d *Domain) nodeCreatedAt(tx *keyspace.Tx, created int64) Node {
	n, _ := d.firstAfter(tx, created-1)
	return n
}

// Claim gives the oldest unclaimed node to a session, for ttl if that is not 0.
// attempts counts this claim too.
func (d *Domain) Claim(tx *keyspace.Tx, session, ttl int64) (n Node, attempts int64, ok bool) {
	created, _, ok := tx.First(d.prefix(keyspace.Offers), "")
	if ok {
		tx.Delete(d.prefix(keyspace.Offers) + created)
		n = d.nodeCreatedAt(tx, wire.ParseOrdered(created))
	} else {
		if n, ok = d.firstAfter(tx, d.offered); !ok {
			return Node{}, 0, false
		}
		d.offered = n.Created
		d.save(tx)
	}
	from := d.claimAt(tx, n.Created)
	to := claim{attempts: from.attempts + 1, session: session}
	if ttl > 0 {
		to.deadline = tx.Now + ttl
	}
	d.moveClaim(tx, n.Created, from, to)
	return n, to.attempts, true
}

// Unclaim offers a node again after delay. It reports whether the actor had claimed it.
func (d *Domain) Unclaim(tx *keyspace.Tx, actor sessions.Actor, name string, delay int64) bool {
	n, ok := d.Get(tx, name)
	if !ok {
		return false
	}
	c, _ := d.claimOn(tx, &n)
	if c.session == sessions.None || (c.session != actor.Session && !actor.Force) {
		return false
	}
	if delay > 0 {
		d.moveClaim(tx, n.Created, c, claim{attempts: c.attempts, deadline: tx.Now + delay})
	} else {
		d.offer(tx, n.Created)
	}
	return true
}

func (d *Domain) offer(tx *keyspace.Tx, created int64) {
	c := d.claimAt(tx, created)
	d.moveClaim(tx, created, c, claim{attempts: c.attempts})
	tx.Set(d.keyAt(keyspace.Offers, created), "")
	tx.Emit(keyspace.Event{Type: keyspace.NodeOffered, Name: d.Name})
}

// EndClaim offers again the node of the claim at key, whose TTL, delay or session has ended.
func EndClaim(tx *keyspace.Tx, key string) {
	if _, ok := tx.Get(key); ok && !Dropped(tx, key) {
		d, created := domainOf(tx, key)
		d.offer(tx, wire.ParseOrdered(created))
	}
}

// ClaimedAt returns the node of the claim at key.
func ClaimedAt(tx *keyspace.Tx, key string) Node {
	d, created := domainOf(tx, key)
	return d.nodeCreatedAt(tx, wire.ParseOrdered(created))
}

// Attempts returns how often a node has been claimed.
func (d *Domain) Attempts(tx *keyspace.Tx, n *Node) int64 {
	c, _ := d.claimOn(tx, n)
	return c.attempts
}
