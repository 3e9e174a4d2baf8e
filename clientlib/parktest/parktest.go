// Package parktest runs a real Park server inside a test's process, and breaks the network to it on request.
package parktest

import (
	"errors"
	"log/slog"
	"os"
	"testing"

	"github.com/park/park/clientlib"
	"github.com/park/park/internal/server"
)

// LingeringGoroutine is the function that a leak checker should ignore. It belongs to a
// server's store, which takes up to a second to notice that it was closed.
const LingeringGoroutine = "github.com/tidwall/buntdb.(*DB).backgroundManager"

// A Server is an empty Park of one member, on a free loopback port, with no password.
type Server struct {
	server *server.Server
	dir    string
}

// Start starts a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := NewServer()
	if err != nil {
		t.Fatalf("starting Park: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("stopping Park: %v", err)
		}
	})
	return s
}

// NewServer is [Start] for a TestMain or an example. The caller closes the server.
func NewServer() (*Server, error) {
	dir, err := os.MkdirTemp("", "parktest")
	if err != nil {
		return nil, err
	}
	config := server.DefaultConfig()
	config.Listen, config.DataDir, config.Logger = "127.0.0.1:0", dir, slog.New(slog.DiscardHandler)
	started, err := server.Start(config)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Server{server: started, dir: dir}, nil
}

// Addr returns the HOST:PORT that any Redis client can connect to.
func (s *Server) Addr() string { return s.server.Addr() }

// Client returns a new client of the server, which is closed when the test ends.
func (s *Server) Client(t testing.TB) *clientlib.Client {
	t.Helper()
	return Connect(t, s.Addr())
}

// Close stops the server and removes its data.
func (s *Server) Close() error { return errors.Join(s.server.Close(), os.RemoveAll(s.dir)) }

// Connect returns a client of these addresses, such as a [Proxy]'s, which is closed when the test ends.
func Connect(t testing.TB, addrs ...string) *clientlib.Client {
	t.Helper()
	c, err := clientlib.Connect(t.Context(), addrs...)
	if err != nil {
		t.Fatalf("connecting to Park: %v", err)
	}
	t.Cleanup(func() { _ = c.Close() }) // the test may have left its network broken
	return c
}
