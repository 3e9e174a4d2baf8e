package clientlib

import (
	"context"
	"fmt"
)

// A LockOption changes how a [Mutex], [RWMutex] or [Semaphore] is taken.
type LockOption func(*locker)

// Reentrant lets a holder take the lock again. Go has no thread identity, so the holder is
// whoever passes a context made from [Hold.Context]. The lock is released when each of
// its holds has been unlocked. Without Reentrant such a call fails with [ErrHeld].
// A semaphore is never re-entered: each call takes another permit.
func Reentrant() LockOption { return func(l *locker) { l.reentrant = true } }

// Label names the holder to operators, in place of the session's name.
func Label(text string) LockOption { return func(l *locker) { l.label = text } }

type locker struct {
	session   *Session
	name      string
	label     string
	reentrant bool
}

func (s *Session) locker(name string, options []LockOption) locker {
	l := locker{session: s, name: name, label: s.config.Name}
	for _, apply := range options {
		apply(&l)
	}
	return l
}

func (l *locker) take(ctx context.Context, shared bool, options ...Option) (*Hold, error) {
	return l.session.acquire(ctx, &grant{name: l.name, shared: shared}, l.label, func(ctx context.Context, who ...Option) (int64, error) {
		return l.session.client.Lock(ctx, l.name, append(who, options...)...)
	})
}

// enter takes the lock, unless ctx shows that the caller has it and would wait for itself.
func (l *locker) enter(ctx context.Context, shared bool, options ...Option) (*Hold, error) {
	if g, ok := ctx.Value(grantKey{l.session, l.name}).(*grant); ok && ctx.Err() == nil && g.life.Err() == nil {
		switch {
		case !l.reentrant:
			return nil, fmt.Errorf("%w: %s is not Reentrant", ErrHeld, l.name)
		case g.shared && !shared:
			return nil, fmt.Errorf("%w: a reader of %s cannot become its writer", ErrHeld, l.name)
		case g.addHolds(1) > 0:
			return &Hold{grant: g}, nil
		}
	}
	return l.take(ctx, shared, options...)
}

// A Mutex is a fair lock: contenders get it in the order they asked, also across a failover.
type Mutex struct{ locker locker }

// Mutex returns the lock of this name. It sends nothing.
func (s *Session) Mutex(name string, options ...LockOption) *Mutex {
	return &Mutex{s.locker(name, options)}
}

// Lock waits for the lock until ctx or the session ends.
func (m *Mutex) Lock(ctx context.Context) (*Hold, error) {
	return m.locker.enter(ctx, false, WaitForever())
}

// TryLock fails with [ErrBusy] where Lock would wait.
func (m *Mutex) TryLock(ctx context.Context) (*Hold, error) { return m.locker.enter(ctx, false) }

// An RWMutex has one writer or any number of readers. Readers do not pass a waiting writer.
type RWMutex struct{ Mutex }

// RWMutex returns the lock of this name. It sends nothing.
func (s *Session) RWMutex(name string, options ...LockOption) *RWMutex {
	return &RWMutex{Mutex{s.locker(name, options)}}
}

// RLock waits for the lock, as a reader, until ctx or the session ends.
func (m *RWMutex) RLock(ctx context.Context) (*Hold, error) {
	return m.locker.enter(ctx, true, Shared(), WaitForever())
}

// TryRLock fails with [ErrBusy] where RLock would wait.
func (m *RWMutex) TryRLock(ctx context.Context) (*Hold, error) {
	return m.locker.enter(ctx, true, Shared())
}

// A Semaphore has a bounded number of holders, served in order. All must name the same bound.
type Semaphore struct {
	locker  locker
	permits int
}

// Semaphore returns the semaphore of this name. It sends nothing.
func (s *Session) Semaphore(name string, permits int, options ...LockOption) *Semaphore {
	return &Semaphore{s.locker(name, options), permits}
}

// Acquire waits for a permit until ctx or the session ends.
func (s *Semaphore) Acquire(ctx context.Context) (*Hold, error) {
	return s.locker.take(ctx, true, Permits(s.permits), WaitForever())
}

// TryAcquire fails with [ErrBusy] where Acquire would wait.
func (s *Semaphore) TryAcquire(ctx context.Context) (*Hold, error) {
	return s.locker.take(ctx, true, Permits(s.permits))
}
