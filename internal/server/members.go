package server

import (
	"strings"

	"github.com/park/park/commands"
)

func (c *connection) listMembers(*commands.Invocation) error {
	members := c.server.node.Members()
	c.out.Array(len(members))
	for _, m := range members {
		c.out.Map(7)
		c.out.Field("name", m.Name)
		c.out.Field("address", m.Address)
		c.out.Field("role", string(m.Role))
		c.out.Bulk("healthy")
		c.out.Flag(m.Healthy)
		c.out.IntField("applied", int64(m.Applied))
		c.out.IntField("lag", int64(m.Lag))
		c.out.Bulk("self")
		c.out.Flag(m.Self)
	}
	return nil
}

func (c *connection) hashState(*commands.Invocation) error {
	snapshot := c.server.node.Store.Snapshot()
	defer snapshot.Release()
	c.out.Map(3)
	c.out.IntField("index", int64(snapshot.Position().Index))
	c.out.IntField("revision", snapshot.Position().Revision)
	c.out.Field("hash", snapshot.Hash())
	return nil
}

func (c *connection) removeMember(inv *commands.Invocation) error {
	return c.changeMembers(inv, c.server.node.RemoveMember)
}

func (c *connection) promoteMember(inv *commands.Invocation) error {
	return c.changeMembers(inv, c.server.node.PromoteMember)
}

func (c *connection) transferLeadership(inv *commands.Invocation) error {
	return c.changeMembers(inv, c.server.node.TransferLeadership)
}

// catchUpAs is catchUp for a command whose user may just have lost the right to it.
func (c *connection) catchUpAs(inv *commands.Invocation) error {
	if err := c.catchUp(); err != nil {
		return err
	}
	return c.access.Load().Check(inv)
}

func (c *connection) changeMembers(inv *commands.Invocation, change func(name string) error) error {
	if err := c.catchUpAs(inv); err != nil {
		return err
	}
	if err := change(strings.TrimSpace(strings.Join(inv.Args, ""))); err != nil {
		return err
	}
	return c.ok()
}
