package commands

import (
	"fmt"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// remainsFormat is the text of the placeholder that stands for the names of a large drop.
const remainsFormat = "%d %d"

func dropDomain(c *Call) error {
	d := nodes.GetDomain(c.Tx, c.Args[0])
	keeper := ""
	if c.Has(OptOnce) { // a resend needs the names again
		keeper = waits.OnceKey(c.User, c.Text(OptOnce))
	}
	names, left, err := d.Drop(c.Tx, c.actor, keeper)
	switch {
	case !c.mayRead(d.Name):
		c.Out.Array(0)
	case left.Nodes > 0:
		c.Out.Placeholder(fmt.Sprintf(remainsFormat, left.ID, left.Nodes))
	default:
		c.Out.Strings(names)
	}
	return err
}

// FillIn replaces the placeholders in the replies that Deferred commands wrote from start on.
// A member does this outside the log, so that a long reply holds up no one else.
func (x *Executor) FillIn(tx *keyspace.Tx, out *resp.Writer, start int) {
	c := Call{Tx: tx, Out: out, x: x}
	out.FillIn(start, func(placeholder string) {
		var left nodes.Remains
		_, _ = fmt.Sscanf(placeholder, remainsFormat, &left.ID, &left.Nodes) // dropDomain wrote it
		if count, _ := countUpTo(left.Names(tx), int(left.Nodes)); count < int(left.Nodes) {
			out.Error(resp.Uncertain.Errorf("the domain was dropped, but this member no longer has the names of its nodes"))
			return
		}
		out.Array(int(left.Nodes))
		for name := range left.Names(tx) {
			out.Bulk(name)
			c.spill()
		}
	})
}
