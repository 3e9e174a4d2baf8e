package server

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
)

type setting struct{ name, value string }

func numeric[N int | int64 | uint64](name string, value N) setting {
	return setting{name, fmt.Sprint(value)}
}

type section struct {
	title    string
	settings []setting
}

func (s *Server) sections() []section {
	status, hub := s.node.Status(), s.hub.Counts()
	var revision, storedBytes int64
	var records, databases []setting
	s.node.Store.View(func(tx *keyspace.Tx) {
		revision, storedBytes = tx.Revision, tx.StoredBytes()
		count := func(name string, table keyspace.Table) setting { return numeric(name, tx.Usage(table).Records) }
		records = []setting{
			count("domains", keyspace.Domains), count("nodes", keyspace.Nodes), count("sessions", keyspace.Sessions),
			count("locks", keyspace.Locks), count("waiters", keyspace.Waiters),
		}
		for db := range uint8(commands.Databases) {
			if keys := values.Count(tx, db); keys > 0 {
				databases = append(databases, setting{fmt.Sprint("db", db), fmt.Sprint("keys=", keys)})
			}
		}
	})
	_, port := splitAddress(s.Addr())
	return []section{
		{"Server", []setting{
			{"redis_version", redisVersion}, {"redis_mode", "standalone"}, {"park_version", s.config.Version},
			{"os", runtime.GOOS + " " + runtime.GOARCH}, numeric("process_id", os.Getpid()), {"tcp_port", port},
			numeric("uptime_in_seconds", int64(time.Since(s.started)/time.Second)), numeric("goroutines", runtime.NumGoroutine()),
		}},
		{"Clients", []setting{
			numeric("connected_clients", s.clients.count()), numeric("blocked_clients", s.parking.count()),
			numeric("pubsub_clients", hub.Subscribers), numeric("maxclients", s.config.Connections),
		}},
		{"Memory", []setting{
			numeric("used_memory", storedBytes), numeric("maxmemory", s.config.Limits.DataBytes), {"maxmemory_policy", "noeviction"},
			numeric("history_bytes", hub.HistoryBytes),
		}},
		{"Persistence", []setting{{"loading", "0"}, {"disk_full", strconv.FormatBool(status.DiskFull)}, numeric("snapshots", s.node.Stats.Snapshots.Load())}},
		{"Stats", append(s.stats.settings(), numeric("pubsub_channels", hub.Channels), numeric("pubsub_patterns", hub.Patterns))},
		// Every member takes writes, and clients refuse a server that says otherwise.
		{"Replication", []setting{{"role", "master"}, {"connected_slaves", "0"}}},
		{"Cluster", []setting{{"cluster_enabled", "0"}}},
		{"Raft", []setting{
			{"raft_name", status.Name}, {"raft_role", string(status.Role)}, {"raft_leader", status.Leader},
			numeric("raft_term", status.Term), numeric("raft_applied", status.Applied), numeric("raft_last_index", status.LastIndex),
			numeric("raft_leader_changes", s.node.Stats.LeaderChanges.Load()), {"raft_cluster", status.Cluster}, numeric("revision", revision),
		}},
		{"Data", records},
		{"Keyspace", databases},
	}
}

func (c *connection) info(inv *commands.Invocation) error {
	asked := func(title string) bool {
		return slices.ContainsFunc(inv.Args, func(word string) bool { return strings.EqualFold(word, title) })
	}
	everything := len(inv.Args) == 0 || asked("all") || asked("default") || asked("everything")
	var blocks []string
	for _, section := range c.server.sections() {
		if everything || asked(section.title) {
			var block strings.Builder
			block.WriteString("# " + section.title + "\r\n")
			for _, s := range section.settings {
				block.WriteString(s.name + ":" + s.value + "\r\n")
			}
			blocks = append(blocks, block.String())
		}
	}
	c.out.Verbatim(strings.Join(blocks, "\r\n"))
	return nil
}

func (c *connection) getSettings(inv *commands.Invocation) error {
	config := &c.server.config
	settings := slices.DeleteFunc([]setting{
		{"appendonly", "yes"}, {"appendfsync", "always"}, {"save", ""}, numeric("databases", commands.Databases),
		numeric("maxclients", config.Connections), numeric("maxmemory", config.Limits.DataBytes), {"maxmemory-policy", "noeviction"},
		{"notify-keyspace-events", ""}, {"timeout", "0"}, {"cluster-enabled", "no"},
	}, func(s setting) bool {
		return !slices.ContainsFunc(inv.Args, func(pattern string) bool { return glob.Match(strings.ToLower(pattern), s.name) })
	})
	c.writeSettings(settings)
	return nil
}

func (c *connection) writeSettings(settings []setting) {
	c.out.Map(len(settings))
	for _, s := range settings {
		c.out.Field(s.name, s.value)
	}
}

// countReplicas answers WAIT. Every write that the connection has seen acknowledged is on a majority.
func (c *connection) countReplicas(inv *commands.Invocation) error {
	for _, word := range inv.Args {
		if _, err := strconv.ParseInt(word, 10, 64); err != nil {
			return errors.New("value is not an integer or out of range")
		}
	}
	c.out.Int(int64(c.server.node.Quorum() - 1))
	return nil
}
