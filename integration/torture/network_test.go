//go:build linux

package torture

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/wire"
)

// greetingBytes precede the first frame of a handshake, which names the dialer.
const greetingBytes = len("PARKPEER1") + 16

// A flow is one direction of one connection between members.
type flow struct {
	from, to string
	dialer   string
	purpose  peer.Purpose
}

func (f flow) touches(name string) bool { return f.from == name || f.to == name }

// A rule is what happens to the flows that it matches.
type rule struct {
	matches func(flow) bool
	// hold keeps bytes, and the news of a close, until the rule is lifted. They then arrive late, as over TCP.
	hold  bool
	delay time.Duration // the most for one read
	loss  float64       // the chance that a read is lost, and its connection with it
}

// A network is a proxy in front of each member's peer port.
type network struct {
	t       *testing.T
	workers sync.WaitGroup

	mu      sync.Mutex
	rules   []*rule
	changed chan struct{}
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, changed: make(chan struct{})}
	t.Cleanup(n.workers.Wait)
	return n
}

// impose puts a rule in force until lift is called.
func (n *network) impose(r rule) (lift func()) {
	n.change(func() { n.rules = append(n.rules, &r) })
	return func() {
		n.change(func() {
			n.rules = slices.DeleteFunc(slices.Clone(n.rules), func(other *rule) bool { return other == &r })
		})
	}
}

func (n *network) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	close(n.changed)
	n.changed = make(chan struct{})
}

// front starts a member's proxy, and returns the member as others should name it.
func (n *network) front(m *harness.Member) (contact string) {
	ctx, address := n.t.Context(), harness.FreeAddr(n.t)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	require.NoError(n.t, err)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	n.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			n.workers.Go(func() { n.relay(conn, m) })
		}
	})
	_, port, _ := net.SplitHostPort(address)
	return m.Addr + "@" + port
}

func (n *network) relay(dialer net.Conn, m *harness.Member) {
	ctx, hangUp := context.WithCancel(n.t.Context())
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = dialer.Close() })
	target, err := new(net.Dialer).DialContext(ctx, "tcp", m.PeerAddr)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = target.Close() })
	hello, consumed, err := overhear(dialer, target)
	if err != nil {
		return
	}
	name := hello.From.ID.Name()
	n.workers.Go(func() {
		defer hangUp()
		n.carry(ctx, flow{m.Name, name, name, hello.Purpose}, target, dialer)
	})
	n.carry(ctx, flow{name, m.Name, name, hello.Purpose}, io.MultiReader(consumed, dialer), target)
}

// overhear passes the greetings on, and returns the dialer's first message, which it has not passed on.
func overhear(dialer, target net.Conn) (hello peer.Hello, consumed *bytes.Buffer, err error) {
	if _, err := io.CopyN(target, dialer, int64(greetingBytes)); err != nil {
		return hello, nil, err
	}
	if _, err := io.CopyN(dialer, target, int64(greetingBytes)); err != nil {
		return hello, nil, err
	}
	consumed = &bytes.Buffer{}
	body, err := wire.ReadFrame(io.TeeReader(dialer, consumed), nil, 1<<16)
	if err != nil {
		return hello, nil, err
	}
	fields := wire.Read(string(body))
	err = json.Unmarshal([]byte(fields.Text()), &hello)
	return hello, consumed, err
}

func (n *network) carry(ctx context.Context, f flow, from io.Reader, to io.Writer) {
	buffer := make([]byte, 32<<10)
	for {
		size, err := from.Read(buffer)
		if !n.admits(ctx, f) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil {
			return
		}
	}
}

// admits waits as the rules say, and reports whether the connection survives.
func (n *network) admits(ctx context.Context, f flow) bool {
	for {
		n.mu.Lock()
		rules, changed := n.rules, n.changed
		n.mu.Unlock()
		held := false
		for _, r := range rules {
			if !r.matches(f) {
				continue
			}
			if rand.Float64() < r.loss {
				return false
			}
			time.Sleep(rand.N(r.delay + 1))
			held = held || r.hold
		}
		if !held {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
