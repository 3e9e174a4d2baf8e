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
	// namesKeptMillis is far longer than a member takes to begin a reply with the names.
	namesKeptMillis = 5000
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
// The remains keep the names for as long as there is a record at the key keeper.
func (d *Domain) Drop(tx *keyspace.Tx, actor sessions.Actor, keeper string) (names []string, left Remains, err error) {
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
	purgeLater(tx, d.prefix(keyspace.Nodes), left.Nodes/nodesReadPerMilli)
	purgeLater(tx, d.prefix(keyspace.NodeOrder)+keeper, namesKeptMillis)
	return nil, left, nil
}

// RemainsOf returns what a DomainDropped event has left.
func RemainsOf(e *keyspace.Event) Remains { return Remains{ID: e.Token, Nodes: e.Version} }

func (r Remains) domain() *Domain { return &Domain{id: r.ID, Nodes: r.Nodes} }

// Names yields the names of the nodes, oldest first. Once their purge has begun, some or all are missing.
func (r Remains) Names(tx *keyspace.Tx) iter.Seq[string] { return r.domain().NamesAfter(tx, 0) }

// Versions are the names and versions of dropped nodes, in small blocks with no pointers,
// which cost the garbage collector, and so other clients, the least.
type Versions []wire.Buf

// CopyVersions needs the state that the drop's entry left.
func (r Remains) CopyVersions(tx *keyspace.Tx) Versions {
	const blockBytes = 64 << 10
	d, blocks := r.domain(), Versions{nil}
	for name := range r.Names(tx) {
		if len(blocks[len(blocks)-1]) >= blockBytes {
			blocks = append(blocks, make(wire.Buf, 0, blockBytes+blockBytes/16))
		}
		n, _ := d.Get(tx, name)
		blocks[len(blocks)-1] = blocks[len(blocks)-1].Text(name).Int(n.Version)
	}
	return blocks
}

// All yields them, oldest first.
func (v Versions) All(yield func(name string, version int64) bool) {
	for _, block := range v {
		for fields := wire.Read(wire.Freeze(block)); fields.More(); {
			if !yield(fields.Text(), fields.Int()) {
				return
			}
		}
	}
}

// Bytes returns the memory that they take.
func (v Versions) Bytes() (size int) {
	for _, block := range v {
		size += cap(block)
	}
	return size
}

// Dropped reports whether the node or claim at key is only waiting to be purged.
func Dropped(tx *keyspace.Tx, key string) bool {
	d, _ := domainOf(tx, key)
	return d.Nodes == 0
}

// purgeLater's deadline is behind all that is due now, so it makes no expiry late.
func purgeLater(tx *keyspace.Tx, key string, delay int64) {
	tx.Reschedule(key, keyspace.Never, tx.Now+delay)
}

// purge deletes some remains. key is the prefix of their records in one table, and any keeper.
func purge(tx *keyspace.Tx, key string) {
	prefix, keeper := key[:1+wire.OrderedSize], key[1+wire.OrderedSize:]
	if keeper != "" {
		if _, kept := tx.Get(keeper); !kept {
			key = prefix
		}
		purgeLater(tx, key, namesKeptMillis)
		return
	}
	d, limit := Domain{id: wire.ParseOrdered(prefix[1:])}, tx.Writes()+purgeRecords
	for suffix, record := range tx.Scan(prefix, "") {
		if tx.Writes() >= limit {
			purgeLater(tx, prefix, purgeRestMillis)
			return
		}
		if tx.Delete(prefix + suffix); keyspace.TableOf(prefix) == keyspace.Nodes {
			n := decodeNode("", suffix, record)
			n.detach(tx, prefix+suffix)
			if _, claimed := tx.Get(d.keyAt(keyspace.Claims, n.Created)); claimed {
				d.forgetClaim(tx, n.Created)
			}
		}
	}
}
