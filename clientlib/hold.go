package clientlib

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
)

// A grant is one token. It has one Hold, or more if the lock was re-entered.
type grant struct {
	session *Session
	name    string
	token   int64
	shared  bool
	life    context.Context
	end     context.CancelCauseFunc
	holds   int // guarded by session.mu
}

// A grantKey finds, in a context, the grant under which the caller is working.
type grantKey struct {
	session *Session
	name    string
}

func (g *grant) lost(cause error) error { return fmt.Errorf("%w: %s: %w", ErrLost, g.name, cause) }

func (g *grant) finish(cause error) {
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	g.end(cause)
	delete(g.session.grants, g)
}

// addHolds changes the count of holds unless it has reached 0, and returns it.
func (g *grant) addHolds(n int) int {
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	if g.holds > 0 {
		g.holds += n
	}
	return g.holds
}

// acquire turns the token that contend wins into a Hold. Each call has an owner of its own,
// so that the goroutines of one session queue like any other contenders.
func (s *Session) acquire(ctx context.Context, g *grant, label string, contend func(context.Context, ...Option) (int64, error)) (*Hold, error) {
	owner := Owner(label + "#" + strconv.FormatInt(s.serial.Add(1), 10))
	err := s.run(ctx, func(ctx context.Context) (err error) {
		if g.token, err = contend(ctx, As(s), owner); errors.Is(err, ErrHeld) {
			return nil // an earlier copy of this very call won
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	g.session, g.holds = s, 1
	g.life, g.end = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), grantKey{s, g.name}, g))
	s.mu.Lock()
	s.grants[g] = struct{}{}
	s.mu.Unlock()
	if err := s.Err(); err != nil {
		return nil, err
	}
	return &Hold{grant: g}, nil
}

// A Hold is a lock, a permit or a leadership that the caller has.
type Hold struct {
	grant    *grant
	released atomic.Bool
}

// Token returns the fencing token, which is greater than that of every earlier holder.
func (h *Hold) Token() int64 { return h.grant.token }

// Fence makes a write fail with [ErrFenced] unless this still holds the lock when it is applied.
func (h *Hold) Fence() Option { return Fence(h.grant.name, h.grant.token) }

// Context ends on Unlock, or with the cause [ErrLost] before the server could give the lock
// to anyone else, even if the network is silent. Only an administrator's break or kill is
// noticed afterwards, within a quarter of the session's TTL. It has the values of the
// context that took the lock, but not its deadline.
func (h *Hold) Context() context.Context { return leaseContext{h.grant.life, h.grant.session} }

// Unlock ends the hold's context and then releases the lock. [ErrLost] means that the lock
// had been lost, so the work may not have been alone. After [ErrUnavailable] the release
// goes on in the background. A second call does nothing.
func (h *Hold) Unlock() error {
	if h.released.Swap(true) {
		return nil
	}
	g := h.grant
	last := g.addHolds(-1) == 0
	if h.Context().Err() != nil {
		return context.Cause(g.life)
	}
	if !last {
		return nil
	}
	g.finish(nil)
	err := g.session.settle(func(ctx context.Context) error {
		held, err := g.session.client.Unlock(ctx, g.name, g.token)
		if err == nil && !held {
			return g.lost(ErrFenced)
		}
		return err
	})
	if errors.Is(err, ErrNoSession) {
		return nil // the work was over before the session was, and the lock goes with it
	}
	return err
}
