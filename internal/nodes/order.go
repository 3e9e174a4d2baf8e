package nodes

import (
	"iter"
	"math"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A domain's order of creation is kept in blocks of (created, name), since a record for each
// node would add a quarter to a small node's memory. A block's key is a revision that none of
// its nodes is beyond, and that all of the next block's are.
const (
	orderBlockBytes = 256
	openBlock       = math.MaxInt64
)

func (d *Domain) appendToOrder(tx *keyspace.Tx, n *Node) {
	key := d.keyAt(keyspace.NodeOrder, openBlock)
	block, _ := tx.Get(key)
	longer := tx.Record().Rest(block).Int(n.Created).Text(n.Name)
	if len(longer) >= orderBlockBytes {
		tx.Delete(key)
		key = d.keyAt(keyspace.NodeOrder, n.Created)
	}
	tx.Put(key, longer)
}

func (d *Domain) removeFromOrder(tx *keyspace.Tx, n *Node) {
	prefix := d.prefix(keyspace.NodeOrder)
	bound, block, _ := tx.First(prefix, wire.Ordered(n.Created))
	rest := tx.Record()
	for r := wire.Read(block); r.More(); {
		if created, name := r.Int(), r.Text(); created != n.Created {
			rest = rest.Int(created).Text(name)
		}
	}
	if len(rest) == 0 {
		tx.Delete(prefix + bound)
	} else {
		tx.Put(prefix+bound, rest)
	}
}

// NamesAfter yields the names of the nodes created after a revision, oldest first.
func (d *Domain) NamesAfter(tx *keyspace.Tx, after int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, block := range tx.Scan(d.prefix(keyspace.NodeOrder), keyspace.After(wire.Ordered(after))) {
			for r := wire.Read(block); r.More(); {
				if created, name := r.Int(), r.Text(); created > after && !yield(name) {
					return
				}
			}
		}
	}
}

// firstAfter returns the oldest node created after a revision.
func (d *Domain) firstAfter(tx *keyspace.Tx, after int64) (Node, bool) {
	for name := range d.NamesAfter(tx, after) {
		return d.Get(tx, name)
	}
	return Node{}, false
}
