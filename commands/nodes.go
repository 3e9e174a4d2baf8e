package commands

import (
	"errors"
	"iter"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
	"github.com/park/park/resp"
)

// wholeDomain stands where a node's name would.
const wholeDomain = "*"

func nodeCommands() []Command {
	const policy, conditions = "[POLICY (READ|READWRITE|ALL)]", "[IFVERSION version] [IFREVISION revision]"
	return []Command{
		{
			Name: "PARK.CREATE", Syntax: "domain node value " + policy + " [HEARTBEAT] [SEQUENTIAL] [TTL ms]",
			Flags: Guarded | Grows, Needs: acl.Create, run: createNode,
			Summary: "Creates a node. SEQUENTIAL appends its revision to the name, and the name * asks for that number alone. A HEARTBEAT node ends with its SESSION.",
			Reply:   "a receipt, or NODEEXISTS",
		},
		{
			Name: "PARK.GET", Syntax: "domain [node] [STALE]", Kind: Read, run: getNode,
			Summary: "Reads a node or, given only a domain, lists it.",
			Reply:   "a node, or nil",
		},
		{
			Name: "PARK.UPDATE", Syntax: "domain node value " + conditions + " [TTL ms|PERSIST] " + policy,
			Flags: Guarded | Grows, run: updateNode,
			Summary: "Changes a node that exists. Without TTL or PERSIST it keeps its deadline.",
			Reply:   "a receipt, NONODE or CONFLICT",
		},
		{
			Name: "PARK.SET", Syntax: "domain node value " + policy + " [HEARTBEAT] [TTL ms]",
			Flags: Guarded | Grows, run: setNode,
			Summary: "Creates or updates a node. HEARTBEAT moves it to this SESSION.",
			Reply:   "a receipt",
		},
		{
			Name: "PARK.DEL", Syntax: "domain node " + conditions, Flags: Guarded, Needs: acl.Delete, run: deleteNode,
			Summary: "Removes a node. From the session that claimed it, this acknowledges the work.",
			Reply:   "the removed node, nil or CONFLICT",
		},
		{
			Name: "PARK.LATEST", Syntax: "domain node revision [WAIT ms]", Kind: Read, run: latest, topic: latestTopic,
			Summary: "Reads a node, or with * lists a domain, unless it is still at that revision. What is absent is at revision 0.",
			Reply:   "nil while nothing has changed, else a node (with a nil value if it is absent) or a listing",
		},
		{
			Name: "PARK.LIST", Syntax: "domain [AFTER created] [COUNT n] [STALE]", Kind: Read, run: listNodes,
			Summary: "Lists a domain's nodes, oldest first. For the next page, pass the last node's created.",
			Reply:   "a listing",
		},
		{
			Name: "PARK.DOMAINS", Syntax: "[PREFIX prefix] [AFTER last] [COUNT n]", Kind: Read, run: listDomains,
			Summary: "Lists the names of domains.",
			Reply:   "names, sorted",
		},
		{
			Name: "PARK.DROP", Syntax: "domain", Flags: Guarded | Deferred, Needs: acl.Delete, run: dropDomain,
			Summary: "Removes a domain with all its nodes. Only its creator may, unless it is marked deletable.",
			Reply:   "the names of the removed nodes",
		},
		{
			Name: "PARK.DELETABLE", Syntax: "domain", Flags: Guarded, Needs: acl.Admin, run: markDeletable,
			Summary: "Lets anyone drop a domain.",
			Reply:   "OK, or NONODE",
		},
		{
			Name: "PARK.NEXTID", Flags: Guarded, run: nextID,
			Summary: "Takes a fresh revision, as a unique and rising id.",
			Reply:   "an integer",
		},
		{
			Name: "PARK.CHANGES", Syntax: "domain revision [PREFIX] [COUNT n] [WAIT ms]", Kind: Local,
			Summary: "Reads the events of a domain after a revision; with PREFIX, of every domain whose name starts so. The next call passes asof.",
			Reply:   "asof and events, or COMPACTED",
		},
	}
}

