package resp

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testLimit = Limit{Bytes: 8 << 20, Name: "--max-command"}

// An echo answers each command with its words, and obeys QUIT, LIMIT and BLOCK.
type echo struct {
	conn    *Conn
	release <-chan struct{} // ends a BLOCK
	closed  chan<- struct{}
}

func (e echo) Serve(pipeline [][]string) bool {
	for _, words := range pipeline {
		if _, err := e.conn.Write([]byte(command(words...))); err != nil {
			return false
		}
		switch words[0] {
		case "QUIT":
			return false
		case "LIMIT":
			e.conn.Limit.Bytes = 4 * testLimit.Bytes
		case "BLOCK":
			gone, stop := e.conn.WatchForClose()
			select {
			case <-gone:
				stop()
				return false
			case <-e.release:
				stop()
			}
		}
	}
	return true
}

func (e echo) Closed() { e.closed <- struct{}{} }

func command(words ...string) string {
	var w Writer
	w.Strings(words)
	return string(w.Buf)
}

type testClient struct {
	*net.TCPConn
	t               *testing.T
	release, closed chan struct{}
	listener        net.Listener
}

// connect starts a server on loopback, and returns its one client.
func connect(t *testing.T) testClient {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := testClient{t: t, release: make(chan struct{}), closed: make(chan struct{}, 1), listener: listener}
	served := make(chan error)
	go func() {
		served <- Serve(listener, func(conn *Conn) Handler {
			conn.Limit = testLimit
			return echo{conn, c.release, c.closed}
		})
	}()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	c.TCPConn, _ = conn.(*net.TCPConn)
	t.Cleanup(func() {
		_, _ = conn.Close(), listener.Close()
		assert.NoError(t, <-served)
	})
	return c
}

// exchange sends input, closes that direction, and returns all that comes back.
func (c testClient) exchange(input string) string {
	go func() {
		_, _ = io.WriteString(c, input) // the server may hang up first
		_ = c.CloseWrite()
	}()
	output, err := io.ReadAll(c)
	require.NoError(c.t, err)
	return string(output)
}

func (c testClient) send(input string) {
	_, err := io.WriteString(c, input)
	require.NoError(c.t, err)
}

func (c testClient) expect(want string) {
	got := make([]byte, len(want))
	_, err := io.ReadFull(c, got)
	require.NoError(c.t, err)
	require.Equal(c.t, want, string(got))
}

func TestBadInputGetsAnErrorAndRunsNothingMore(t *testing.T) {
	for input, cause := range map[string]string{
		"*1\r\n$9223372036854775807\r\n":  "invalid bulk length",
		"*1\r\n$18446744073709551617\r\n": "invalid bulk length",
		"*1\r\n$999999999999999999\r\n":   "larger than 8388608 bytes (--max-command)",
		"*1\r\n$8388608\r\n":              "larger than 8388608 bytes (--max-command)",
		"*1\r\n$-1\r\n":                   "invalid bulk length",
		"*1\r\n$-2\r\n":                   "invalid bulk length",
		"*1\r\n$\r\n":                     "invalid bulk length",
		"*9223372036854775807\r\n":        "invalid multibulk length",
		"*2000000\r\n":                    "invalid multibulk length",
		"*x\r\n":                          "invalid multibulk length",
		"*1\n":                            "invalid multibulk length",
		"*1\r\n:1\r\n":                    "expected '$', got ':'",
		"*1\r\n*1\r\n":                    "expected '$', got '*'",
		"*1\r\n$1\r\nab\r\n":              "longer than its stated length",
		"SET k \"open\r\n":                "unbalanced quotes",
		"SET k 'a'b\r\n":                  "unbalanced quotes",

		strings.Repeat("a ", maxInlineBytes): "the limit for inline commands",

		"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nFLUSHALL\r\n": "not HTTP",
		"GET /key HTTP/1.1\r\n\r\n":                              "not HTTP",
		"OPTIONS * HTTP/1.1\r\n\r\n":                             "not HTTP",
		"host: localhost\r\nFLUSHALL\r\n":                        "not HTTP",
	} {
		t.Run(fmt.Sprintf("%.30q", input), func(t *testing.T) {
			output := connect(t).exchange(command("before") + input + command("after"))
			failure, answered := strings.CutPrefix(output, command("before"))
			assert.True(t, answered)
			assert.Regexp(t, `^-ERR Protocol error: [^\r\n]*\r\n$`, failure)
			assert.Contains(t, failure, cause)
		})
	}
}

