package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/park/park/internal/cluster/peer"
)

// ports are a member's listeners. They open before the data directory, so a busy port changes nothing on disk.
type ports struct {
	client    net.Listener
	peer      net.Listener // nil for a lone server that no one can join
	advertise peer.Address
}

// OpenPort opens a port for clients, under the rule that only a password lets it reach beyond loopback.
func (c *Config) OpenPort(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && c.Password == "" {
		return nil, fmt.Errorf("%s %s reaches beyond loopback, so it needs a password: set PARK_PASSWORD or --password-file", flag, address)
	}
	return listen(resolved.String())
}

func listen(address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, failure.Err)
	}
	return listener, err
}

func (c *Config) openPorts() (p ports, err error) {
	address, err := peer.ParseAddress(c.Listen)
	if err != nil {
		return p, fmt.Errorf("--listen: %w", err)
	}
	if p.client, err = c.OpenPort("--listen", address.Client); err != nil {
		return p, err
	}
	if err = p.openPeerPort(c, address); err != nil {
		p.close()
	}
	return p, err
}

func (p *ports) openPeerPort(c *Config, address peer.Address) (err error) {
	if p.advertise, err = c.advertised(address, p.client); err != nil {
		return err
	}
	bound, _ := p.client.Addr().(*net.TCPAddr)
	if !address.PeerGiven && p.advertise.PeerGiven {
		address.Peer = withPortOf(bound.String(), p.advertise.Peer)
	}
	clustered := len(c.Founders)+len(c.Join) > 0
	needed := clustered || address.PeerGiven
	switch {
	case c.ClusterSecret == "" && c.Password != "" && needed:
		return errors.New("members with a password need a shared secret too: set PARK_CLUSTER_SECRET or --cluster-secret-file")
	case address.Peer == "" && needed:
		return fmt.Errorf("--listen %s leaves no room for the peer port: write it as HOST:PORT@PEERPORT", c.Listen)
	case address.Peer == "" || (c.ClusterSecret == "" && c.Password != ""):
		return nil
	case isUnspecified(p.advertise.Client):
		return fmt.Errorf("other members cannot dial %s: give --advertise", p.advertise.Client)
	}
	if p.peer, err = listen(withPortOf(bound.String(), address.Peer)); err != nil {
		return fmt.Errorf("the peer port: %w", err)
	}
	return nil
}

// advertised is --advertise, or else this member's entry in --cluster, or else where it listens.
func (c *Config) advertised(listen peer.Address, client net.Listener) (address peer.Address, err error) {
	switch own := c.ownEntry(); {
	case c.Advertise != "":
		if address, err = peer.ParseAddress(c.Advertise); err != nil {
			return address, fmt.Errorf("--advertise: %w", err)
		}
	case own != nil:
		address = own.Address
	default:
		listen.Client = withPortOf(listen.Client, client.Addr().String())
		return listen, nil
	}
	if !address.PeerGiven && listen.PeerGiven {
		address.Peer = withPortOf(address.Client, listen.Peer)
	}
	address.Peer = cmp.Or(address.Peer, listen.Peer)
	return address, nil
}

func withPortOf(address, other string) string {
	host, _, _ := net.SplitHostPort(address)
	_, port, _ := net.SplitHostPort(other)
	return net.JoinHostPort(host, port)
}

func isUnspecified(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "" || net.ParseIP(host).IsUnspecified()
}

func (p *ports) close() {
	_ = p.client.Close()
	if p.peer != nil {
		_ = p.peer.Close()
	}
}
