//go:build unix

package cli_test

import (
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A cable carries connections to one member, and can go silent.
type cable struct {
	listener net.Listener
	silent   atomic.Bool
}

func newCable(t *testing.T, member string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cable{listener: listener}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", member)
			if err != nil {
				_ = near.Close()
				continue
			}
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return c
}

// carry drops a connection that has lost bytes, once the silence is over.
func (c *cable) carry(from, to net.Conn) {
	defer to.Close()
	buffer, lost := make([]byte, 4096), false
	for {
		n, err := from.Read(buffer)
		switch silent := c.silent.Load(); {
		case err != nil, lost && !silent:
			return
		case silent:
			lost = true
		default:
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (c *cable) addr() string { return c.listener.Addr().String() }
func (c *cable) silence()     { c.silent.Store(true) }
func (c *cable) mend()        { c.silent.Store(false) }