func checkNodeName(name string) error {
	switch {
	case name == wholeDomain:
		return errors.New("a node cannot be named *")
	case strings.Contains(name, "/"):
		return errors.New("a node's name cannot contain /")
	}
	return CheckName("node's name", name)
}

// lookUpNode reads the domain and the node that the first two arguments name.
func (c *Call) lookUpNode() (d nodes.Domain, n nodes.Node, found bool, err error) {
	if err := checkNodeName(c.Args[1]); err != nil {
		return d, n, false, err
	}
	d = nodes.GetDomain(c.Tx, c.Args[0])
	n, found = d.Get(c.Tx, c.Args[1])
	return d, n, found, nil
}

func (c *Call) change() nodes.Change {
	policy, _ := nodes.ParsePolicy(c.Text(OptPolicy))
	return nodes.Change{
		Value: c.Args[2], Policy: policy, TTL: c.Number(OptTTL), Persist: c.Has(OptPersist), Heartbeat: c.Has(OptHeartbeat),
	}
}

func (c *Call) checkConditions(n *nodes.Node) error {
	switch {
	case c.Has(OptIfVersion) && c.Number(OptIfVersion) != n.Version:
		return resp.Conflict.Errorf("%s/%s is at version %d, not %d", n.Domain, n.Name, n.Version, c.Number(OptIfVersion))
	case c.Has(OptIfRevision) && c.Number(OptIfRevision) != n.Revision:
		return resp.Conflict.Errorf("%s/%s is at revision %d, not %d", n.Domain, n.Name, n.Revision, c.Number(OptIfRevision))
	}
	return nil
}

func createNode(c *Call) error {
	name := c.Args[1]
	if name == wholeDomain {
		name = nodes.Sequential(c.Tx, "")
	} else if c.Has(OptSequential) {
		name = nodes.Sequential(c.Tx, name)
	}
	if err := checkNodeName(name); err != nil {
		return err
	}
	d := nodes.GetDomain(c.Tx, c.Args[0])
	return c.create(&d, name)
}

func (c *Call) create(d *nodes.Domain, name string) error {
	if err := c.checkNameSize(name); err != nil {
		return err
	}
	if err := c.require(acl.Create, d.Name); err != nil {
		return err
	}
	n, err := d.Create(c.Tx, c.actor, name, c.change())
	c.writeReceipt(&n)
	return err
}

func (c *Call) update(d *nodes.Domain, n *nodes.Node) error {
	needs := acl.Write
	if c.Has(OptPolicy) && c.change().Policy != n.Policy {
		needs |= acl.Admin
	}
	if c.change().Hastens(c.Tx, n) {
		needs |= acl.Delete
	}
	if err := c.require(needs, d.Name); err != nil {
		return err
	}
	if err := c.checkConditions(n); err != nil {
		return err
	}
	err := d.Update(c.Tx, c.actor, n, c.change())
	c.writeReceipt(n)
	return err
}

func updateNode(c *Call) error {
	d, n, found, err := c.lookUpNode()
	switch {
	case err != nil:
		return err
	case !found:
		return resp.NoNode.Errorf("%s/%s does not exist", clip(c.Args[0]), clip(c.Args[1]))
	}
	return c.update(&d, &n)
}

func setNode(c *Call) error {
	d, n, found, err := c.lookUpNode()
	switch {
	case err != nil:
		return err
	case !found:
		return c.create(&d, c.Args[1])
	}
	return c.update(&d, &n)
}

func deleteNode(c *Call) error {
	d, n, found, err := c.lookUpNode()
	if !found {
		if c.Out.Null(); err == nil && c.Transaction { // there a condition guards the other commands too
			n.Domain, n.Name = c.Args[0], c.Args[1]
			err = c.checkConditions(&n)
		}
		return err
	}
	if err := c.checkConditions(&n); err != nil {
		return err
	}
	c.writeNode(&n, 0)
	return d.Delete(c.Tx, c.actor, &n)
}

