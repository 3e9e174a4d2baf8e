package cluster

import (
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
)

// DefaultName is the name of a new member that was given none.
const DefaultName = "park"

// A Contact is a member that --cluster or --join names. Only --cluster gives names.
type Contact struct {
	Name    string
	Address peer.Address
}

// Config describes one member.
type Config struct {
	Name      string
	DataDir   string
	Advertise peer.Address
	Observer  bool
	// Founders, with this member among them, or Join say how an empty member finds
	// its cluster. With neither, it starts one of its own.
	Founders []Contact
	Join     []Contact

	// Listener is the peer port, which Start takes over. Only a lone server may have none.
	Listener net.Listener
	Gate     peer.Gate

	// FailureTimeout is how long a leader may be silent before it is replaced.
	FailureTimeout time.Duration
	// SnapshotBytes is the least log that is written between two snapshots.
	SnapshotBytes int64
	Limits        commands.Limits

	Table  *commands.Table
	Hooks  Hooks
	Logger *slog.Logger
}

// Hooks is the rest of the member. Its methods hold up the log, so they must not block.
type Hooks interface {
	// Applied is told of each entry in order, before its replies go out.
	Applied(*fsm.Result)
	// Synced is told how long each write to the log took.
	Synced(time.Duration)
	// Restored is told when a snapshot has replaced the state.
	Restored(keyspace.Position)
	// Elected is told of each new leader.
	Elected(peer.Member)
	// Leaderless is told, again and again, how long the member has been without a leader.
	Leaderless(time.Duration)
	// Subscribers counts who a message on this channel reaches.
	Subscribers(channel string) int
}

func (n *Node) raftConfig() *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(n.self.ID)
	// These are the fallback, for when the quick election in election.go cannot act.
	timeout := n.config.FailureTimeout * 2
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = timeout, timeout, timeout
	c.CommitTimeout = timeout // the transport tells followers of commits at once
	c.MaxAppendEntries = 32
	c.SnapshotThreshold = math.MaxUint64 // Raft counts entries; compaction.go counts bytes
	c.NoSnapshotRestoreOnStart = true    // replay has done it
	c.ShutdownOnRemove = false
	c.NoLegacyTelemetry = true
	c.Logger = n.raftLogger()
	return c
}

// raftLogger keeps Raft, which calls every unreachable peer an error, to the debug level.
func (n *Node) raftLogger() hclog.Logger {
	if !n.log.Enabled(n.ctx, slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	output := slog.NewLogLogger(n.log.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Debug, Output: output, DisableTime: true})
}
