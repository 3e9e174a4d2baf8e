package script

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/resp"
)

func TestScriptsReplyAsRedisDoes(t *testing.T) {
	server := startRedis(t)
	corpus, err := os.ReadFile("testdata/scripts.txt")
	require.NoError(t, err)
	bodies := []string{"local a = 1\n\nerror('on line 3')", "#!lua flags=allow-oom\nerror('on line 2')", "#!js\n", "#!lua", "#!lua flags=x\n"}
	for line := range strings.Lines(string(corpus)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			bodies = append(bodies, line)
		}
	}
	engine := NewEngine()
	call := func(args []string, protocol resp.Protocol) (string, error) { return server.do(protocol, args...), nil }
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		for _, body := range bodies {
			server.do(protocol, "FLUSHALL")
			want := server.do(protocol, "EVAL", body, "1", "key", "a", "12")
			server.do(protocol, "FLUSHALL")
			out := resp.Writer{Protocol: protocol}
			require.NoError(t, engine.Run(shaOf(body), body, []string{"key"}, []string{"a", "12"}, call, &out), body)
			assert.Equal(t, want, string(out.Buf), "RESP%d: %s", protocol, body)
		}
	}
}

type redisServer struct {
	t     *testing.T
	conns map[resp.Protocol]*bufio.ReadWriter
}

func startRedis(t *testing.T) redisServer {
	t.Helper()
	version, err := exec.CommandContext(t.Context(), "redis-server", "--version").Output()
	if err != nil || !strings.Contains(string(version), "v=7.0.") {
		t.Skip("redis-server 7.0 is not installed")
	}
	dir := t.TempDir()
	command := exec.CommandContext(t.Context(), "redis-server", "--port", "0", "--unixsocket", "s", "--save", "")
	command.Dir = dir
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })

	server := redisServer{t, map[resp.Protocol]*bufio.ReadWriter{}}
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		var conn net.Conn
		require.Eventually(t, func() bool {
			conn, err = new(net.Dialer).DialContext(t.Context(), "unix", filepath.Join(dir, "s"))
			return err == nil
		}, time.Minute, 10*time.Millisecond)
		t.Cleanup(func() { _ = conn.Close() })
		server.conns[protocol] = bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	server.do(resp.RESP3, "HELLO", "3")
	return server
}

// do returns the raw reply, whose end it finds by following the command with an ECHO.
func (s redisServer) do(protocol resp.Protocol, args ...string) string {
	var request resp.Writer
	request.Strings(args)
	request.Strings([]string{"ECHO", "<end>"})
	conn := s.conns[protocol]
	_, err := conn.Write(request.Buf)
	require.NoError(s.t, err)
	require.NoError(s.t, conn.Flush())
	for received := ""; ; {
		line, err := conn.ReadString('\n')
		require.NoError(s.t, err)
		received += line
		if reply, ok := strings.CutSuffix(received, "$5\r\n<end>\r\n"); ok {
			return reply
		}
	}
}
