// Package bench measures a running cluster, and leaves nothing in it.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/park/park/clientlib"
)

const (
	maxClients  = 1024
	maxPipeline = 1024
	// maxInFlightBytes keeps a slip of the finger from filling a cluster that others use.
	maxInFlightBytes = 256 << 20
)

// A Config says what load to make.
type Config struct {
	Clients    int
	ValueBytes int
	Pipeline   int // writes in each round trip of the pipeline workload
	Duration   time.Duration
}

// Check refuses a load that cannot be made.
func (c Config) Check(w Workload) error {
	depth := 1
	if w.Name == "pipeline" {
		depth = c.Pipeline
	}
	switch {
	case c.Clients < 1 || c.Clients > maxClients:
		return fmt.Errorf("--clients must be from 1 to %d, not %d", maxClients, c.Clients)
	case c.Clients < 2 && w.Name == "handoff":
		return errors.New("handoff needs at least 2 clients")
	case c.Pipeline < 1 || c.Pipeline > maxPipeline:
		return fmt.Errorf("--pipeline must be from 1 to %d, not %d", maxPipeline, c.Pipeline)
	case c.Duration <= 0:
		return fmt.Errorf("--duration must be above 0, not %v", c.Duration)
	case c.ValueBytes < 1 || c.ValueBytes > maxInFlightBytes/c.Clients/depth:
		return fmt.Errorf("%s would have more than 256 MiB of values in flight; lower --value-size, --clients or --pipeline", w.Name)
	}
	return nil
}

// A Result is what one workload measured. Its latencies are right to within 1%.
type Result struct {
	Workload   string  `json:"workload"`
	Clients    int     `json:"clients"`
	ValueBytes int     `json:"value_bytes"`
	Operations int64   `json:"operations"`
	Seconds    float64 `json:"seconds"`
	PerSecond  float64 `json:"per_second"`
	P50        float64 `json:"p50_ms"`
	P90        float64 `json:"p90_ms"`
	P99        float64 `json:"p99_ms"`
	P999       float64 `json:"p999_ms"`
	Max        float64 `json:"max_ms"`
}

// A trial is one run of a workload. Its session owns every node and lock, so they go with it
// even if this process is killed, and no write that is still on its way can bring one back.
type trial struct {
	Config
	member    clientlib.Config
	client    *clientlib.Client
	session   *clientlib.Session
	prefix    string
	latencies histogram
	released  atomic.Pointer[time.Time] // when the lock of the handoff workload was last let go
}

// Run measures a workload through the one member that is given. The first error ends it.
func Run(ctx context.Context, member clientlib.Config, w Workload, config Config) (_ Result, err error) {
	member.MaxCalls = config.Clients + 1
	t := &trial{Config: config, member: member, prefix: "park-bench." + strings.ToLower(rand.Text()[:10])}
	if t.client, err = member.Connect(ctx); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, t.client.Close()) }()
	if t.session, err = t.client.NewSession(ctx, clientlib.SessionConfig{Name: t.prefix}); err != nil {
		return Result{}, err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()

	steps := make([]step, t.Clients)
	if err := t.eachClient(ctx, func(_ context.Context, i int) (err error) {
		steps[i], err = w.prepare(ctx, t, fmt.Sprintf("%s.%d", t.prefix, i))
		return err
	}); err != nil {
		return Result{}, err
	}
	start := time.Now()
	err = t.eachClient(ctx, func(ctx context.Context, i int) (err error) {
		for more := true; more && err == nil; more = time.Since(start) < t.Duration {
			err = steps[i](ctx)
		}
		return err
	})
	return t.result(w, time.Since(start)), err
}

func (t *trial) eachClient(ctx context.Context, work func(ctx context.Context, i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var clients sync.WaitGroup
	for i := range t.Clients {
		clients.Go(func() {
			if err := work(ctx, i); err != nil {
				fail(err)
			}
		})
	}
	clients.Wait()
	return context.Cause(ctx)
}

func (t *trial) result(w Workload, elapsed time.Duration) Result {
	ms := func(share float64) float64 { return float64(t.latencies.quantile(share).Microseconds()) / 1000 }
	operations := t.latencies.count()
	return Result{
		Workload: w.Name, Clients: t.Clients, ValueBytes: t.ValueBytes,
		Operations: operations, Seconds: elapsed.Seconds(), PerSecond: float64(operations) / elapsed.Seconds(),
		P50: ms(0.5), P90: ms(0.9), P99: ms(0.99), P999: ms(0.999), Max: ms(1),
	}
}
