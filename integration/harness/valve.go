package harness

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Valve is a proxy that can hold up one chosen request, so that a test can act at that very moment.
type Valve struct {
	Addr string

	t    testing.TB
	trap atomic.Pointer[Trap]
}

// A Trap is one request that a Valve holds.
type Trap struct {
	t        testing.TB
	word     []byte
	toPass   atomic.Int64
	released context.Context
	// Release lets the request go on.
	Release func()
}

// StartValve forwards to target until the test ends.
func StartValve(t testing.TB, target string) *Valve {
	t.Helper()
	v := &Valve{Addr: FreeAddr(t), t: t}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", v.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go v.forward(client, target)
		}
	}()
	return v
}

func (v *Valve) forward(client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(v.t.Context(), "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 64<<10); err == nil; {
		var n int
		n, err = client.Read(buffer)
		if trap := v.trap.Load(); trap != nil && bytes.Contains(buffer[:n], trap.word) && trap.toPass.Add(-1) == -1 {
			<-trap.released.Done()
		}
		_, _ = server.Write(buffer[:n]) // the copy above notices a failure
	}
}

// Hold lets so many requests that contain word pass, and holds the next.
func (v *Valve) Hold(word string, toPass int64) *Trap {
	trap := &Trap{t: v.t, word: []byte(word)}
	trap.released, trap.Release = context.WithCancel(v.t.Context())
	trap.toPass.Store(toPass)
	v.trap.Store(trap)
	return trap
}

// Await waits until the request is being held.
func (trap *Trap) Await() {
	trap.t.Helper()
	Eventually(trap.t, "a request with "+string(trap.word), func() bool { return trap.toPass.Load() < 0 })
}