func getNode(c *Call) error {
	if len(c.Args) == 1 {
		return listNodes(c)
	}
	_, n, found, err := c.lookUpNode()
	if found {
		c.writeNode(&n, 0)
	} else {
		c.Out.Null()
	}
	return err
}

func latestTopic(args []string) string {
	if args[1] == wholeDomain {
		return keyspace.DomainChannels + args[0]
	}
	return keyspace.NodeChannels + args[0] + "/" + args[1]
}

func latest(c *Call) error {
	if c.Args[1] == wholeDomain {
		if nodes.GetDomain(c.Tx, c.Args[0]).Revision == c.NumberAt(2) {
			return c.nothingNew()
		}
		return listNodes(c)
	}
	_, n, _, err := c.lookUpNode()
	switch {
	case err != nil:
		return err
	case n.Revision == c.NumberAt(2):
		return c.nothingNew()
	}
	n.Domain, n.Name = c.Args[0], c.Args[1]
	c.writeNode(&n, 0)
	return nil
}

// nothingNew is the reply of a Read that would wait.
func (c *Call) nothingNew() error {
	c.unsatisfied = true
	c.Out.Null()
	return nil
}

func listNodes(c *Call) error {
	d := nodes.GetDomain(c.Tx, c.Args[0])
	names := d.NamesAfter(c.Tx, c.Number(OptAfter))
	count, more := countUpTo(names, c.Count())
	c.Out.Map(4)
	c.Out.IntField("revision", d.Revision)
	c.Out.IntField("asof", c.Tx.Revision)
	c.Out.Bulk("more")
	c.Out.Flag(more)
	c.Out.Bulk("nodes")
	c.Out.Array(count)
	for name := range names {
		if count--; count < 0 {
			break
		}
		n, _ := d.Get(c.Tx, name)
		c.writeNode(&n, 0)
		c.spill()
	}
	return nil
}

// countUpTo spares a long reply a list of its names, whose every growth would hold up writers.
func countUpTo(names iter.Seq[string], limit int) (count int, more bool) {
	for range names {
		if count == limit {
			return count, true
		}
		count++
	}
	return count, false
}

func listDomains(c *Call) error {
	c.Out.Strings(c.page(func(prefix, from string, yield func(string) bool) {
		for d := range nodes.Domains(c.Tx, prefix, from) {
			if !yield(d.Name) {
				return
			}
		}
	}))
	return nil
}

func markDeletable(c *Call) error {
	d := nodes.GetDomain(c.Tx, c.Args[0])
	c.Out.OK()
	return d.MarkDeletable(c.Tx, c.actor)
}

func nextID(c *Call) error {
	c.Out.Int(c.Tx.NextRevision())
	return nil
}

func (c *Call) writeReceipt(n *nodes.Node) {
	c.Out.Map(3)
	c.Out.Field("node", n.Name)
	c.Out.IntField("version", n.Version)
	c.Out.IntField("revision", n.Revision)
}

// writeNode writes a node's record, with room for more fields. An absent node has only its names.
func (c *Call) writeNode(n *nodes.Node, moreFields int) {
	out := c.Out
	out.Map(10 + moreFields)
	out.Field("domain", n.Domain)
	out.Field("node", n.Name)
	out.Bulk("value")
	if n.Revision == 0 || !c.mayRead(n.Domain) {
		out.Null()
	} else {
		out.Bulk(n.Value)
	}
	out.IntField("version", n.Version)
	out.IntField("revision", n.Revision)
	out.IntField("created", n.Created)
	out.Field("policy", n.Policy.String())
	out.Field("creator", n.Creator.String())
	out.IntField("session", n.Session)
	out.IntField("ttl", c.Tx.TTL(n.Deadline))
}
