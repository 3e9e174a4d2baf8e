package commands

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

const (
	onceMillis   = 60_000
	maxOnceBytes = 256 << 20
	nullReply    = "_\r\n"
	zeroReply    = ":0\r\n"
)

func onceCommands() []Command {
	return []Command{
		{
			Name: "PARK.CANCEL", Syntax: "id", run: cancel,
			Summary: "Withdraws the waiting command sent with ONCE id, or gives back what it won. It also works if it arrives first.",
			Reply:   "1 if it withdrew a wait or gave something back, else 0. The command itself replies nil.",
		},
		{
			Name: "PARK.FORGET", Syntax: "id...", run: forget,
			Summary: "Frees ONCE ids before their minute is up. Forget only ids that were sent once and answered: a late copy of any other would take effect again.",
			Reply:   "how many ids it forgot",
		},
		{Name: "PARK.ABANDON", Syntax: "token [id]", Flags: Internal | NoScript, run: abandon},
	}
}

// Abandon returns the command by which a member says that the connection with this
// ticket has gone without its reply.
func Abandon(ticket int64, once string) []string {
	return []string{"PARK.ABANDON", strconv.FormatInt(ticket, 10), once}
}

// runOnce runs a command unless its id has been seen, and remembers its reply.
func (c *Call) runOnce() error {
	once, seen := waits.GetOnce(c.Tx, c.User, c.Text(OptOnce))
	if c.waiter == nil {
		fingerprint := c.fingerprint()
		switch {
		case seen && once.Fingerprint != fingerprint && once.Fingerprint != 0:
			return errors.New("this ONCE id was used for another command")
		case seen && once.Waiter != 0:
			return c.rejoin(once.Waiter)
		case seen:
			return c.repeat(&once)
		}
		if err := c.checkOnceRoom(); err != nil {
			return err
		}
		once.Fingerprint = fingerprint
	}

	// Every member needs this reply, since the next copy may go to any of them.
	out, reply := c.Out, resp.Writer{Protocol: resp.RESP3, Buf: make([]byte, 0, 128)}
	c.Out = &reply
	err := c.attempt()
	c.Out = out
	if errors.Is(err, errWaiting) {
		if c.waiter == nil {
			once.Waiter = c.queued
			once.Save(c.Tx)
		}
		return err
	}
	if err != nil {
		reply.Error(err)
	}
	once.Waiter, once.Reply, once.ForgetAt = 0, wire.Freeze(reply.Buf), c.Tx.Now+onceMillis
	if c.giveBack != nil {
		once.GiveBack, once.DB, once.Ticket = c.giveBack, c.DB, c.Ticket
		if c.waiter != nil {
			once.GraceEnds = c.waiter.GraceEnds
		}
	}
	once.Save(c.Tx)
	if err == nil {
		c.Out.Translate(once.Reply)
	}
	return err
}

func (c *Call) checkOnceRoom() error {
	if c.Tx.Usage(keyspace.Onces).Bytes >= maxOnceBytes {
		return resp.OOM.Errorf("the replies kept for ONCE have reached their limit of %d bytes; each goes after a minute, or with PARK.FORGET", maxOnceBytes)
	}
	return nil
}

// fingerprint ignores letter case, the order of options, and WAIT, which a resend may shorten.
func (c *Call) fingerprint() uint64 {
	b := c.Tx.Record().Text(c.Command.Name).Texts(c.Args[:min(c.Command.shape.values, len(c.Args))])
	if c.Command.Space() == LockSpace {
		b = b.Byte(c.DB)
	}
	for _, s := range c.Command.shape.options {
		if at := c.optionAt[s.option]; at != 0 && s.option != OptWait {
			b = b.Text(s.word)
			if s.option == OptPolicy {
				b = b.Text(strings.ToUpper(c.Args[at]))
			} else {
				b = b.Texts(c.Args[at:][:len(s.values)])
			}
		}
	}
	return max(xxhash.Sum64(b), 1)
}

// repeat gives the first reply again.
func (c *Call) repeat(once *waits.Once) error {
	if once.GiveBack != nil {
		// Any copy's reply may now have reached the client, so the loss of one connection proves nothing.
		once.Ticket, once.GraceEnds = waits.Ticket{}, keyspace.Never
		once.Save(c.Tx)
	}
	if text, failed := strings.CutPrefix(once.Reply, string(resp.KindError)); failed {
		return resp.ParseError(strings.TrimSuffix(text, "\r\n"))
	}
	c.Out.Translate(once.Reply)
	return nil
}

