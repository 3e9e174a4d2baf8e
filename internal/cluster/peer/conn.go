// Package peer connects members to each other: their addresses, and a handshake in
// which both sides prove that they know the cluster secret without sending it.
package peer

import (
	"bufio"
	"encoding/json"
	"net"

	"github.com/park/park/internal/wire"
)

const (
	maxFrameBytes = 64 << 20
	maxKeptBytes  = 2 << 20
)

// A Conn carries frames. One goroutine may read while another writes.
type Conn struct {
	net.Conn
	reader  *bufio.Reader
	in, out []byte
}

func newConn(conn net.Conn) *Conn {
	return &Conn{Conn: conn, reader: bufio.NewReaderSize(conn, 32<<10)}
}

// Read is for a connection that has no frames after its handshake.
func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Frame starts a frame for Send.
func (c *Conn) Frame() wire.Buf { return wire.NewFrame(c.out) }

// Send writes a frame.
func (c *Conn) Send(frame wire.Buf) error {
	_, err := c.Write(frame.Seal())
	c.out = keep(frame)
	return err
}

// Receive returns the next frame's fields, whose strings are valid until the next Receive.
func (c *Conn) Receive() (wire.Reader, error) {
	body, err := wire.ReadFrame(c.reader, c.in, maxFrameBytes)
	c.in = keep(body)
	return wire.Read(wire.Freeze(body)), err
}

func keep(buffer []byte) []byte {
	if cap(buffer) > maxKeptBytes {
		return nil
	}
	return buffer
}

// SendJSON writes a message whose speed does not matter.
func SendJSON[T any](c *Conn, message T) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.Send(append(c.Frame(), data...))
}

// ReceiveJSON reads what SendJSON wrote.
func ReceiveJSON[T any](c *Conn) (message T, err error) {
	fields, err := c.Receive()
	if err == nil {
		err = json.Unmarshal([]byte(fields.Rest()), &message)
	}
	return message, err
}
