package nodes

import (
	"strconv"
	"strings"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/resp"
)

// A Policy says what everyone but its creator may do to a node. Each allows what the one before does.
type Policy byte

// The policies. The zero Policy means that none was asked for.
const (
	PolicyRead Policy = iota + 1
	PolicyReadWrite
	PolicyAll
)

func (p Policy) String() string { return [...]string{"", "READ", "READWRITE", "ALL"}[p] }

// ParsePolicy reads a policy's name in any letter case.
func ParsePolicy(name string) (Policy, bool) {
	for p := PolicyRead; p <= PolicyAll; p++ {
		if strings.EqualFold(name, p.String()) {
			return p, true
		}
	}
	return 0, false
}

// A Creator is the session named in a create, or else the user that sent it.
type Creator struct {
	Session int64
	User    string
}

func creatorOf(actor sessions.Actor) Creator {
	if actor.Session != sessions.None {
		return Creator{Session: actor.Session}
	}
	return Creator{User: actor.User}
}

func (c Creator) String() string {
	switch {
	case c.Session != sessions.None:
		return "session:" + strconv.FormatInt(c.Session, 10)
	case c.User != "":
		return "user:" + c.User
	}
	return ""
}

// admits reports whether actor has the creator's powers.
func (c Creator) admits(actor sessions.Actor) bool {
	if c.Session != sessions.None {
		return actor.Force || actor.Session == c.Session
	}
	return actor.Force || actor.User == c.User
}

func (n *Node) permit(actor sessions.Actor, needed Policy, verb string) error {
	if n.Policy >= needed || n.Creator.admits(actor) {
		return nil
	}
	return resp.Denied.Errorf("%s has policy %s, so only its creator (%s) may %s", n.path(), n.Policy, n.Creator, verb)
}

func (n *Node) permitChange(actor sessions.Actor, change Change) error {
	if err := n.permit(actor, PolicyReadWrite, "update it"); err != nil {
		return err
	}
	if change.Policy != 0 && change.Policy != n.Policy && !n.Creator.admits(actor) {
		return resp.Denied.Errorf("only the creator of %s (%s) may change its policy", n.path(), n.Creator)
	}
	return nil
}

func (d *Domain) permitRemoval(tx *keyspace.Tx, actor sessions.Actor, n *Node, verb string) error {
	if err := n.permit(actor, PolicyAll, verb); err != nil {
		return err
	}
	if c, ok := d.claimOn(tx, n); ok && c.session != sessions.None && c.session != actor.Session && !actor.Force {
		return resp.Denied.Errorf("%s is claimed by session %d", n.path(), c.session)
	}
	return nil
}

func (d *Domain) permit(actor sessions.Actor, verb string) error {
	if d.Creator.admits(actor) {
		return nil
	}
	return resp.Denied.Errorf("only the creator of domain %s (%s) may %s", d.Name, d.Creator, verb)
}
