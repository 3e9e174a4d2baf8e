package redisdiff

import (
	"bufio"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/resp"
)

// A reply keeps what client libraries hide, such as which kind of nil it is.
type reply struct {
	line  string // the first, with a bulk string's content in place of its length
	items []reply
}

func (r reply) String() string { return exactly.canonical(r) }

type conn struct {
	t       *testing.T
	socket  net.Conn
	replies *bufio.Reader
}

func dial(t *testing.T, address string, protocol resp.Protocol) *conn {
	c := &conn{t: t}
	harness.Eventually(t, address+" listens", func() bool {
		socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		c.socket = socket
		return err == nil
	})
	t.Cleanup(func() { _ = c.socket.Close() })
	c.replies = bufio.NewReader(c.socket)
	require.NotEmpty(t, c.do("HELLO", strconv.Itoa(int(protocol))).items)
	return c
}

func (c *conn) do(words ...string) reply {
	var request resp.Writer
	request.Strings(words)
	require.NoError(c.t, c.socket.SetDeadline(time.Now().Add(harness.Patience)))
	_, err := c.socket.Write(request.Buf)
	require.NoError(c.t, err)
	return c.read()
}

func (c *conn) read() reply {
	line, err := c.replies.ReadString('\n')
	require.NoError(c.t, err)
	r := reply{line: strings.TrimSuffix(line, "\r\n")}
	size, _ := strconv.Atoi(r.line[1:])
	switch kind := resp.Kind(line[0]); {
	case size < 0 && kind == resp.KindBulk:
		r.line = "nil"
	case kind == resp.KindBulk:
		content := make([]byte, size+len("\r\n"))
		_, err := io.ReadFull(c.replies, content)
		require.NoError(c.t, err)
		r.line = "$" + string(content[:size])
	case kind == resp.KindMap:
		size *= 2
		fallthrough
	case kind == resp.KindArray || kind == resp.KindSet:
		for range size {
			r.items = append(r.items, c.read())
		}
	}
	return r
}

func startRedis(t *testing.T) (address string) {
	program := harness.Need(t, "redis-server")
	version, err := harness.Command(t.Context(), program, "--version").Output()
	require.NoError(t, err)
	if !strings.Contains(string(version), "v=7.0.") {
		harness.Skip(t, "this needs redis-server 7.0: later versions print scores and some errors differently")
	}
	address = harness.FreeAddr(t)
	host, port, _ := net.SplitHostPort(address)
	// A high hz ends short waits promptly. In a listpack, Redis has a second way to print large scores.
	server := harness.Command(t.Context(), program, "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir(),
		"--hz", "500", "--zset-max-listpack-entries", "0")
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return address
}
