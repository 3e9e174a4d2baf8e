package clientlib

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// busyCalls in flight make it likely that a write finds company.
	busyCalls = 4
	// maxRiderBytes and maxRiders keep a pipeline within a socket's buffers: go-redis reads no reply until it has sent all.
	maxRiderBytes = 1 << 10
	maxRiders     = 64
)

// A gathering is where the small writes of concurrent callers join one pipeline, which spares both
// ends most of their system calls. Reads stay out: they would wait for the log, and a stale one for a leader.
type gathering struct {
	mu      sync.Mutex
	waiting []*rider
}

// A rider is one attempt at a write, in a pipeline with others.
type rider struct {
	words []any
	cmd   *redis.Cmd
	done  chan outcome
}

type outcome struct {
	reply any
	sent  bool
	err   error
}

func (r *request) mayRide() bool {
	size := 0
	for _, word := range r.words {
		text, _ := word.(string)
		size += len(text)
	}
	return (r.effect == once || r.effect == winning) && !r.waits && r.patience == 0 && r.transaction == nil && size <= maxRiderBytes
}

func (c *Client) isBusy() bool { return len(c.slots) >= busyCalls }

// join reports whether the rider is the first of its pipeline.
func (g *gathering) join(r *rider) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, r)
	return len(g.waiting) == 1
}

func (g *gathering) takeAll() (riders []*rider) {
	g.mu.Lock()
	defer g.mu.Unlock()
	riders, g.waiting = g.waiting, nil
	return riders
}

// attemptTogether is attempt, in a pipeline if the request may ride and the client is busy.
func (c *Client) attemptTogether(ctx context.Context, l *link, r *request, limit time.Duration) (reply any, sent bool, err error) {
	if !c.isBusy() || !r.mayRide() {
		return c.attempt(ctx, l, r, limit)
	}
	own := &rider{words: r.words, done: make(chan outcome, 1)}
	if l.gathering.join(own) {
		c.spawn(func() {
			runtime.Gosched() // callers that are ready to run join first; it waits for no others
			for riders := range slices.Chunk(l.gathering.takeAll(), maxRiders) {
				c.spawn(func() { c.carry(l, riders) })
			}
		})
	}
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	select {
	case o := <-own.done:
		return o.reply, o.sent, o.err
	case <-ctx.Done():
	case <-timeout.C:
	}
	return nil, true, l.blame(errSilent) // the pipeline goes on
}

// carry gives each rider its own reply, since a member may apply some and then turn the rest away.
func (c *Client) carry(l *link, riders []*rider) {
	_, sent, failure := c.attempt(l.life, l, &request{riders: riders}, c.config.Timeout/2)
	for _, r := range riders {
		o := outcome{sent: sent, err: failure}
		if r.cmd != nil {
			if _, refused := errors.AsType[redis.Error](r.cmd.Err()); refused || (r.cmd.Err() == nil && r.cmd.Val() != nil) {
				o.reply, o.err = r.cmd.Val(), fromRedis(r.cmd.Err())
			}
		}
		r.done <- o
	}
}

func sendRiders(ctx context.Context, rdb *redis.Client, riders []*rider) error {
	pipe := rdb.Pipeline()
	for _, r := range riders {
		r.cmd = pipe.Do(ctx, r.words...)
	}
	_, err := pipe.Exec(ctx)
	return fromRedis(err)
}
