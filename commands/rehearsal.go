package commands

import (
	"errors"
	"fmt"
	"strings"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/script"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// maxOutcomeBytes keeps an entry within what the log takes, whatever its scripts do.
const maxOutcomeBytes = 24 << 20

// maxScriptWork bounds what a script's commands do, which Lua's own budget cannot see.
// It is checked before each command, so one alone may do as much as it could outside.
const maxScriptWork = 100_000

// An Outcome is what a script did when the leader rehearsed it. The log holds outcomes
// and only the leader runs Lua, so no script can split the members or fail on replay.
type Outcome struct {
	Effects [][]string // the commands to run again
	Reply   string     // encoded for the caller; an error's text if Stopped
	Stopped bool       // then it changed nothing
}

type scriptRunner struct {
	engine     *script.Engine // made on first use
	rehearsing bool
	outcomes   []Outcome // gathered in a rehearsal, or left to perform
	bytes      int       // gathered
}

// Rehearse runs apply, returns the outcomes of its scripts, and undoes it.
func (x *Executor) Rehearse(tx *keyspace.Tx, apply func()) []Outcome {
	start, notices := x.beginStep(tx), len(x.Notices)
	if x.scripts.engine == nil {
		x.scripts.engine = script.NewEngine()
	}
	x.scripts = scriptRunner{engine: x.scripts.engine, rehearsing: true}
	apply()
	x.rollback(tx, start)
	x.Notices = x.Notices[:notices]
	outcomes := x.scripts.outcomes
	x.Perform(nil)
	return outcomes
}

// Perform gives the outcomes for the scripts that come next, on the state that the rehearsal saw.
func (x *Executor) Perform(outcomes []Outcome) {
	x.scripts = scriptRunner{engine: x.scripts.engine, outcomes: outcomes}
}

// outcome returns what rehearse gives on the leader, there or later from the log.
func (s *scriptRunner) outcome(rehearse func(*Outcome) error) (o Outcome, err error) {
	switch {
	case s.rehearsing:
		if err := rehearse(&o); err != nil {
			o = Outcome{Stopped: true, Reply: resp.TextOf(err)}
		}
		s.outcomes = append(s.outcomes, o)
	case len(s.outcomes) == 0:
		return o, errors.New("the log has no outcome for this script")
	default:
		o, s.outcomes = s.outcomes[0], s.outcomes[1:]
	}
	if o.Stopped {
		return o, resp.ParseError(o.Reply)
	}
	return o, nil
}

func (s *scriptRunner) spend(texts ...string) error {
	for _, text := range texts {
		s.bytes += len(text) + 4
	}
	if s.bytes > maxOutcomeBytes {
		return fmt.Errorf("the writes and replies of the scripts running together are over the limit of %d bytes", maxOutcomeBytes)
	}
	return nil
}

func (c *Call) compileScript(sha, body string) error {
	_, err := c.x.scripts.outcome(func(*Outcome) error { return c.x.scripts.engine.Compile(sha, body) })
	return err
}

func (c *Call) runScript(sha, body string, keys, argv []string) error {
	scripts := &c.x.scripts
	req := *c.Request // a script's SELECT ends with it
	o, err := scripts.outcome(func(o *Outcome) error {
		spent := scripts.bytes
		err := c.rehearseScript(&req, o, sha, body, keys, argv)
		if err != nil {
			scripts.bytes = spent
		}
		return err
	})
	if err != nil {
		return err
	}
	if !scripts.rehearsing {
		discard := resp.Writer{Discard: true}
		for _, words := range o.Effects {
			_ = c.nested(&req, &discard).execute(words) // the script has dealt with any error
		}
	}
	c.Out.Raw(o.Reply)
	return nil
}

func (c *Call) rehearseScript(req *Request, o *Outcome, sha, body string, keys, argv []string) error {
	scripts := &c.x.scripts
	if err := scripts.engine.Compile(sha, body); err != nil {
		return err
	}
	readOnly := strings.HasSuffix(c.Command.Name, "_RO")
	var replies resp.Writer
	workLimit := c.Tx.Work() + maxScriptWork
	call := func(words []string, protocol resp.Protocol) (string, error) {
		if c.Tx.Work() > workLimit {
			return "", script.LimitError("its commands read or wrote more than %d records", maxScriptWork)
		}
		replies.Buf, replies.Protocol = replies.Buf[:0], protocol
		inner := c.nested(req, &replies)
		err := inner.parseForScript(words, readOnly)
		if err == nil {
			// A read matters later only to a client that caches.
			if inner.Kind() == Write || inner.Kind() == Local || c.Tracker != 0 {
				if err := scripts.spend(words...); err != nil {
					return "", err
				}
				o.Effects = append(o.Effects, words)
			}
			err = inner.dispatch()
		}
		if err != nil {
			replies.Error(err)
		} else if inner.Command.Has(Deferred) {
			c.x.FillIn(c.Tx, &replies, 0)
		}
		return string(replies.Buf), nil
	}
	out := resp.Writer{Protocol: c.Protocol}
	if err := scripts.engine.Run(sha, body, keys, argv, call, &out); err != nil {
		return err
	}
	o.Reply = wire.Freeze(out.Buf)
	return scripts.spend(o.Reply)
}

func (c *Call) parseForScript(words []string, readOnly bool) (err error) {
	c.Invocation, err = c.x.table.Parse(words)
	switch {
	case c.Command == nil || c.Command.Has(Internal):
		return resp.Err.Errorf("Unknown Redis command called from script")
	case err != nil && !c.Command.IsPark():
		return resp.Err.Errorf("Wrong number of args calling Redis command from script")
	case err != nil:
		return err
	case c.Command.Has(NoScript) || c.Command.run == nil:
		return resp.Err.Errorf("This Redis command is not allowed from script")
	case readOnly && c.Kind() == Write:
		return resp.Err.Errorf("Write commands are not allowed from read-only scripts.")
	}
	return nil
}
