package server

import (
	"cmp"
	"errors"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/upstream"
)

func (c *connection) cutoverState() (state commands.Cutover, err error) {
	err = c.catchUp()
	c.server.node.Store.View(func(tx *keyspace.Tx) { state = commands.ReadCutover(tx) })
	return state, err
}

func (c *connection) cutoverStatus(*commands.Invocation) error {
	state, err := c.cutoverState()
	if err == nil {
		c.out.Map(2)
		c.out.Field("phase", cmp.Or(string(state.Phase), "none"))
		c.out.IntField("copied", state.Copied)
	}
	return err
}

func (c *connection) surveyCutover(inv *commands.Invocation) error {
	return c.reportCutover(func(gate *upstream.Gate) (upstream.Report, error) { return gate.Survey(inv.Args[0]) })
}

func (c *connection) runCutover(inv *commands.Invocation) error {
	return c.reportCutover(func(gate *upstream.Gate) (upstream.Report, error) {
		return gate.Cutover(inv.Args[0], inv.Has(commands.OptForce))
	})
}

func (c *connection) reportCutover(act func(*upstream.Gate) (upstream.Report, error)) error {
	switch state, err := c.cutoverState(); {
	case err != nil:
		return err
	case state.Phase == commands.Switched:
		return errors.New("the cutover has been made already")
	case c.server.gate == nil:
		return errors.New("this member was started without --upstream")
	}
	report, err := act(c.server.gate)
	if err != nil {
		return err
	}
	c.out.Map(5)
	c.out.IntField("keys", report.Keys)
	c.out.Bulk("clients")
	c.out.Strings(report.Clients)
	c.out.Bulk("left")
	c.out.Strings(report.Left)
	c.out.IntField("left_count", report.LeftCount)
	c.out.IntField("pause", report.Pause.Milliseconds())
	return nil
}

func (c *connection) abandonCutover(*commands.Invocation) error {
	if c.server.gate.Active() {
		return errors.New("first restart every member without --upstream")
	}
	if err := c.catchUp(); err != nil {
		return err
	}
	if err := upstream.Send(c.server.node, commands.StepAbandon.Command("")); err != nil {
		return err
	}
	return c.ok()
}
