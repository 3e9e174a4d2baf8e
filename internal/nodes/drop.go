package nodes

import (
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
)

const (
	// maxPromptDrop is the most nodes that a drop deals with in its own step.
	maxPromptDrop = 1000
	// purgeRecords is how many records of a dropped domain go in one step. It leaves room in an entry for expiry.
	purgeRecords = 700
	// purgeRestMillis between those steps leaves most entries, and most of a core, to clients.
	purgeRestMillis = 2
	// nodesReadPerMilli says how long members take to read the remains. A purge meanwhile would slow both.
	nodesReadPerMilli = 1000
	// namesKeptMillis outlasts a ONCE id, whose command may ask for the names again.
	namesKeptMillis = 120_000
)

// Remains are the records of a large domain that has been dropped. No command can reach
// them, since a new domain of that name has another id. The next entries purge them.
type Remains struct {
	ID    int64
	Nodes int64
}

// Drop removes every node, whatever its policy, and gives each a revision. It returns their
// names, oldest first. For a large domain it takes constant time: it returns the remains in
// place of the names, and emits one DomainDropped in place of the nodes' events.
func (d *Domain) Drop(tx *keyspace.Tx, actor sessions.Actor) (names []string, left Remains, err error) {
	if d.Nodes == 0 {
		return nil, left, nil
	}
	if err := d.permit(actor, "drop it"); err != nil && !d.Deletable {
		return nil, left, err
	}
	if d.Nodes <= maxPromptDrop {
		for name := range d.NamesAfter(tx, 0) {
			n, _ := d.Get(tx, name)
			d.remove(tx, &n, keyspace.Dropped)
			names = append(names, name)
		}
		return names, left, nil
	}
	left = Remains{ID: d.id, Nodes: d.Nodes}
	tx.Revision += d.Nodes
	tx.Emit(keyspace.Event{Type: keyspace.DomainDropped, Revision: tx.Revision, Name: d.Name, Token: d.id, Version: d.Nodes})
	d.Nodes = 0
	d.save(tx)
	d.purgeLater(tx, keyspace.Nodes, left.Nodes/nodesReadPerMilli)
	return nil, left, nil
}

// RemainsOf returns what a DomainDropped event has left.
func RemainsOf(e *keyspace.Event) Remains { return Remains{ID: e.Token, Nodes: e.Version} }

func (r Remains) domain() *Domain { return &Domain{id: r.ID, Nodes: r.Nodes} }

// Names yields the names of the nodes, oldest first. After two minutes, some or all are missing.
func (r Remains) Names(tx *keyspace.Tx) iter.Seq[string] { return r.domain().NamesAfter(tx, 0) }

// Versions yields the names and versions of dropped nodes, oldest first.
type Versions = iter.Seq2[string, int64]

// CopyVersions needs the state that the drop's entry left. The copy is in small blocks with
// no pointers, which cost the garbage collector, and so other clients, the least.
func (r Remains) CopyVersions(tx *keyspace.Tx) Versions {
	const blockBytes = 64 << 10
	d, blocks := r.domain(), []wire.Buf{nil}
	for name := range r.Names(tx) {
		if len(blocks[len(blocks)-1]) >= blockBytes {
			blocks = append(blocks, make(wire.Buf, 0, blockBytes+blockBytes/16))
		}
		n, _ := d.Get(tx, name)
		blocks[len(blocks)-1] = blocks[len(blocks)-1].Text(name).Int(n.Version)
	}
	return func(yield func(string, int64) bool) {
		for _, block := range blocks {
			for fields := wire.Read(wire.Freeze(block)); fields.More(); {
				if !yield(fields.Text(), fields.Int()) {
					return
				}
			}
		}
	}
}

// Dropped reports whether the node or claim at key is only waiting to be purged.
func Dropped(tx *keyspace.Tx, key string) bool {
	d, _ := domainOf(tx, key)
	return d.Nodes == 0
}

// purgeLater gives the prefix of a table a deadline. That is behind all that is due now, so it makes no expiry late.
func (d *Domain) purgeLater(tx *keyspace.Tx, table keyspace.Table, delay int64) {
	tx.Reschedule(d.prefix(table), keyspace.Never, max(tx.Now+delay, keyspace.Never+1))
}

// purge deletes some of the remains under a prefix that purgeLater gave.
func purge(tx *keyspace.Tx, prefix string) {
	table, d := keyspace.TableOf(prefix), Domain{id: wire.ParseOrdered(prefix[1:])}
	limit := tx.Writes() + purgeRecords
	for suffix, record := range tx.Scan(prefix, "") {
		if tx.Writes() >= limit {
			d.purgeLater(tx, table, purgeRestMillis)
			return
		}
		if tx.Delete(prefix + suffix); table == keyspace.Nodes {
			n := decodeNode("", suffix, record)
			n.detach(tx, prefix+suffix)
			if _, claimed := tx.Get(d.keyAt(keyspace.Claims, n.Created)); claimed {
				d.forgetClaim(tx, n.Created)
			}
		}
	}
	if table == keyspace.Nodes {
		d.purgeLater(tx, keyspace.NodeOrder, namesKeptMillis)
	}
}
