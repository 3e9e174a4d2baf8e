package clientlib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// parkedAfter is longer than a member holds a request for want of a leader, so a
	// wait that has lasted this long was in its queue.
	parkedAfter  = 5 * time.Second
	tidyPatience = 200 * time.Millisecond
	maxPause     = 400 * time.Millisecond
)

// An effect says what a second copy of a request would do.
type effect uint8

const (
	harmless     effect = iota // a read, or a write that is the same done twice
	once                       // it carries ONCE
	winning                    // it carries ONCE, and what it wins unseen must be given back
	unrepeatable               // it would take effect again
)

// A request is a command, or a transaction, on its way to an answer.
type request struct {
	effect      effect
	words       []any
	transaction [][]any  // in place of words
	riders      []*rider // the same
	onceID      string   // of words
	ownIDs      []string // the ONCE ids that the client made up, and so may forget

	// spare says that the request is sent only if a slot is free at once. Else its reply is nil.
	spare     bool
	waits     bool
	waitUntil time.Time // zero to wait for ever

	// patience, if set, replaces the usual limit of one attempt, and the request skips the line for a slot.
	patience time.Duration
	sentAt   time.Time // when the latest attempt began
	inDoubt  bool      // an attempt got no answer, and may yet be applied
}

func (c *Client) newRequest(e effect, options []Option, words ...any) *request {
	r := &request{effect: e, words: slices.Grow(words, 2*len(options)+2)}
	for _, o := range options {
		r.words = append(r.words, o.words...)
		r.onceID = cmp.Or(o.onceID, r.onceID)
		if o.wait > 0 {
			r.waits, r.waitUntil = true, time.Time{}
			if o.wait != forever {
				r.waitUntil = time.Now().Add(o.wait)
			}
		}
	}
	if (e == once || e == winning) && r.onceID == "" {
		r.onceID = c.ids.next()
		r.words, r.ownIDs = append(r.words, "ONCE", r.onceID), []string{r.onceID}
	}
	return r
}

func (c *Client) read(ctx context.Context, options []Option, words ...any) (any, error) {
	return c.call(ctx, c.newRequest(harmless, options, words...))
}

func (c *Client) write(ctx context.Context, options []Option, words ...any) (any, error) {
	return c.call(ctx, c.newRequest(once, options, words...))
}

func (r *request) send(ctx context.Context, rdb *redis.Client) (any, error) {
	if r.transaction != nil {
		return sendTransaction(ctx, rdb, r.transaction)
	}
	if r.riders != nil {
		return nil, sendRiders(ctx, rdb, r.riders)
	}
	words := r.words
	if r.waits {
		var left int64
		if !r.waitUntil.IsZero() {
			left = max(millis(time.Until(r.waitUntil)), 1)
		}
		words = append(words, "WAIT", left)
	}
	reply, err := rdb.Do(ctx, words...).Result()
	return reply, fromRedis(err)
}

// mayBlock reports whether a healthy member may take any time over r.
func (r *request) mayBlock() bool { return r.waits || r.effect == unrepeatable }

// call sends r until it is answered, and cleans up after it.
func (c *Client) call(ctx context.Context, r *request) (any, error) {
	if !r.mayBlock() && r.patience == 0 {
		select {
		case c.slots <- struct{}{}:
		default:
			if r.spare {
				return nil, nil //nolint:nilnil // a nil reply
			}
			if err := c.awaitSlot(ctx); err != nil {
				return nil, err
			}
		}
		defer func() { <-c.slots }()
	}
	reply, answered, err := c.deliver(ctx, r)
	switch {
	case !r.inDoubt && answered:
		c.ids.answered(r.ownIDs)
	case !r.inDoubt || answered || r.effect == harmless:
	case r.effect == winning:
		c.withdraw(r.onceID)
	default:
		err = uncertain(err)
	}
	return reply, err
}

func (c *Client) awaitSlot(ctx context.Context) error {
	select {
	case c.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	case <-time.After(c.config.Timeout):
		return fmt.Errorf("%w: %d calls (MaxCalls) are already in flight", ErrUnavailable, cap(c.slots))
	}
}

func (c *Client) deliver(ctx context.Context, r *request) (reply any, answered bool, err error) {
	giveUp := time.Now().Add(c.config.Timeout)
	// An attempt with less time than a member takes to refuse would turn a certain failure into an uncertain one.
	var refusalTime time.Duration
	for failures := 0; ; failures++ {
		r.sentAt = time.Now()
		left := giveUp.Sub(r.sentAt)
		switch {
		case ctx.Err() != nil:
			return nil, false, contextError(ctx)
		case c.life.Err() != nil:
			return nil, false, ErrClosed
		case failures > 0 && (left <= refusalTime || (r.inDoubt && r.effect == unrepeatable)):
			return nil, false, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		limit := forever
		if !r.mayBlock() {
			limit = min(cmp.Or(r.patience, c.config.Timeout/2), max(left, time.Millisecond))
		}
		l, sent := c.link.Load(), false
		if reply, sent, err = c.attemptTogether(ctx, l, r, limit); isAnswer(err) {
			// A refused login says nothing of an earlier copy.
			return reply, sent, err
		}
		r.inDoubt = r.inDoubt || (sent && !isTurnedAway(err))
		if r.inDoubt || r.effect == harmless {
			refusalTime = 0
		} else if isTurnedAway(err) && !r.waits {
			refusalTime = time.Since(r.sentAt) * 5 / 4
		}
		if ctx.Err() != nil {
			continue
		}
		c.leave(l)
		if r.waits && sent && time.Since(r.sentAt) > parkedAfter {
			giveUp, failures = time.Now().Add(c.config.Timeout), 0
		}
		c.pause(ctx, failures+1)
	}
}

// pause sleeps once every member has failed, longer after each round.
func (c *Client) pause(ctx context.Context, failures int) {
	if failures%len(c.members) == 0 {
		d := min(time.Duration(failures/len(c.members))*25*time.Millisecond, maxPause)
		sleep(ctx, d/2+rand.N(d/2)) //nolint:gosec // only to spread clients out
	}
}

// withdraw takes back a request that has been given up, with anything that it won.
func (c *Client) withdraw(onceID string) {
	c.tidy(c.life, func() error {
		return asOK(c.call(c.life, &request{words: []any{"PARK.CANCEL", onceID}, patience: parkedAfter}))
	})
}

// tidy insists on a step in the background. It waits only briefly, since its caller's context has often ended.
func (c *Client) tidy(ctx context.Context, step func() error) {
	done := make(chan struct{})
	c.spawn(func() {
		defer close(done)
		_ = insist(ctx, step)
	})
	select {
	case <-done:
	case <-time.After(tidyPatience):
	}
}

// insist repeats a step for as long as the cluster is unavailable.
func insist(ctx context.Context, step func() error) error {
	for {
		if err := step(); !errors.Is(err, ErrUnavailable) {
			return err
		}
		if !sleep(ctx, maxPause/4) {
			return contextError(ctx)
		}
	}
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// within returns a context that also ends with outer, and for its cause.
func within(ctx, outer context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(outer, func() { cancel(context.Cause(outer)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
