package commands

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// A Call is one command being run. Its handler either writes one reply to Out or
// returns an error, which undoes whatever it changed and wrote. Out discards on the
// members that do not send the reply, so nothing else may depend on it.
type Call struct {
	Invocation
	*Request
	Tx  *keyspace.Tx
	Out *resp.Writer

	x           *Executor
	access      *Access
	actor       sessions.Actor
	mayWait     bool
	waiter      *waits.Waiter // if the command has been waiting
	queued      int64         // the waiter that it has just become
	giveBack    []string      // undoes what it won
	unsatisfied bool          // a Read has nothing new to say
}

// nested returns a call for a command that c runs. It cannot wait.
func (c *Call) nested(req *Request, out *resp.Writer) *Call {
	return &Call{Request: req, Tx: c.Tx, Out: out, x: c.x}
}

// execute is the one way in for a command from a connection, a transaction, a script or a queue.
func (c *Call) execute(words []string) (err error) {
	if c.Invocation, err = c.x.table.Parse(words); err != nil {
		return err
	}
	return c.dispatch()
}

func (c *Call) dispatch() error {
	err := c.admit()
	switch {
	case err != nil:
	case c.Has(OptOnce):
		err = c.runOnce()
	default:
		err = c.attempt()
	}
	if code := resp.CodeOf(err); code == resp.Denied || code == resp.NoPerm || (err == nil && c.actor.Force) {
		c.notify(err)
	}
	return err
}

func (c *Call) notify(err error) {
	if origin := c.Ticket.Origin; origin != c.x.member.Origin && origin != (waits.Origin{}) {
		return
	}
	c.x.Notices = append(c.x.Notices, Notice{Caller: c.Caller, Command: c.Command.Name, Name: c.FirstName(), Err: err})
}

// admit refuses what may not even be tried. ONCE does not remember these errors.
func (c *Call) admit() error {
	if c.Command.run == nil {
		return fmt.Errorf("%s cannot run inside a transaction or a script", c.Command.Name)
	}
	if err := c.checkAccess(); err != nil {
		return err
	}
	if err := c.checkCutover(); err != nil {
		return err
	}
	if c.Command.Space() != NoSpace && c.Command.Space() != KeySpace {
		if err := CheckName(c.Command.arguments[0].name, c.Args[0]); err != nil {
			return err
		}
	}
	if c.Kind() == Write && c.waiter == nil {
		if err := c.checkLimits(); err != nil && !c.isResend() {
			return err
		}
	}
	return nil
}

// isResend reports whether the command's ONCE id is known, so that it needs no room.
func (c *Call) isResend() bool {
	_, seen := waits.GetOnce(c.Tx, c.User, c.Text(OptOnce))
	return seen && c.Has(OptOnce)
}

// CheckName refuses what cannot be a name.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("the %s is empty", what)
	case !utf8.ValidString(name):
		return fmt.Errorf("the %s is not UTF-8", what)
	}
	return nil
}

// attempt runs the handler all or not at all.
func (c *Call) attempt() (err error) {
	start, written := c.x.beginStep(c.Tx), c.Out.Len()
	defer func() {
		// A fault here would be replayed by every member at every start, so it must not end the process.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error in %s, which changed nothing: %v", c.Command.Name, fault)
			c.notify(err)
		}
		if err != nil && !errors.Is(err, errWaiting) {
			c.x.rollback(c.Tx, start)
			c.Out.Truncate(written)
		}
	}()
	if err := c.checkGuards(); err != nil {
		return err
	}
	err = c.Command.run(c)
	if c.Tracker != 0 && err == nil {
		c.track(start.events)
	}
	return err
}

// track tells the member of a client that caches which keys it has read, and which it changed itself.
func (c *Call) track(firstEvent int) {
	if c.Ticket.Origin != c.x.member.Origin {
		return
	}
	for i := firstEvent; i < c.Tx.EventCount(); i++ {
		if e := c.Tx.Event(i); e.Type == keyspace.KeyChanged {
			e.Token = c.Tracker
		}
	}
	if c.Command.Kind == Read && c.Command.Space() == KeySpace {
		for key := range c.Names() {
			c.Tx.Emit(keyspace.Event{Type: keyspace.KeyRead, DB: c.DB, Name: key, Token: c.Tracker})
		}
	}
}

func (c *Call) checkGuards() error {
	c.actor = sessions.Actor{User: c.User, Force: c.Has(OptForce)}
	if c.Has(OptSession) {
		s, err := sessions.Resolve(c.Tx, c.Text(OptSession), c.User)
		if err != nil {
			return err
		}
		c.actor.Session = s.ID
	}
	if c.Has(OptFence) {
		return c.checkFence(c.Text(OptFence), c.NumberAt(int(c.optionAt[OptFence])+1))
	}
	return nil
}

// page collects up to COUNT of the names that scan yields from the point that PREFIX and AFTER give.
func (c *Call) page(scan func(prefix, from string, yield func(string) bool)) []string {
	prefix, after, from := c.Text(OptPrefix), c.Text(OptAfter), ""
	switch {
	case !c.Has(OptAfter) || after < prefix:
	case len(after) >= len(prefix) && after[:len(prefix)] == prefix:
		from = keyspace.After(after[len(prefix):])
	default:
		return nil
	}
	var names []string
	count := c.Count()
	scan(prefix, from, func(name string) bool {
		if c.mayRead(name) {
			names = append(names, name)
		}
		return len(names) < count
	})
	return names
}

// spill keeps a long reply out of one buffer, whose every growth would copy it while writers wait.
func (c *Call) spill() {
	if c.x.Spill != nil {
		c.x.Spill()
	}
}
