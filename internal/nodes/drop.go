package nodes

import (
	"cmp"
	"slices"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
)

// purgeRecords is how many records of a dropped domain go in one step. It leaves room in an entry for expiry.
const purgeRecords = 700

// A remnant is what a deleted event needs of a node.
type remnant struct {
	name             string
	created, version int64
}

// Drop removes every node, whatever its policy, and returns their names, oldest first.
// Deleting records is most of the work, so a large domain's go over the next entries.
// Nothing can reach them meanwhile: a new domain of that name has another id.
func (d *Domain) Drop(tx *keyspace.Tx, actor sessions.Actor) ([]string, error) {
	if d.Nodes == 0 {
		return nil, nil
	}
	if err := d.permit(actor, "drop it"); err != nil && !d.Deletable {
		return nil, err
	}
	remnants := d.detach(tx)
	slices.SortFunc(remnants, func(a, b remnant) int { return cmp.Compare(a.created, b.created) })
	names := make([]string, len(remnants))
	tx.ExpectEvents(len(remnants))
	for i, r := range remnants {
		names[i] = r.name
		d.removed(tx, r.name, r.version, keyspace.Dropped)
	}
	d.save(tx)
	d.purge(tx)
	return names, nil
}

// detach takes the domain's nodes and claims out of their sessions and off the clock.
func (d *Domain) detach(tx *keyspace.Tx) []remnant {
	remnants := make([]remnant, 0, d.Nodes)
	for name, record := range tx.Scan(d.prefix(keyspace.Nodes), "") {
		n := decodeNode(d.Name, name, record)
		remnants = append(remnants, remnant{name, n.Created, n.Version})
		if n.Deadline != keyspace.Never || n.Session != sessions.None {
			n.detach(tx, d.nodeKey(name))
		}
	}
	for suffix := range tx.Scan(d.prefix(keyspace.Claims), "") {
		created := wire.ParseOrdered(suffix)
		d.moveClaim(tx, created, d.claimAt(tx, created), claim{})
	}
	return remnants
}

// purge deletes some records of a dropped domain. If more are left, it gives the prefix of
// its nodes a deadline. That is behind all that is due now, so it makes no expiry late.
func (d *Domain) purge(tx *keyspace.Tx) {
	deleted := 0
	for _, table := range [...]keyspace.Table{keyspace.Nodes, keyspace.NodeOrder, keyspace.Claims, keyspace.Offers} {
		prefix := d.prefix(table)
		for suffix := range tx.Scan(prefix, "") {
			if deleted++; deleted > purgeRecords {
				tx.Reschedule(d.prefix(keyspace.Nodes), keyspace.Never, max(tx.Now, keyspace.Never+1))
				return
			}
			tx.Delete(prefix + suffix)
		}
	}
}
