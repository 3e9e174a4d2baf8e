// Package server is one member as its clients see it: connections, logins, the routing
// of commands, waiting, and start and stop.
package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/upstream"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

// drainTime bounds how long a stop waits for the commands under way.
const drainTime = 3 * time.Second

// A Server is one running member.
type Server struct {
	config  Config
	log     *slog.Logger
	table   *commands.Table
	local   []localHandler // by Command.Index
	node    *cluster.Node
	hub     *pubsub.Hub
	gate    *upstream.Gate // nil without an upstream
	ports   ports
	keyring *keyring
	started time.Time

	clients  clients
	accesses accesses
	parking  parking
	notices  noticeLog
	stats    stats
	leader   atomic.Pointer[peer.Member] // the latest known

	draining  atomic.Bool
	listeners []net.Listener
	serving   sync.WaitGroup
	closeOnce sync.Once
}

// Start opens the ports and the data directory, and serves. It does not wait for a leader.
func Start(config Config) (_ *Server, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{
		config: config, log: config.Logger, table: commands.NewTable(), hub: pubsub.NewHub(int(config.HistoryBytes)),
		started: time.Now(), notices: noticeLog{log: config.Logger},
	}
	s.local = bindLocalHandlers(s.table)
	s.stats.init(s.table)
	if s.keyring, err = openKeyring(config.TLS, s.log); err != nil {
		return nil, err
	}
	if s.keyring != nil && config.TLS.CA == "" && len(config.Founders)+len(config.Join) > 0 {
		return nil, errors.New("members check each other's certificates, so a cluster with TLS needs --tls-ca")
	}
	if s.ports, err = config.openPorts(); err != nil {
		return nil, err
	}
	s.node, err = cluster.Start(cluster.Config{
		Name: config.Name, DataDir: config.DataDir, Advertise: s.ports.advertise, Observer: config.Observer,
		Founders: config.Founders, Join: config.Join,
		Listener:       s.keyring.secure(s.ports.peer, tls.RequireAndVerifyClientCert),
		Gate:           peer.Gate{Secret: config.ClusterSecret, Connect: s.keyring.connect},
		FailureTimeout: config.FailureTimeout, SnapshotBytes: config.SnapshotBytes, Limits: config.Limits,
		Table: s.table, Hooks: hooks{s}, Logger: s.log,
	})
	if err != nil {
		s.ports.close()
		return nil, err
	}
	if config.Upstream != nil {
		s.gate = upstream.Open(config.Upstream, s.node, config.Limits, s.log)
	}
	s.Serve(s.Secure(s.ports.client))
	return s, nil
}

// Serve answers the clients of one more listener, until Close. Call it before Close, from the same goroutine.
func (s *Server) Serve(listener net.Listener) {
	s.listeners = append(s.listeners, listener)
	s.serving.Go(func() {
		_ = resp.Serve(listener, s.accept) // it ends only when the listener is closed
	})
}

// Addr returns where clients connect.
func (s *Server) Addr() string { return s.ports.client.Addr().String() }

// Name returns the member's name.
func (s *Server) Name() string { return s.node.Status().Name }

// Failed closes when the member can no longer work. Close then says why.
func (s *Server) Failed() <-chan struct{} { return s.node.Done() }

// Close hands over the leadership, finishes the commands under way, and stops.
// It returns what made the member fail, if anything did.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		s.node.HandOver()
		s.draining.Store(true)
		s.parking.interruptAll()
		s.awaitIdle()
		s.node.Stop()
		s.gate.Close()
		s.awaitIdle() // those that were still waiting now have errors to send
		for _, listener := range s.listeners {
			_ = listener.Close()
		}
		s.serving.Wait()
		s.parking.cleanups.Wait()
		s.node.Close()
	})
	return s.node.Err()
}

func (s *Server) awaitIdle() {
	for began := time.Now(); time.Since(began) < drainTime && s.clients.anyBusy(); {
		time.Sleep(time.Millisecond)
	}
}
