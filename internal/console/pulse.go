package console

import (
	"context"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/park/park/internal/server"
)

const (
	beatInterval = time.Second
	beatsKept    = 300
)

// A beat is one second of traffic.
type beat struct {
	Commands  float64 `json:"commands"`
	Revisions float64 `json:"revisions"`
	// The latencies are in milliseconds, and 0 if nothing was asked.
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
}

// A pulse remembers the last minutes, so that the plots are full when a page opens.
type pulse struct {
	mu    sync.Mutex
	beats []beat
}

func (p *pulse) follow(ctx context.Context, metrics *server.Metrics) {
	before, then := metrics.Traffic(), time.Now()
	for tick := time.Tick(beatInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		after, now := metrics.Traffic(), time.Now()
		seconds := max(now.Sub(then), beatInterval).Seconds() // after a stall, two ticks come close together
		p.add(beat{
			Commands: float64(after.Commands-before.Commands) / seconds, Revisions: float64(after.Revision-before.Revision) / seconds,
			Median: 1000 * quantile(0.5, before.Latency, after.Latency), P99: 1000 * quantile(0.99, before.Latency, after.Latency),
		})
		before, then = after, now
	}
}

func (p *pulse) add(b beat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beats = append(p.beats[max(0, len(p.beats)+1-beatsKept):], b)
}

// recent returns the beats, oldest first.
func (p *pulse) recent() []beat {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]beat{}, p.beats...)
}

// quantile estimates from what a histogram gained between two readings, by a straight line within a bucket.
func quantile(q float64, before, after *dto.Histogram) float64 {
	rank := q * float64(after.GetSampleCount()-before.GetSampleCount())
	if rank == 0 {
		return 0
	}
	var lower, below float64
	for i, bucket := range after.GetBucket() {
		upper, within := bucket.GetUpperBound(), float64(bucket.GetCumulativeCount()-before.GetBucket()[i].GetCumulativeCount())
		if within >= rank {
			return lower + (upper-lower)*(rank-below)/(within-below)
		}
		lower, below = upper, within
	}
	return lower
}
