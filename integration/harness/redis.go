package harness

import (
	"net"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Redis is a real redis-server on loopback, which is killed when the test ends.
type Redis struct {
	Addr string

	t       testing.TB
	args    []string
	process *exec.Cmd
}

// StartRedis starts one that saves nothing. Flags come after the harness's own.
func StartRedis(t testing.TB, flags ...string) *Redis {
	t.Helper()
	r := &Redis{Addr: FreeAddr(t), t: t}
	host, port, _ := net.SplitHostPort(r.Addr)
	r.args = append([]string{"--bind", host, "--port", port, "--save", "", "--dir", t.TempDir()}, flags...)
	r.Start()
	t.Cleanup(r.Kill)
	return r
}

// Start starts it again, empty, and waits until it listens.
func (r *Redis) Start() {
	r.t.Helper()
	r.process = Command(r.t.Context(), Need(r.t, "redis-server"), r.args...)
	require.NoError(r.t, r.process.Start())
	Eventually(r.t, "redis-server to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", r.Addr)
		return err == nil && conn.Close() == nil
	})
}

// Kill is kill -9.
func (r *Redis) Kill() {
	_ = r.process.Process.Kill() // it may be dead already
	_ = r.process.Wait()
}

// Dial opens a Conn.
func (r *Redis) Dial() *Conn {
	r.t.Helper()
	return Dial(r.t, r.Addr)
}
