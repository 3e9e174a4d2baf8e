package resp

import (
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A recording plays one client's input to Serve in reads of a set size, which a socket
// cannot promise. It is the listener, the connection and the handler.
type recording struct {
	net.Conn
	input     string
	readBytes int
	accepted  bool
	done      chan struct{}

	commands   [][]string
	written    string
	deepestRun int // of the stack, in frames
}

func play(t *testing.T, input string, readBytes int, limit Limit) *recording {
	r := &recording{input: input, readBytes: readBytes, done: make(chan struct{})}
	require.NoError(t, Serve(r, func(conn *Conn) Handler {
		conn.Limit = limit
		return r
	}))
	return r
}

func (r *recording) Accept() (net.Conn, error) {
	if r.accepted {
		<-r.done
		return nil, net.ErrClosed
	}
	r.accepted = true
	return r, nil
}

func (r *recording) Read(p []byte) (int, error) {
	if r.input == "" {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), r.readBytes)], r.input)
	if r.input = r.input[n:]; r.input == "" {
		r.deepestRun = runtime.Callers(0, make([]uintptr, 1000))
	}
	return n, nil
}

func (r *recording) Write(p []byte) (int, error) {
	r.written += string(p)
	return len(p), nil
}

func (r *recording) Serve(pipeline [][]string) bool {
	for _, words := range pipeline {
		r.commands = append(r.commands, slices.Clone(words))
	}
	return true
}

func (r *recording) Closed()              { close(r.done) }
func (r *recording) Close() error         { return nil }
func (r *recording) Addr() net.Addr       { return &net.TCPAddr{} }
func (r *recording) RemoteAddr() net.Addr { return r.Addr() }

// redcon would recurse, and parse from the start, for each byte.
func TestOneByteReads(t *testing.T) {
	words := strings.Fields(strings.Repeat("word ", 10000))
	for _, input := range []string{command(words...), strings.Join(words, " ") + "\r\n"} {
		r := play(t, input, 1, testLimit)
		assert.Equal(t, [][]string{words}, r.commands)
		assert.Less(t, r.deepestRun, 30)
	}
}

// FuzzServe checks that redcon accepts all that the guard passes, however the input is cut.
func FuzzServe(f *testing.F) {
	f.Add(command("SET", "k", "")+"*0\r\n\r\nGET \"a\\x41\" 'b'\n"+command("PING"), uint8(0))
	f.Add("*002\r\n$01\r\na\r\n$0\r\n\r\n*1\r\n$-2\r\n", uint8(3))
	f.Add(command(strings.Repeat("v", 5000))+"POST / HTTP/1.1\r\n", uint8(200))
	f.Fuzz(func(t *testing.T, input string, readBytes uint8) {
		limit := Limit{Bytes: 6000, Name: "the limit"}
		var want [][]string
		wantWritten := Writer{}
		for rest := []byte(input); ; {
			framed, size, err := new(framer).frame(rest, limit)
			if err != nil {
				wantWritten.Error(err)
			}
			if size == 0 {
				break
			}
			if rest = rest[size:]; framed != nil {
				want = append(want, wordsOf(t, string(framed)))
			}
		}
		r := play(t, input, int(readBytes)+1, limit)
		require.Equal(t, want, r.commands)
		require.Equal(t, string(wantWritten.Buf), r.written)
	})
}

func wordsOf(t *testing.T, framed string) (words []string) {
	array, rest, err := Parse(framed)
	require.NoError(t, err)
	require.Empty(t, rest)
	for _, item := range array.Items {
		words = append(words, item.Text)
	}
	return words
}
