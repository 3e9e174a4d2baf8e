// Package lease takes a lock or a leadership for the command line, and keeps it.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/park/park/clientlib"
)

// Forever is a Wait with no end.
const Forever = time.Duration(math.MaxInt64)

const retryPause = 200 * time.Millisecond

// Terms say what to take, and for how long.
type Terms struct {
	Name    string
	Owner   string
	TTL     time.Duration
	Wait    time.Duration
	Permits int           // of a semaphore, or 0
	AtLeast time.Duration // from the grant, for which a lock stays taken whatever its holder does
}

// A Lease renews itself until it is released or lost.
type Lease struct {
	Token int64
	// Context ends with the cause ErrLost, at the latest a twentieth of the TTL before Expiry.
	Context context.Context
	// Expiry is the earliest time at which the cluster could give it to another.
	Expiry  func() time.Time
	Release func() error
}

func (t Terms) margin() time.Duration { return t.TTL / 20 }

// Lock takes a lock or a permit, or fails with ErrBusy.
func Lock(ctx context.Context, c *clientlib.Client, t Terms) (*Lease, error) {
	if t.AtLeast > 0 {
		return t.obtain(ctx, func(ctx context.Context, wait bool) (*Lease, error) { return t.lockTimed(ctx, c, wait) })
	}
	return t.inSession(ctx, c, func(ctx context.Context, s *clientlib.Session, wait bool) (*clientlib.Hold, error) {
		switch {
		case t.Permits > 0 && wait:
			return s.Semaphore(t.Name, t.Permits).Acquire(ctx)
		case t.Permits > 0:
			return s.Semaphore(t.Name, t.Permits).TryAcquire(ctx)
		case wait:
			return s.Mutex(t.Name).Lock(ctx)
		}
		return s.Mutex(t.Name).TryLock(ctx)
	})
}

// Campaign wins an election, or fails with ErrBusy.
func Campaign(ctx context.Context, c *clientlib.Client, t Terms, value string) (*Lease, error) {
	return t.inSession(ctx, c, func(ctx context.Context, s *clientlib.Session, wait bool) (*clientlib.Hold, error) {
		stand := s.Election(t.Name).TryCampaign
		if wait {
			stand = s.Election(t.Name).Campaign
		}
		leadership, err := stand(ctx, value)
		if err != nil {
			return nil, err
		}
		return leadership.Hold, nil
	})
}

func (t Terms) inSession(ctx context.Context, c *clientlib.Client, take func(context.Context, *clientlib.Session, bool) (*clientlib.Hold, error)) (*Lease, error) {
	var s *clientlib.Session // the client closes it
	return t.obtain(ctx, func(ctx context.Context, wait bool) (_ *Lease, err error) {
		if s == nil || s.Err() != nil {
			if s, err = c.NewSession(ctx, clientlib.SessionConfig{TTL: t.TTL, Name: t.Owner, Margin: t.margin()}); err != nil {
				return nil, err
			}
		}
		hold, err := take(ctx, s, wait)
		if err != nil {
			if !errors.Is(err, clientlib.ErrBusy) {
				_ = s.Close() // an uncertain call may have won, and the next would wait behind it
			}
			return nil, err
		}
		return &Lease{Token: hold.Token(), Context: hold.Context(), Expiry: s.Expiry, Release: hold.Unlock}, nil
	})
}

// obtain first tries without waiting, so that even the shortest Wait gets a free lock.
// A wait outlasts an outage, though not with its place in the queue.
func (t Terms) obtain(ctx context.Context, try func(ctx context.Context, wait bool) (*Lease, error)) (*Lease, error) {
	patience, cancel := context.WithTimeout(ctx, t.Wait)
	defer cancel()
	l, err := try(ctx, false)
	for patience.Err() == nil && (errors.Is(err, clientlib.ErrBusy) || isOutage(err)) {
		if isOutage(err) {
			time.Sleep(retryPause)
		}
		previous := err
		if l, err = try(patience, true); errors.Is(err, context.DeadlineExceeded) {
			err = previous
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !errors.Is(err, clientlib.ErrBusy): // which names the lock itself
		return nil, fmt.Errorf("%q: %w", t.Name, err)
	}
	return l, err
}

func isOutage(err error) bool {
	return errors.Is(err, clientlib.ErrUnavailable) || errors.Is(err, clientlib.ErrNoSession) || errors.Is(err, clientlib.ErrLost)
}
