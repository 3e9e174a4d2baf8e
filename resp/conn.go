package resp

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

const (
	minReadBytes = 2 << 10
	maxReadBytes = 64 << 10
	lingerTime   = 250 * time.Millisecond

	redconBufferBytes = 4096
)

// A Conn guards redcon, whose parser has no limits: it panics on a huge length,
// spins on a huge count, recurses on each short read, and grows its buffer for as
// long as reads end inside a command. So Read passes on only commands that are
// whole, well formed and within Limit.
//
// Write and Close are safe from any goroutine; the rest belongs to the Handler's.
type Conn struct {
	net.Conn
	// Limit applies to the commands that have not reached the Handler yet.
	Limit Limit

	buffer  []byte // buffer[framed:] is input that has not been framed
	framed  int
	framer  framer
	next    []byte // what redcon has yet to read of the next whole command
	readErr error
	// pending counts the framed commands that no pipeline has yet. redcon has a second
	// buffer, which hides some of them each time that its first one fills.
	pending int

	stretched bool // redcon has been given a large command
}

// Read gives redcon whole commands, or the next piece of one that is larger than p.
func (c *Conn) Read(p []byte) (int, error) {
	if len(c.next) == 0 && c.stretched {
		// redcon uses only the start of its stretched buffer from now on, but keeps all
		// of it until that start overflows. A long blank line does that.
		c.next, c.stretched = append(bytes.Repeat([]byte{' '}, redconBufferBytes), '\n'), false
	}
	for len(c.next) == 0 {
		if err := c.frameNext(); err != nil {
			w := Writer{}
			w.Error(err)
			_, _ = c.Write(w.Buf) // the connection ends either way
			c.Hangup()
			return 0, err
		}
		if len(c.next) == 0 {
			if c.readErr != nil {
				return 0, c.readErr
			}
			c.compact()
			c.readErr = c.fill()
		}
	}
	n := 0
	for len(c.next) > 0 && (n == 0 || len(c.next) <= len(p)-n) {
		c.stretched = c.stretched || len(c.next) > maxReadBytes
		copied := copy(p[n:], c.next)
		n += copied
		if c.next = c.next[copied:]; len(c.next) > 0 {
			break
		}
		_ = c.frameNext() // an error waits for the next Read: the commands before it may lift the limit
	}
	return n, nil
}

// Write skips the empty flush that redcon makes after every pipeline.
func (c *Conn) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return c.Conn.Write(p)
}

func (c *Conn) frameNext() error {
	for {
		command, size, err := c.framer.frame(c.buffer[c.framed:], c.Limit)
		c.next = command
		c.framed += size
		if command != nil {
			c.pending++
		}
		if size == 0 || command != nil {
			return err
		}
	}
}

func (c *Conn) compact() {
	unframed := c.buffer[c.framed:]
	switch {
	case c.framed == 0:
	case cap(c.buffer) > maxIdleBufferBytes && len(unframed) < maxReadBytes:
		c.buffer = slices.Clone(unframed)
	default:
		c.buffer = c.buffer[:copy(c.buffer, unframed)]
	}
	c.framed, c.next = 0, nil
}

// fill reads once. The buffer grows with what has arrived, never with what was announced.
func (c *Conn) fill() error {
	if cap(c.buffer)-len(c.buffer) < minReadBytes/2 {
		c.buffer = slices.Grow(c.buffer, max(minReadBytes, len(c.buffer)))
	}
	n, err := c.Conn.Read(c.buffer[len(c.buffer):cap(c.buffer)])
	c.buffer = c.buffer[:len(c.buffer)+n]
	if len(c.buffer) == cap(c.buffer) && cap(c.buffer) < maxReadBytes {
		c.buffer = slices.Grow(c.buffer, len(c.buffer)) // so that a deep pipeline arrives in one read
	}
	return err
}

// HasInput reports whether the client has sent more than the Handler has been given.
func (c *Conn) HasInput() bool { return c.pending > 0 || c.framed < len(c.buffer) }

// WatchForClose reads ahead while the Handler blocks, because nothing else would
// notice the client leaving. The channel closes if it does, or if it sends more
// than Limit meanwhile. The Handler must call stop before it returns.
func (c *Conn) WatchForClose() (closed <-chan struct{}, stop func()) {
	gone, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for c.readErr == nil {
			err := c.fill()
			if errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
			if c.readErr = err; len(c.buffer)-c.framed > c.Limit.Bytes+maxReadBytes {
				c.readErr = c.Limit.exceeded()
			}
		}
		close(gone)
	}()
	return gone, func() {
		_ = c.SetReadDeadline(time.Unix(1, 0)) // fails only once closed, which also ends the read
		<-stopped
		_ = c.SetReadDeadline(time.Time{})
	}
}

// Hangup closes the connection after a last reply. Closing with input unread would
// reset the connection, and the client could lose that reply.
func (c *Conn) Hangup() {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.Conn)
	}
	_ = c.Close()
	c.buffer, c.framed, c.framer, c.next, c.readErr = nil, 0, framer{}, nil, net.ErrClosed
}
