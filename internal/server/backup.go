package server

import (
	"net"

	"github.com/park/park/commands"
	"github.com/park/park/internal/wire"
)

// backUp streams a snapshot that has every write acknowledged before the call.
func (c *connection) backUp(inv *commands.Invocation) error {
	if err := c.catchUpAs(inv); err != nil {
		return err
	}
	c.server.notices.warn("sending a backup", "user", c.caller.User, "address", c.caller.Address)
	snapshot := c.server.node.Store.Snapshot()
	defer snapshot.Release()
	if err := snapshot.Encode(bulkStream{c}); err != nil {
		return err
	}
	c.out.Bulk("")
	return nil
}

// A bulkStream sends each write as one bulk string.
type bulkStream struct{ c *connection }

func (s bulkStream) Write(p []byte) (int, error) {
	if s.c.out.Bulk(wire.Freeze(p)); !s.c.flush() {
		return 0, net.ErrClosed
	}
	return len(p), nil
}