func TestInlineCommands(t *testing.T) {
	for input, want := range map[string]string{
		"PING\n":                         command("PING"),
		"\r\n \t\r\n  get   k \r\n":      command("get", "k"),
		"*0\r\n*-1\r\nPING\r\n":          command("PING"),
		`SET "a b" "\x41\n\"" ""` + "\n": command("SET", "a b", "A\n\"", ""),
		`SET 'it\'s \n' k"ey"` + "\n":    command("SET", `it's \n`, "key"),
		"GET HTTP/1.1\r\n":               command("GET", "HTTP/1.1"),
		"PING\nunfinished":               command("PING"),

		strings.Repeat("a ", 30000) + "\n": command(strings.Fields(strings.Repeat("a ", 30000))...),
	} {
		assert.Equal(t, want, connect(t).exchange(input), "%.30q", input)
	}
}

// assertEchoed compares checksums, so that a failure does not print megabytes.
func assertEchoed(t *testing.T, input string) {
	assert.Equal(t, crc32.ChecksumIEEE([]byte(input)), crc32.ChecksumIEEE([]byte(connect(t).exchange(input))))
}

func TestLargeCommandsAndDeepPipelinesArriveWhole(t *testing.T) {
	var input strings.Builder
	for i := range 5000 {
		input.WriteString(command("SET", fmt.Sprint(i), strings.Repeat("\r\n", i%70)))
		if i%1000 == 0 {
			input.WriteString(command("SET", strings.Repeat("v", i*i/8)))
			input.WriteString(command(make([]string, 1+20*i)...))
		}
	}
	assertEchoed(t, input.String())
}

func TestALimitLiftedByOneCommandAppliesToTheNext(t *testing.T) {
	assertEchoed(t, command("LIMIT")+command(strings.Repeat("v", testLimit.Bytes)))
}

// redcon would go on with the rest of the pipeline, and a plain close could lose the reply.
func TestNothingRunsAfterAHangup(t *testing.T) {
	assert.Equal(t, command("QUIT"), connect(t).exchange(command("QUIT")+strings.Repeat(command("after"), 50000)))
}

func TestABlockedHandlerLearnsOfADisconnect(t *testing.T) {
	c := connect(t)
	c.send(command("BLOCK"))
	c.expect(command("BLOCK"))
	c.send(command("behind"))
	require.NoError(t, c.Close())
	<-c.closed
}

func TestInputBehindABlockedCommandIsKeptWithinTheLimit(t *testing.T) {
	c := connect(t)
	behind := command("behind", strings.Repeat("v", 20000))
	for range 3 {
		c.send(command("BLOCK"))
		c.expect(command("BLOCK"))
		c.send(behind[:15000])
		c.release <- struct{}{}
		c.send(behind[15000:])
		c.expect(behind)
	}
	c.send(command("BLOCK"))
	c.expect(command("BLOCK"))
	_, _ = io.WriteString(c, strings.Repeat(behind, 2*testLimit.Bytes/len(behind))) // the server hangs up meanwhile
	<-c.closed
}

func TestClosingTheListenerEndsItsConnections(t *testing.T) {
	c := connect(t)
	c.send(command("BLOCK"))
	c.expect(command("BLOCK"))
	require.NoError(t, c.listener.Close())
	<-c.closed
	_, err := bufio.NewReader(c).ReadByte()
	assert.ErrorIs(t, err, io.EOF)
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// redcon reuses its buffer only if a read happens to end between commands.
func TestASteadyPipelineTakesSteadyMemory(t *testing.T) {
	c, one := connect(t), command("SET", "key", strings.Repeat("v", 3001))
	before := memoryInUse()
	c.send(one[:100])
	for range 3000 {
		c.send(one[100:] + one[:100])
		c.expect(one)
	}
	assert.Less(t, memoryInUse()-before, int64(1<<20))
}

func TestAnAnnouncedLengthTakesNoMemory(t *testing.T) {
	c := connect(t)
	before := memoryInUse()
	c.send(command("PING") + "*1000000\r\n$8000000\r\nv")
	c.expect(command("PING"))
	assert.Less(t, memoryInUse()-before, int64(1<<20))
}

func TestALargeCommandLeavesNoLargeBuffer(t *testing.T) {
	c := connect(t)
	before := memoryInUse()
	large := command(strings.Repeat("v", testLimit.Bytes/2))
	c.send(large)
	c.expect(large)
	for range 2 {
		c.send(command("PING"))
		c.expect(command("PING"))
	}
	assert.Less(t, memoryInUse()-before, int64(1<<20))
}
