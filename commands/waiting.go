package commands

import (
	"errors"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// graceMillis is how long a waiter sent with ONCE keeps its place, or its win, without a connection.
const graceMillis = 5000

// errWaiting is how a handler says that its reply comes later.
var errWaiting = errors.New("the command is waiting")

func lockQueue(db uint8, name string) string { return string([]byte{'l', db}) + name }
func popQueue(db uint8, key string) string   { return string([]byte{'p', db}) + key }
func claimQueue(domain string) string        { return "c" + domain }

// JoinsQueue reports whether the command asks for a lock that others are waiting for already.
func (inv *Invocation) JoinsQueue(tx *keyspace.Tx, db uint8) bool {
	if inv.Command.Space() != LockSpace {
		return false
	}
	_, queued := waits.Head(tx, lockQueue(db, inv.Args[0]))
	return queued
}

// wait is for a write that cannot go ahead and has changed nothing. It joins the queues,
// for timeout or, if that is 0, for ever, and its handler runs again each time that
// one of them moves with it in front. The handler returns the error that wait returns.
// If that is nil the command may not wait, or not any longer, and the handler replies.
func (c *Call) wait(timeout int64, queues ...string) error {
	if !c.mayWait {
		return nil
	}
	if c.waiter == nil {
		w := waits.Waiter{
			Caller: c.Caller, Words: c.Words, Queues: queues, Session: c.actor.Session, Once: c.Text(OptOnce), Ticket: c.Ticket,
		}
		if timeout > 0 {
			w.Timeout = c.Tx.Now + timeout
		}
		w.Add(c.Tx)
		c.queued = w.ID
	}
	return errWaiting
}

// waitOrNull waits as the WAIT option says, and replies nil if it may not.
func (c *Call) waitOrNull(queue string) error {
	if c.Has(OptWait) {
		if err := c.wait(c.Number(OptWait), queue); err != nil {
			return err
		}
	}
	c.Out.Null()
	return nil
}

// wake serves the queues that an event may have moved.
func (x *Executor) wake(tx *keyspace.Tx, e keyspace.Event) {
	switch e.Type {
	case keyspace.NodeCreated, keyspace.NodeOffered:
		x.serve(tx, claimQueue(e.Name))
	case keyspace.LockReleased, keyspace.LockExpired, keyspace.LockBroken:
		x.serve(tx, lockQueue(e.DB, e.Name))
	case keyspace.KeyChanged:
		x.serve(tx, lockQueue(e.DB, e.Name))
		x.serve(tx, popQueue(e.DB, e.Name))
	case keyspace.QueueMoved:
		x.serve(tx, e.Name)
	default:
	}
}

// serve runs a queue's waiters in order, until one has to go on waiting.
func (x *Executor) serve(tx *keyspace.Tx, queue string) {
	for {
		id, ok := waits.Head(tx, queue)
		if !ok {
			return
		}
		w, _ := waits.Get(tx, id)
		start := tx.Mark()
		if !x.resume(tx, &w, true) {
			return
		}
		tx.EndStep(start)
	}
}

// resume runs a waiter's command again, and reports whether it has finished.
func (x *Executor) resume(tx *keyspace.Tx, w *waits.Waiter, mayWait bool) bool {
	out := resp.Writer{Protocol: w.Caller.Protocol, Discard: w.Ticket.Origin != x.member.Origin}
	c := Call{Request: &Request{Caller: w.Caller, Ticket: w.Ticket}, Tx: tx, Out: &out, x: x, mayWait: mayWait, waiter: w}
	err := c.execute(w.Words)
	if errors.Is(err, errWaiting) {
		return false
	}
	if err != nil {
		out.Error(err)
		forgetWait(tx, w)
	}
	w.Remove(tx)
	done := Completion{Reply: string(out.Buf)}
	if w.Once == "" { // else a resend may yet be told of the win, so only the log may take it back
		done.GiveBack = c.giveBack
	}
	x.complete(w.Ticket, done)
	return true
}

func (x *Executor) complete(t waits.Ticket, done Completion) {
	if t.Number != 0 && t.Origin == x.member.Origin {
		done.Ticket = t.Number
		x.Completions = append(x.Completions, done)
	}
}

// giveUp ends a wait with the reply that the command would give now without waiting.
func (x *Executor) giveUp(tx *keyspace.Tx, w *waits.Waiter) {
	x.resume(tx, w, false)
	moveQueues(tx, w)
}

// withdraw ends a wait with no reply.
func withdraw(tx *keyspace.Tx, w *waits.Waiter) {
	w.Remove(tx)
	forgetWait(tx, w)
	moveQueues(tx, w)
}

// moveQueues lets in those that w held back, such as readers behind a writer.
func moveQueues(tx *keyspace.Tx, w *waits.Waiter) {
	for _, queue := range w.Queues {
		tx.Emit(keyspace.Event{Type: keyspace.QueueMoved, Name: queue})
	}
}

// disconnect is for a waiter whose connection has gone.
func disconnect(tx *keyspace.Tx, w waits.Waiter) {
	if w.Once == "" {
		withdraw(tx, &w)
		return
	}
	w.Remove(tx)
	w.Ticket, w.GraceEnds = waits.Ticket{}, tx.Now+graceMillis
	w.Add(tx)
}

// Disconnect is for the waiters of members that have died, restarted or gone silent.
func (x *Executor) Disconnect(tx *keyspace.Tx, gone []waits.Origin) {
	start := x.beginStep(tx)
	for _, origin := range gone {
		for w := range waits.From(tx, origin) {
			disconnect(tx, w)
			// A member that was only silent still has the connection.
			err := resp.TryAgain.Errorf("this member lost touch with the leader, so the wait was withdrawn")
			if w.Once != "" {
				err = resp.Uncertain.Errorf("this member lost touch with the leader; send the command again to keep its place")
			}
			x.complete(w.Ticket, Completion{Err: err})
		}
	}
	x.endStep(tx, start)
}
