package nodes

import (
	"iter"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// A Domain exists while it has nodes. An absent one has only a Name.
type Domain struct {
	Name      string
	Revision  int64 // of its last change
	Nodes     int64
	Creator   Creator
	Deletable bool

	id      int64 // the revision of its first node; shorter in keys than the name
	offered int64 // every node created up to here has been claimed at least once
}

// GetDomain returns the domain, present or not.
func GetDomain(tx *keyspace.Tx, name string) Domain {
	record, ok := tx.Get(keyspace.Domains + name)
	if !ok {
		return Domain{Name: name}
	}
	return decodeDomain(name, record)
}

func decodeDomain(name, record string) Domain {
	r := wire.Read(record)
	return Domain{
		Name: name, id: r.Int(), Revision: r.Int(), Nodes: r.Int(), offered: r.Int(),
		Deletable: r.Bool(), Creator: Creator{Session: r.Int(), User: r.Text()},
	}
}

// domainOf returns the domain that the key of a node or claim belongs to, and the rest of the key.
func domainOf(tx *keyspace.Tx, key string) (d Domain, rest string) {
	id, rest := key[1:1+wire.OrderedSize], key[1+wire.OrderedSize:]
	name, _ := tx.Get(keyspace.DomainIDs + id)
	return GetDomain(tx, name), rest
}

func (d *Domain) save(tx *keyspace.Tx) {
	if d.Nodes == 0 {
		tx.Delete(keyspace.Domains + d.Name)
		tx.Delete(d.prefix(keyspace.DomainIDs))
		return
	}
	tx.PutOften(keyspace.Domains+d.Name, tx.Record().Int(d.id).Int(d.Revision).Int(d.Nodes).Int(d.offered).
		Bool(d.Deletable).Int(d.Creator.Session).Text(d.Creator.User))
}

func (d *Domain) prefix(table keyspace.Table) string { return table + wire.Ordered(d.id) }

func (d *Domain) nodeKey(name string) string { return keyspace.Nodes + wire.Ordered(d.id) + name }

func (d *Domain) keyAt(table keyspace.Table, created int64) string {
	return table + wire.Ordered(d.id) + wire.Ordered(created)
}

// Domains yields in order the domains whose names start with prefix, from prefix+from on.
func Domains(tx *keyspace.Tx, prefix, from string) iter.Seq[Domain] {
	return func(yield func(Domain) bool) {
		for suffix, record := range tx.Scan(keyspace.Domains+prefix, from) {
			if !yield(decodeDomain(prefix+suffix, record)) {
				return
			}
		}
	}
}

// Get returns one node.
func (d *Domain) Get(tx *keyspace.Tx, name string) (Node, bool) {
	if d.Nodes == 0 {
		return Node{}, false
	}
	record, ok := tx.Get(d.nodeKey(name))
	if !ok {
		return Node{}, false
	}
	return decodeNode(d.Name, name, record), true
}

// MarkDeletable lets anyone drop the domain.
func (d *Domain) MarkDeletable(tx *keyspace.Tx, actor sessions.Actor) error {
	if d.Nodes == 0 {
		return resp.NoNode.Errorf("domain %s has no nodes", d.Name)
	}
	if err := d.permit(actor, "mark it deletable"); err != nil {
		return err
	}
	d.Deletable = true
	d.save(tx)
	return nil
}
