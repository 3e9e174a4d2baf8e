// Package nodes stores domains and their nodes, with policies and claims.
package nodes

import (
	"fmt"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// A Node is a named value in a domain.
type Node struct {
	Domain   string
	Name     string
	Value    string
	Version  int64
	Revision int64 // of its last change
	Created  int64 // a revision
	Policy   Policy
	Creator  Creator
	Session  int64 // that it ends with
	Deadline int64
}

// A Change is what a write asks for. What it leaves zero stays as it is.
type Change struct {
	Value     string
	Policy    Policy
	TTL       int64
	Persist   bool
	Heartbeat bool // binds the node to the actor's session
}

// Hastens reports whether the change could make a node end sooner, which is a delete by other means.
func (c Change) Hastens(tx *keyspace.Tx, n *Node) bool {
	return (c.TTL > 0 && (n.Deadline == keyspace.Never || tx.Now+c.TTL < n.Deadline)) || (c.Heartbeat && n.Session == sessions.None)
}

func (n *Node) path() string { return n.Domain + "/" + n.Name }

func decodeNode(domain, name, record string) Node {
	r := wire.Read(record)
	return Node{
		Domain: domain, Name: name, Version: r.Int(), Revision: r.Int(), Created: r.Int(),
		Policy: Policy(r.Byte()), Creator: Creator{Session: r.Int(), User: r.Text()},
		Session: r.Int(), Deadline: r.Int(), Value: r.Rest(),
	}
}

// Sequential returns the name that ends in the revision of the next change.
func Sequential(tx *keyspace.Tx, stem string) string {
	return fmt.Sprintf("%s%016d", stem, tx.Revision+1)
}

// Create adds a node, and the domain if it is the first.
func (d *Domain) Create(tx *keyspace.Tx, actor sessions.Actor, name string, change Change) (Node, error) {
	if n, exists := d.Get(tx, name); exists {
		return Node{}, resp.NodeExists.Errorf("%s exists already", n.path())
	}
	revision := tx.NextRevision()
	if d.Nodes == 0 {
		*d = Domain{Name: d.Name, id: revision, Creator: creatorOf(actor)}
		tx.Put(d.prefix(keyspace.DomainIDs), tx.Record().Rest(d.Name))
	}
	n := Node{
		Domain: d.Name, Name: name, Value: change.Value, Version: 1, Revision: revision, Created: revision,
		Policy: PolicyAll, Creator: creatorOf(actor),
	}
	n.save(tx, d.nodeKey(name), actor, change)
	d.appendToOrder(tx, &n)
	d.Nodes++
	d.changed(tx, keyspace.NodeCreated, &n)
	return n, nil
}

// Update changes a node that Get returned. The same value again is not a change.
func (d *Domain) Update(tx *keyspace.Tx, actor sessions.Actor, n *Node, change Change) error {
	if err := n.permitChange(actor, change); err != nil {
		return err
	}
	if change.Hastens(tx, n) {
		if err := d.permitRemoval(tx, actor, n, "make it end sooner, with a TTL or a session"); err != nil {
			return err
		}
	}
	differs := change.Value != n.Value
	if differs {
		n.Value, n.Version, n.Revision = change.Value, n.Version+1, tx.NextRevision()
	}
	n.save(tx, d.nodeKey(n.Name), actor, change)
	if differs {
		d.changed(tx, keyspace.NodeUpdated, n)
	}
	return nil
}

// save stores the node with change's options.
func (n *Node) save(tx *keyspace.Tx, key string, actor sessions.Actor, change Change) {
	if change.Policy != 0 {
		n.Policy = change.Policy
	}
	if change.TTL > 0 || change.Persist {
		deadline := keyspace.Never
		if change.TTL > 0 {
			deadline = tx.Now + change.TTL
		}
		tx.Reschedule(key, n.Deadline, deadline)
		n.Deadline = deadline
	}
	if change.Heartbeat {
		sessions.Move(tx, key, n.Session, actor.Session)
		n.Session = actor.Session
	}
	stored := tx.Put(key, tx.Record().Int(n.Version).Int(n.Revision).Int(n.Created).
		Byte(byte(n.Policy)).Int(n.Creator.Session).Text(n.Creator.User).
		Int(n.Session).Int(n.Deadline).Rest(n.Value))
	n.Value = stored[len(stored)-len(n.Value):] // so that the history shares it, and keeps no log entry alive
}

func (d *Domain) changed(tx *keyspace.Tx, how keyspace.EventType, n *Node) {
	d.Revision = n.Revision
	d.save(tx)
	tx.Emit(keyspace.Event{Type: how, Revision: n.Revision, Name: d.Name, Node: n.Name, Version: n.Version, Value: n.Value})
}

// Delete removes a node that Get returned.
func (d *Domain) Delete(tx *keyspace.Tx, actor sessions.Actor, n *Node) error {
	if err := d.permitRemoval(tx, actor, n, "delete it"); err != nil {
		return err
	}
	d.remove(tx, n, keyspace.Deleted)
	return nil
}

// At returns the node stored at key.
func At(tx *keyspace.Tx, key string) Node {
	d, name := domainOf(tx, key)
	n, _ := d.Get(tx, name)
	return n
}

// End removes the node at key, whose TTL or session has ended. A key with no name,
// or of the order, stands for the remains of a drop.
func End(tx *keyspace.Tx, key string, reason keyspace.Reason) {
	if d, name := domainOf(tx, key); name == "" || keyspace.TableOf(key) == keyspace.NodeOrder {
		purge(tx, key)
	} else if n, ok := d.Get(tx, name); ok {
		d.remove(tx, &n, reason)
	}
}

func (d *Domain) remove(tx *keyspace.Tx, n *Node, reason keyspace.Reason) {
	key := d.nodeKey(n.Name)
	tx.Delete(key)
	d.removeFromOrder(tx, n)
	n.detach(tx, key)
	if n.Created <= d.offered {
		d.forgetClaim(tx, n.Created)
	}
	d.Nodes--
	d.Revision = tx.NextRevision()
	d.save(tx)
	tx.Emit(keyspace.Event{
		Type: keyspace.NodeDeleted, Revision: d.Revision, Name: d.Name, Node: n.Name, Version: n.Version, Reason: reason,
	})
}

func (n *Node) detach(tx *keyspace.Tx, key string) {
	tx.Reschedule(key, n.Deadline, keyspace.Never)
	sessions.Move(tx, key, n.Session, sessions.None)
}
