package server

import (
	"crypto/rand"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
)

// A run is writes that follow each other in a pipeline, and go through the log together.
type run struct {
	commands [][]string
	flags    commands.Flags // of all of them
}

func (r *run) add(inv *commands.Invocation) error {
	words, err := inv.ForLog()
	if err == nil {
		r.commands, r.flags = append(r.commands, words), r.flags|inv.Command.Flags
	}
	return err
}

func (r *run) clear() {
	const maxKept = 4096
	if clear(r.commands); cap(r.commands) > maxKept {
		r.commands = nil
	}
	r.commands, r.flags = r.commands[:0], 0
}

func (c *connection) write(inv *commands.Invocation) error {
	if err := c.authorize(inv); err != nil {
		return err
	}
	if c.caching.tracker != nil {
		c.commit() // CLIENT CACHING speaks of one command
	}
	if err := c.run.add(inv); err != nil {
		return err
	}
	if inv.MayWait() {
		if len(c.run.commands) == 1 {
			c.server.node.Store.View(func(tx *keyspace.Tx) { c.proposal.Unhurried = inv.JoinsQueue(tx, c.caller.DB) })
		}
		c.commitAndWait(inv.Text(commands.OptOnce))
		c.proposal.Unhurried = false
	} else if c.caching.tracker != nil {
		c.commit()
	}
	return nil
}

// commit applies the run, and writes its replies.
func (c *connection) commit() {
	if len(c.run.commands) > 0 {
		_, _ = c.commitRun(0) // the error has been written as their replies
	}
}

func (c *connection) commitRun(ticket int64) (waiting bool, err error) {
	defer c.run.clear()
	for rest := c.run; ; {
		start := c.out.Len()
		progress, err := c.propose(&rest, commands.Request{}, ticket)
		if err != nil {
			for range rest.commands {
				c.fail(err)
			}
			return false, err
		}
		if c.fillIn(&rest, start); progress.Skipped == 0 {
			return progress.Waiting, nil
		}
		rest.commands = rest.commands[len(rest.commands)-progress.Skipped:]
		c.flush()
	}
}

func (c *connection) propose(r *run, req commands.Request, ticket int64) (progress commands.Progress, err error) {
	if err := c.mayUseLeader(); err != nil {
		return progress, err
	}
	if err := c.server.node.CheckRoom(r.commands); err != nil {
		return progress, err
	}
	req.Caller, req.Commands, req.Ticket.Number = c.caller, r.commands, ticket
	if c.caching.tracker != nil {
		req.Tracker = c.id
	}
	if r.flags&(commands.Random|commands.Scripted) != 0 {
		req.Nonce = rand.Text()
	}
	progress, err = c.server.node.Propose(c.proposal, &req, r.flags&commands.Scripted != 0)
	c.caughtUp = err == nil // its entry comes after every write that was acknowledged before
	return progress, err
}

// fillIn completes the replies of a run, which begin at start. It may spill them.
func (c *connection) fillIn(r *run, start int) {
	if r.flags&commands.Deferred != 0 {
		c.server.node.View(func(tx *keyspace.Tx) { c.reader.FillIn(tx, &c.out, start) })
	}
}
