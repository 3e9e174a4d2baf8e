package server

import (
	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/pubsub"
)

// catchUp makes the reads that follow linearizable. One check serves a whole pipeline.
func (c *connection) catchUp() (err error) {
	if err = c.mayUseLeader(); err == nil && !c.caughtUp {
		err = c.server.node.Barrier()
		c.caughtUp = err == nil
	}
	return err
}

func (c *connection) read(inv *commands.Invocation) error {
	if c.isListening() {
		c.pingWhileListening(inv)
		return nil
	}
	if inv.Kind() == commands.Read {
		if err := c.catchUp(); err != nil {
			return err
		}
	}
	c.willRead(inv)
	if !inv.MayWait() {
		c.readNow(inv)
		return nil
	}
	watch := c.server.hub.Watch(inv.Topic(), false)
	defer watch.Stop()
	return c.readUntil(watch, inv.Number(commands.OptWait), func() (bool, error) { return c.readNow(inv), nil })
}

func (c *connection) readNow(inv *commands.Invocation) (satisfied bool) {
	c.server.node.View(func(tx *keyspace.Tx) { satisfied = c.reader.Read(tx, c.caller, inv, &c.out) })
	if len(c.reader.Notices) > 0 {
		c.server.notices.report(c.reader.Notices)
		c.reader.Notices = nil
	}
	return satisfied
}

// changes answers PARK.CHANGES, from this member's history.
func (c *connection) changes(inv *commands.Invocation) error {
	if err := c.catchUp(); err != nil {
		return err
	}
	hub := c.server.hub
	query := pubsub.Query{Domain: inv.Args[0], Prefix: inv.Has(commands.OptPrefix), After: inv.NumberAt(1), Count: inv.Count(), Permissions: c}
	if !query.Prefix {
		if err := commands.CheckName("domain", query.Domain); err != nil {
			return err
		}
	}
	answer := func() (satisfied bool, err error) {
		events, asOf, err := hub.Changes(query)
		if err != nil {
			return false, err
		}
		c.out.Map(2)
		c.out.IntField("asof", asOf)
		c.out.Bulk("events")
		pubsub.WriteEvents(&c.out, events)
		query.After = asOf
		return len(events) > 0, nil
	}
	if !inv.MayWait() {
		_, err := answer()
		return err
	}
	watch := hub.Watch(keyspace.DomainChannels+query.Domain, query.Prefix)
	defer watch.Stop()
	answered := false
	return c.readUntil(watch, inv.Number(commands.OptWait), func() (bool, error) {
		if err := c.access.Load().Check(inv); err != nil {
			return false, err
		}
		if answered {
			query.After = max(query.After, watch.QuietUntil())
		}
		answered = true
		return answer()
	})
}

func (c *connection) lockHistory(inv *commands.Invocation) error {
	if err := c.catchUp(); err != nil {
		return err
	}
	pubsub.WriteEvents(&c.out, c.server.hub.LockHistory(c.caller.DB, inv.Args[0], inv.Count()))
	return nil
}
