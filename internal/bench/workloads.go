package bench

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/clientlib"
)

// node is the one node in each client's domain.
const node = "value"

// A step is what a client does over and over. It records its own latencies.
type step func(context.Context) error

// A Workload is one kind of load.
type Workload struct {
	Name, Summary string
	// prepare sets up the client that has this name to itself. ctx lasts as long as the trial.
	prepare func(ctx context.Context, t *trial, name string) (step, error)
}

// Workloads returns all there are.
func Workloads() []Workload {
	return []Workload{
		{"write", "each client updates a node of its own", writer},
		{"pipeline", "the same, with --pipeline updates in each round trip", pipeliner},
		{"read", "each client reads a node, linearizably", reader},
		{"lock", "each client takes and releases a lock of its own", locker},
		{"handoff", "all queue for one lock; timed from a release to the next grant", contender},
		{"notify", "timed from sending an update until its watcher has the event", notifier},
	}
}

func (t *trial) timed(operation step) step {
	return func(ctx context.Context) error {
		start := time.Now()
		err := operation(ctx)
		t.latencies.add(time.Since(start))
		return err
	}
}

// create makes a client's node. Its next values alternate, since writing the same one again changes nothing.
func (t *trial) create(ctx context.Context, domain string) (next func() string, revision int64, err error) {
	last, other := strings.Repeat("a", t.ValueBytes), strings.Repeat("b", t.ValueBytes)
	receipt, err := t.client.Create(ctx, domain, node, last, clientlib.Heartbeat(), clientlib.As(t.session))
	return func() string {
		last, other = other, last
		return last
	}, receipt.Revision, err
}

func writer(ctx context.Context, t *trial, name string) (step, error) {
	next, _, err := t.create(ctx, name)
	return t.timed(func(ctx context.Context) error {
		_, err := t.client.Update(ctx, name, node, next())
		return err
	}), err
}

// pipeliner uses go-redis, since clientlib sends one command at a time on a connection.
func pipeliner(ctx context.Context, t *trial, name string) (step, error) {
	next, _, err := t.create(ctx, name)
	if err != nil {
		return nil, err
	}
	m := t.member
	connection := redis.NewClient(&redis.Options{
		Addr: m.Addrs[0], Username: m.Username, Password: m.Password, TLSConfig: m.TLS,
		PoolSize: 1, PipelinePoolSize: -1, MaxRetries: -1, ReadTimeout: m.Timeout,
	})
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	return func(ctx context.Context) error {
		start, batch := time.Now(), connection.Pipeline()
		for range t.Pipeline {
			batch.Do(ctx, "PARK.UPDATE", name, node, next())
		}
		_, err := batch.Exec(ctx)
		elapsed := time.Since(start)
		for range t.Pipeline {
			t.latencies.add(elapsed)
		}
		return err
	}, connection.Ping(ctx).Err()
}

func reader(ctx context.Context, t *trial, name string) (step, error) {
	_, _, err := t.create(ctx, name)
	return t.timed(func(ctx context.Context) error {
		_, err := t.client.Get(ctx, name, node)
		return err
	}), err
}

func locker(_ context.Context, t *trial, name string) (step, error) {
	mutex := t.session.Mutex(name)
	return t.timed(func(ctx context.Context) error {
		hold, err := mutex.TryLock(ctx)
		if err != nil {
			return err
		}
		return hold.Unlock()
	}), nil
}

func contender(_ context.Context, t *trial, _ string) (step, error) {
	mutex := t.session.Mutex(t.prefix)
	return func(ctx context.Context) error {
		hold, err := mutex.Lock(ctx)
		if err != nil {
			return err
		}
		now := time.Now()
		if previous := t.released.Swap(&now); previous != nil {
			t.latencies.add(now.Sub(*previous))
		}
		return hold.Unlock()
	}, nil
}

func notifier(ctx context.Context, t *trial, name string) (step, error) {
	next, revision, err := t.create(ctx, name)
	if err != nil {
		return nil, err
	}
	heard := make(chan time.Time, 1)
	watching, fail := context.WithCancelCause(ctx)
	go func() {
		fail(t.client.Listen(watching, name, func(clientlib.Event) bool {
			select {
			case heard <- time.Now():
			default: // the node has gone with the session
			}
			return true
		}, clientlib.From(revision)))
	}()
	return func(ctx context.Context) error {
		start := time.Now()
		if _, err := t.client.Update(ctx, name, node, next()); err != nil {
			return err
		}
		select {
		case at := <-heard:
			t.latencies.add(at.Sub(start))
			return nil
		case <-watching.Done():
			return context.Cause(watching)
		case <-ctx.Done():
			return ctx.Err()
		}
	}, nil
}