// rejoin moves a wait to this connection, and keeps its place.
func (c *Call) rejoin(waiter int64) error {
	if !c.mayWait {
		return errors.New("the command with this ONCE id is still waiting; send it with WAIT, or use PARK.CANCEL")
	}
	w, _ := waits.Get(c.Tx, waiter)
	c.x.complete(w.Ticket, Completion{Err: resp.Uncertain.Errorf("the command was sent again, and its reply goes there")})
	w.Remove(c.Tx)
	w.Ticket, w.GraceEnds = c.Ticket, keyspace.Never
	w.Caller.Protocol, w.Caller.Address = c.Protocol, c.Address
	w.Add(c.Tx)
	return errWaiting
}

// forgetWait frees the id of a waiter that leaves with no reply stored.
func forgetWait(tx *keyspace.Tx, w *waits.Waiter) {
	if once, ok := waits.GetOnce(tx, w.Caller.User, w.Once); ok && once.Waiter == w.ID {
		once.Forget(tx)
	}
}

// giveBack undoes a win that no client has, and reports false if it had ended in some
// other way. It skips admit, since a user who may win need not be allowed to give back.
func (x *Executor) giveBack(tx *keyspace.Tx, once *waits.Once) bool {
	inv, err := x.table.Parse(once.GiveBack)
	req, out := Request{Caller: waits.Caller{User: once.User, DB: once.DB}}, resp.Writer{}
	c := Call{Invocation: inv, Request: &req, Tx: tx, Out: &out, x: x, access: x.accessOf(tx, once.User)}
	return err == nil && c.attempt() == nil && string(out.Buf) != zeroReply
}

// endOnce is for a record whose minute, or whose grace, is over.
func (x *Executor) endOnce(tx *keyspace.Tx, key string) {
	once := waits.OnceAt(tx, key)
	if once.GraceEnds != keyspace.Never {
		x.giveBack(tx, &once)
	}
	once.Forget(tx)
}

func cancel(c *Call) error {
	if c.Args[0] == "" {
		return errors.New("the id is empty")
	}
	if err := c.checkNameSize(c.Args[0]); err != nil {
		return err
	}
	once, seen := waits.GetOnce(c.Tx, c.User, c.Args[0])
	undone := once.Waiter != 0
	switch {
	case once.Waiter != 0:
		w, _ := waits.Get(c.Tx, once.Waiter)
		withdraw(c.Tx, &w)
		out := resp.Writer{Protocol: w.Caller.Protocol}
		out.Null()
		c.x.complete(w.Ticket, Completion{Reply: string(out.Buf)})
	case once.GiveBack != nil:
		undone = c.x.giveBack(c.Tx, &once)
	case seen:
		c.Out.Flag(false)
		return nil
	default:
		if err := c.checkOnceRoom(); err != nil {
			return err
		}
	}
	once.Waiter, once.GiveBack, once.GraceEnds = 0, nil, keyspace.Never
	once.Reply, once.ForgetAt = nullReply, c.Tx.Now+onceMillis
	once.Save(c.Tx)
	c.Out.Flag(undone)
	return nil
}

func forget(c *Call) error {
	var forgotten int64
	for _, id := range c.Args {
		if once, ok := waits.GetOnce(c.Tx, c.User, id); ok && once.Waiter == 0 && once.GraceEnds == keyspace.Never {
			once.Forget(c.Tx)
			forgotten++
		}
	}
	c.Out.Int(forgotten)
	return nil
}

func abandon(c *Call) error {
	ticket := waits.Ticket{Origin: c.Ticket.Origin, Number: c.NumberAt(0)}
	if w, ok := waits.ByTicket(c.Tx, ticket); ok {
		disconnect(c.Tx, w)
	} else if once, _ := waits.GetOnce(c.Tx, c.User, c.Args[len(c.Args)-1]); once.GiveBack != nil && once.Ticket == ticket {
		once.GraceEnds = c.Tx.Now + graceMillis // the grant came first
		once.ForgetAt = max(once.ForgetAt, once.GraceEnds)
		once.Save(c.Tx)
	}
	c.Out.OK()
	return nil
}
