package parktest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// A Proxy stands between clients and a server, so that a test can break the network.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu           sync.Mutex
	era          context.Context // of the connections made since the last cut
	cut          context.CancelFunc
	dropRequests bool
	dropReplies  bool
}

// NewProxy starts a proxy to target, on a free loopback port. It stops when the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("starting a proxy: %v", err)
	}
	p := &Proxy{listener: listener, target: target}
	life, end := context.WithCancel(context.Background())
	p.era, p.cut = context.WithCancel(context.Background())
	p.running.Go(func() { p.accept(life) })
	t.Cleanup(func() {
		_ = listener.Close()
		end()
		p.running.Wait()
	})
	return p
}

// Addr returns the HOST:PORT for clients to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Silence discards all traffic until Reset, and closes nothing, as a dead network does.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropRequests, p.dropReplies = true, true
}

// DropReplies lets commands reach the server, and discards its replies until Reset.
func (p *Proxy) DropReplies() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropReplies = true
}

// Reset closes every connection, and lets new ones work.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.era, p.cut = context.WithCancel(context.Background())
	p.dropRequests, p.dropReplies = false, false
}

func (p *Proxy) accept(life context.Context) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(life, client) })
	}
}

func (p *Proxy) serve(life context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	p.mu.Lock()
	ctx, hangUp := context.WithCancel(p.era)
	p.mu.Unlock()
	defer hangUp()
	defer context.AfterFunc(life, hangUp)()

	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	relay := func(to, from net.Conn, drop *bool) {
		v := valve{ctx, p, to, drop}
		_, _ = io.Copy(v, from)
		if v.isOpen() {
			hangUp()
		}
	}
	p.running.Go(func() { relay(server, client, &p.dropRequests) })
	p.running.Go(func() { relay(client, server, &p.dropReplies) })
	<-ctx.Done()
}

// A valve passes on one direction of a connection, unless that is being dropped.
type valve struct {
	connection context.Context
	proxy      *Proxy
	to         net.Conn
	drop       *bool // guarded by proxy.mu
}

// isOpen stays false after a Reset, or a stream would go on with a piece missing.
func (v valve) isOpen() bool {
	v.proxy.mu.Lock()
	defer v.proxy.mu.Unlock()
	return !*v.drop && v.connection.Err() == nil
}

func (v valve) Write(data []byte) (int, error) {
	if !v.isOpen() {
		return len(data), nil
	}
	return v.to.Write(data)
}
