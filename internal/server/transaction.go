package server

import (
	"errors"
	"fmt"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// A transaction is what a connection has sent since MULTI, and the keys that it watches.
type transaction struct {
	run
	open    bool
	spoiled error // what EXEC answers
	bytes   int64
	db      uint8 // after its SELECTs
	watched [][]string

	hasPlain, watchedInRedis bool // these matter only with an upstream
}

// spoil makes EXEC refuse, because a command, which may be unknown, could not be queued.
func (t *transaction) spoil(command *commands.Command, err error) {
	switch {
	case !t.open || t.spoiled != nil:
	case command != nil && command.IsPark():
		t.spoiled = commands.Aborted(len(t.commands), command, err)
	default:
		t.spoiled = resp.ExecAbort.Errorf("Transaction discarded because of previous errors.")
	}
}

func endsTransaction(c *commands.Command) bool {
	switch c.Name {
	case "EXEC", "DISCARD", "MULTI", "WATCH", "RESET", "QUIT":
		return true
	}
	return false
}

func (c *connection) multi(*commands.Invocation) error {
	t := &c.transaction
	if t.open {
		return errors.New("MULTI calls can not be nested")
	}
	t.open, t.db = true, c.caller.DB
	return c.ok()
}

func (c *connection) queue(inv *commands.Invocation) error {
	t := &c.transaction
	err := c.authorize(inv)
	switch {
	case err != nil:
	case !inv.Command.RunsInTransaction():
		err = fmt.Errorf("%s cannot run inside a transaction", inv.Command.Name)
	default:
		err = c.chargeTransaction(inv.Words)
	}
	if err == nil && t.spoiled == nil {
		err = t.add(inv)
		if n := len(t.commands); err == nil {
			t.commands[n-1] = append([]string(nil), t.commands[n-1]...) // the pipeline's slices are reused
		}
	}
	if err != nil {
		t.spoil(inv.Command, err)
		return err
	}
	t.hasPlain = t.hasPlain || inv.Command.IsPlain()
	if inv.Command.Name == "SELECT" {
		if db, err := commands.ParseDatabase(inv.Args[0]); err == nil {
			t.db = db
		}
	}
	c.out.Status("QUEUED")
	return nil
}

func (c *connection) chargeTransaction(words []string) error {
	const framingBytes = 8
	t, limit := &c.transaction, c.server.config.CommandBytes
	for _, word := range words {
		t.bytes += int64(len(word) + framingBytes)
	}
	if t.bytes > limit {
		return fmt.Errorf("the transaction is larger than %d bytes (--max-command)", limit)
	}
	return nil
}

func (c *connection) exec(*commands.Invocation) error {
	t := c.transaction
	if !t.open {
		return errors.New("EXEC without MULTI")
	}
	c.transaction = transaction{}
	if t.spoiled != nil {
		return t.spoiled
	}
	start := c.out.Len()
	answered, err := c.execInRedis(&t)
	if !answered {
		t.commands = append(t.watched, t.commands...)
		_, err = c.propose(&t.run, commands.Request{Transaction: true}, 0)
	}
	if err != nil {
		return err
	}
	if reply := c.out.Buf[start:]; t.db != c.caller.DB && resp.Kind(reply[0]) == resp.KindArray && reply[1] != '-' {
		c.useDatabase(t.db)
	}
	if !answered {
		c.fillIn(&t.run, start)
	}
	return nil
}

func (c *connection) discard(*commands.Invocation) error {
	if !c.transaction.open {
		return errors.New("DISCARD without MULTI")
	}
	c.transaction = transaction{}
	return c.ok()
}

func (c *connection) watch(inv *commands.Invocation) error {
	t := &c.transaction
	if t.open {
		return errors.New("WATCH inside MULTI is not allowed")
	}
	if err := c.catchUp(); err != nil {
		return err
	}
	var guards [][]string
	c.server.node.View(func(tx *keyspace.Tx) {
		for _, key := range inv.Args {
			guards = append(guards, commands.Watch(tx, c.caller.DB, key))
		}
	})
	for _, guard := range guards {
		if err := c.chargeTransaction(guard); err != nil {
			return err
		}
	}
	t.watched = append(t.watched, guards...)
	return c.ok()
}

func (c *connection) unwatch(*commands.Invocation) error {
	c.transaction = transaction{}
	return c.ok()
}
