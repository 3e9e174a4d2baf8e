package cluster

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/park/park/internal/cluster/peer"
)

// maxHandshakes bounds what strangers can make the peer port hold.
const maxHandshakes = 256

func (n *Node) dial(ctx context.Context, address string, purpose peer.Purpose, to peer.ID) (*peer.Conn, peer.Welcome, error) {
	hello := peer.Hello{Purpose: purpose, Cluster: n.identity().Cluster, From: n.self, Boot: n.origin.Boot, To: to}
	return n.config.Gate.Dial(ctx, address, hello)
}

func (n *Node) welcome(hello peer.Hello) peer.Welcome {
	n.noteCaller(hello)
	w := peer.Welcome{Cluster: n.identity().Cluster, Self: n.self, Boot: n.origin.Boot, Listed: listing(n.config.Founders)}
	switch {
	case hello.Purpose == peer.Probe:
	case w.Cluster == "":
		w.Refusal = "it has not joined a cluster yet"
	case hello.Cluster != w.Cluster:
		w.Refusal = "it belongs to another cluster"
	case hello.To != "" && hello.To != n.self.ID:
		w.Refusal = "another member, or the same one on a new disk, is at its address"
	}
	return w
}

func (n *Node) acceptPeers() {
	if n.config.Listener == nil {
		return
	}
	var open sync.WaitGroup
	defer open.Wait()
	handshakes := make(chan struct{}, maxHandshakes)
	for {
		raw, err := n.config.Listener.Accept()
		if errors.Is(err, net.ErrClosed) || (err != nil && !n.Sleep(50*time.Millisecond)) {
			return
		}
		if err != nil {
			continue
		}
		handshakes <- struct{}{}
		open.Go(func() {
			stop := context.AfterFunc(n.ctx, func() { _ = raw.Close() })
			defer stop()
			conn, hello, err := n.config.Gate.Accept(raw, n.welcome)
			<-handshakes
			if err != nil {
				n.log.Debug("turned a peer away", "address", raw.RemoteAddr(), "error", err)
			} else if n.serve(conn, hello) {
				return
			}
			_ = raw.Close()
		})
	}
}

// serve reports whether it has passed the connection on.
func (n *Node) serve(conn *peer.Conn, hello peer.Hello) (passedOn bool) {
	if hello.Purpose == peer.Probe {
		return false
	}
	from := n.remote(hello.From)
	from.greeted(hello.Boot)
	from.redial.raise()
	switch hello.Purpose {
	case peer.Link:
		n.serveLink(conn, from)
	case peer.Appends:
		n.transport.serveAppends(conn)
	case peer.Raft:
		return n.transport.streams.deliver(conn)
	case peer.Admin:
		n.serveChange(conn)
	default:
	}
	return false
}
