package harness

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/resp"
)

// A Conn is one connection with no client library in the way: it never reconnects, and
// sending is apart from reading. Only Next may be called off the test's own goroutine.
type Conn struct {
	net.Conn

	t      testing.TB
	buffer []byte
	unread string
}

// Dial connects, and sends nothing. The connection is closed when the test ends.
func Dial(t testing.TB, address string) *Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &Conn{Conn: conn, t: t, buffer: make([]byte, 4<<10)}
}

// Encode returns a command as it goes over the wire.
func Encode(words ...any) string {
	var out resp.Writer
	out.Array(len(words))
	for _, word := range words {
		out.Bulk(fmt.Sprint(word))
	}
	return string(out.Buf)
}

// SendRaw writes bytes as they are.
func (c *Conn) SendRaw(text string) {
	c.t.Helper()
	require.NoError(c.t, c.SetWriteDeadline(time.Now().Add(Patience)))
	_, err := c.Write([]byte(text))
	require.NoError(c.t, err)
}

// Send writes one command.
func (c *Conn) Send(words ...any) {
	c.t.Helper()
	c.SendRaw(Encode(words...))
}

// Next reads a reply or a message. It fails if the connection ends, or none comes within Patience.
func (c *Conn) Next() (Reply, error) {
	for {
		if value, rest, err := resp.Parse(c.unread); err == nil {
			c.unread = rest
			return Reply(value), nil
		}
		if len(c.unread) > len(c.buffer) {
			c.buffer = make([]byte, 2*len(c.unread))
		}
		_ = c.SetReadDeadline(time.Now().Add(Patience)) // a failure shows in the read
		n, err := c.Read(c.buffer)
		if c.unread += string(c.buffer[:n]); n == 0 {
			return Reply{}, err
		}
	}
}

// Reply is Next for a reply that must come.
func (c *Conn) Reply() Reply {
	c.t.Helper()
	reply, err := c.Next()
	require.NoError(c.t, err)
	return reply
}

// Do sends a command and returns its reply, which may be an error.
func (c *Conn) Do(words ...any) Reply {
	c.t.Helper()
	c.Send(words...)
	return c.Reply()
}

// Must is Do for a command that must give neither an error nor nil.
func (c *Conn) Must(words ...any) Reply {
	c.t.Helper()
	reply := c.Do(words...)
	require.True(c.t, reply.Kind != resp.KindError && reply.Kind != resp.KindNull, "%.100v gave %s", words, reply)
	return reply
}

// AwaitClose returns what the server still sends before it closes the connection.
func (c *Conn) AwaitClose() (replies []Reply) {
	c.t.Helper()
	for {
		reply, err := c.Next()
		if err != nil {
			require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded, "the connection stayed open")
			return replies
		}
		replies = append(replies, reply)
	}
}

// A Reply is what a server sent.
type Reply resp.Value

// String gives a string or a number as it is, an error after a dash, "nil", or items in brackets.
func (r Reply) String() string {
	switch r.Kind {
	case resp.KindNull:
		return "nil"
	case resp.KindError:
		return "-" + r.Text
	case resp.KindInt, resp.KindBool:
		return strconv.FormatInt(r.Int, 10)
	case resp.KindArray, resp.KindMap, resp.KindSet, resp.KindPush:
		return fmt.Sprint(r.List())
	default:
		return r.Text
	}
}

// List returns the items of an aggregate.
func (r Reply) List() []Reply {
	items := make([]Reply, len(r.Items))
	for i, item := range r.Items {
		items[i] = Reply(item)
	}
	return items
}

// Field returns a field of a record, or nil.
func (r Reply) Field(name string) Reply {
	for i := 0; i+1 < len(r.Items); i += 2 {
		if r.Items[i].Text == name {
			return Reply(r.Items[i+1])
		}
	}
	return Reply{Kind: resp.KindNull}
}

// Code returns the first word of an error, or "" for any other reply.
func (r Reply) Code() string {
	if r.Kind != resp.KindError {
		return ""
	}
	code, _, _ := strings.Cut(r.Text, " ")
	return code
}
