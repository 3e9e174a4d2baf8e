package server

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
)

// stats count what this member and its clients have done.
type stats struct {
	commands   []atomic.Int64             // by Command.Index
	histograms atomic.Pointer[histograms] // nil until Measure, so that a member with no HTTP port pays nothing
}

type histograms struct{ request, batch, sync prometheus.Histogram }

func newHistograms() *histograms {
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets})
	}
	seconds := []float64{.000025, .00005, .0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5}
	return &histograms{
		request: histogram("request_duration_seconds", "Time from reading a command or pipeline to sending its replies, unless it waited.", seconds),
		batch:   histogram("batch_requests", "Requests in each log entry that has any.", prometheus.ExponentialBuckets(1, 2, 13)),
		sync:    histogram("log_sync_duration_seconds", "Time to write entries to the log and sync them.", seconds),
	}
}

func (s *stats) init(table *commands.Table) { s.commands = make([]atomic.Int64, len(table.All)) }

func (s *stats) count(command *commands.Command) { s.commands[command.Index].Add(1) }

// served is told of each pipeline once its replies are sent.
func (s *stats) served(began time.Time) {
	if h := s.histograms.Load(); h != nil {
		h.request.Observe(time.Since(began).Seconds())
	}
}

// applied is told of each entry.
func (s *stats) applied(r *fsm.Result) {
	if h := s.histograms.Load(); h != nil && r.Requests > 0 {
		h.batch.Observe(float64(r.Requests))
	}
}

// synced is told of each write to the log.
func (s *stats) synced(took time.Duration) {
	if h := s.histograms.Load(); h != nil {
		h.sync.Observe(took.Seconds())
	}
}

func (s *stats) totalCommands() (total int64) {
	for i := range s.commands {
		total += s.commands[i].Load()
	}
	return total
}

// settings are for INFO.
func (s *stats) settings() []setting {
	return []setting{numeric("total_commands_processed", s.totalCommands())}
}
