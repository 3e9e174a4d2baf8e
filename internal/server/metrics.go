package server

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
)

const namespace = "park"

// Metrics is a member as a prometheus.Collector. It needs no leader.
type Metrics struct {
	server     *Server
	histograms *histograms
}

// Measure starts timing requests and the log. Call it once.
func (s *Server) Measure() *Metrics {
	m := &Metrics{s, newHistograms()}
	s.stats.histograms.Store(m.histograms)
	return m
}

// Traffic is what a member has counted since it started.
type Traffic struct {
	Commands int64
	Revision int64
	Latency  *dto.Histogram
}

// Traffic is cheap enough to call every second.
func (m *Metrics) Traffic() Traffic {
	var latency dto.Metric
	_ = m.histograms.request.Write(&latency) // a histogram's never fails
	return Traffic{m.server.stats.totalCommands(), m.server.node.Store.Position().Revision, latency.GetHistogram()}
}

// Describe implements prometheus.Collector. It names nothing ahead, because a command appears with its first use.
func (m *Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	metrics <- m.histograms.request
	metrics <- m.histograms.batch
	metrics <- m.histograms.sync
	for _, collect := range []func(*report){m.server.reportClients, m.server.reportCluster, m.server.reportData} {
		var r report
		collect(&r)
		for _, metric := range r {
			metrics <- metric
		}
	}
}

type report []prometheus.Metric

func (r *report) add(kind prometheus.ValueType, name, help string, value int64, labels prometheus.Labels) {
	*r = append(*r, prometheus.MustNewConstMetric(prometheus.NewDesc(namespace+"_"+name, help, nil, labels), kind, float64(value)))
}

func (r *report) gauge(name, help string, value int64) {
	r.add(prometheus.GaugeValue, name, help, value, nil)
}

func (r *report) counter(name, help string, value int64) {
	r.add(prometheus.CounterValue, name, help, value, nil)
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (s *Server) reportClients(r *report) {
	for i, command := range s.table.All {
		if n := s.stats.commands[i].Load(); n > 0 {
			r.add(prometheus.CounterValue, "commands_total", "Commands from this member's clients.", n, prometheus.Labels{"command": command.ID()})
		}
	}
	r.add(prometheus.GaugeValue, "build_info", "Always 1; the label is Park's version.", 1, prometheus.Labels{"version": s.config.Version})
	r.gauge("connections", "Open client connections.", int64(s.clients.count()))
	r.gauge("connections_limit", "The value of --max-connections.", int64(s.config.Connections))
	r.gauge("subscribers", "Connections that listen to a channel or pattern.", int64(s.hub.Counts().Subscribers))
}

func (s *Server) reportCluster(r *report) {
	status, members := s.node.Status(), s.node.Members()
	var healthy, lag int64
	for _, m := range members {
		healthy += oneIf(m.Healthy)
		if m.Self {
			lag = int64(m.Lag)
		}
	}
	r.gauge("has_leader", "1 if this member can reach a leader.", oneIf(status.Leader != ""))
	r.gauge("is_leader", "1 if this member leads.", oneIf(status.Role == cluster.Leader))
	r.gauge("disk_full", "1 if this member refuses writes for want of disk space.", oneIf(status.DiskFull))
	r.gauge("members", "Members of the cluster, observers included.", int64(len(members)))
	r.gauge("members_healthy", "Members that this one can reach, itself included.", healthy)
	r.gauge("lag_entries", "Log entries that this member is behind the furthest one.", lag)
	r.counter("leader_changes_total", "New leaders that this member has seen.", s.node.Stats.LeaderChanges.Load())
	r.counter("snapshots_total", "Snapshots that this member has taken.", s.node.Stats.Snapshots.Load())
}

func (s *Server) reportData(r *report) {
	s.node.Store.View(func(tx *keyspace.Tx) {
		var keys int64
		for db := range uint8(commands.Databases) {
			keys += values.Count(tx, db)
		}
		r.gauge("revision", "The revision of the last change.", tx.Revision)
		r.gauge("domains", "Domains.", tx.Usage(keyspace.Domains).Records)
		r.gauge("nodes", "Nodes in all domains.", tx.Usage(keyspace.Nodes).Records)
		r.gauge("keys", "Plain keys in all databases.", keys)
		r.gauge("sessions", "Open sessions.", tx.Usage(keyspace.Sessions).Records)
		r.gauge("locks", "Locks and elections that are held.", tx.Usage(keyspace.Locks).Records)
		r.gauge("waiters", "Commands that wait in a queue, as for a lock or a claim.", tx.Usage(keyspace.Waiters).Records)
		r.gauge("stored_bytes", "Stored data, as --max-data counts it.", tx.StoredBytes())
	})
	r.gauge("stored_bytes_limit", "The value of --max-data.", s.config.Limits.DataBytes)
}
