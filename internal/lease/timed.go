package lease

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/park/park/clientlib"
)

// A timedLock has a TTL in place of a session, so that it can outlast the process that took it.
type timedLock struct {
	Terms
	client  *clientlib.Client
	token   int64
	granted time.Time
	expiry  atomic.Pointer[time.Time]
}

func (t Terms) lockTimed(ctx context.Context, c *clientlib.Client, wait bool) (*Lease, error) {
	options := []clientlib.Option{clientlib.TTL(max(t.TTL, t.AtLeast)), clientlib.Owner(t.Owner)}
	if t.Permits > 0 {
		options = append(options, clientlib.Permits(t.Permits))
	}
	if wait {
		options = append(options, clientlib.WaitForever())
	}
	token, err := c.Lock(ctx, t.Name, options...)
	if err != nil {
		return nil, err
	}
	l := &timedLock{Terms: t, client: c, token: token, granted: time.Now()}
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	if err := l.renew(life); err != nil { // when the TTL began is unknown until then
		end(err)
		return nil, err
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		end(l.keep(life))
	}()
	release := func() error {
		end(nil)
		<-stopped
		if lost := context.Cause(life); errors.Is(lost, clientlib.ErrLost) {
			return lost
		}
		return l.release()
	}
	return &Lease{Token: token, Context: life, Expiry: func() time.Time { return *l.expiry.Load() }, Release: release}, nil
}

// owed is what remains of AtLeast.
func (l *timedLock) owed() time.Duration { return l.AtLeast - time.Since(l.granted) }

func (l *timedLock) renew(ctx context.Context) error {
	sent, ttl := time.Now(), max(l.TTL, l.owed())
	if err := l.stillHeld(l.client.Extend(ctx, l.Name, l.token, ttl)); err != nil {
		return err
	}
	l.expiry.Store(new(sent.Add(ttl)))
	return nil
}

func (l *timedLock) stillHeld(held bool, err error) error {
	if err == nil && !held {
		return fmt.Errorf("%w: %s: %w", clientlib.ErrLost, l.Name, clientlib.ErrFenced)
	}
	return err
}

// keep renews until ctx ends or the lock is lost.
func (l *timedLock) keep(ctx context.Context) error {
	for pause := l.TTL / 4; ; {
		lease, cancel := context.WithDeadline(ctx, l.expiry.Load().Add(-l.margin()))
		select {
		case <-lease.Done():
		case <-time.After(pause):
		}
		err := l.renew(lease)
		expired := lease.Err() != nil
		cancel()
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, clientlib.ErrLost):
			return err
		case expired:
			return fmt.Errorf("%w: %s: no renewal was acknowledged in time", clientlib.ErrLost, l.Name)
		case err != nil:
			pause = min(retryPause, l.TTL/4)
		default:
			pause = l.TTL / 4
		}
	}
}

func (l *timedLock) release() error {
	ctx, cancel := context.WithTimeout(context.Background(), l.TTL)
	defer cancel()
	if owed := l.owed(); owed > 0 {
		return l.stillHeld(l.client.Extend(ctx, l.Name, l.token, owed))
	}
	return l.stillHeld(l.client.Unlock(ctx, l.Name, l.token))
}
