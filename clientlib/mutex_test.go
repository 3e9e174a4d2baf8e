package clientlib_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func TestASessionOutlivesItsTTL(t *testing.T) {
	ctx, c := start(t)
	s := must(c.NewSession(ctx, clientlib.SessionConfig{TTL: 2 * time.Second}))
	eventually(t, func() bool { return must(c.SessionInfo(ctx, s.ID())).Age > 2200*time.Millisecond })
	require.NoError(t, s.Err())
	assert.NotContains(t, fmt.Sprintf("%v %+v", s, s), s.Handle())

	require.NoError(t, c.KillSession(ctx, s.ID()))
	<-s.Context().Done()
	require.ErrorIs(t, context.Cause(s.Context()), clientlib.ErrNoSession)
	require.ErrorIs(t, errorOf(s.Mutex("l").Lock(ctx)), clientlib.ErrNoSession)
}

func TestBadSessionConfigs(t *testing.T) {
	ctx, c := start(t)
	require.ErrorContains(t, errorOf(c.NewSession(ctx, clientlib.SessionConfig{TTL: 10})), "at least 200")
	require.ErrorContains(t, errorOf(c.NewSession(ctx, clientlib.SessionConfig{TTL: -time.Second})), "TTL must be")
	require.ErrorContains(t, errorOf(c.NewSession(ctx, clientlib.SessionConfig{Margin: time.Minute})), "Margin")
}

func TestAHoldEndsBeforeAnotherGetsTheLockWhenTheNetworkIsSilent(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	hold := must(must(far.NewSession(ctx, clientlib.SessionConfig{TTL: 2 * time.Second})).Mutex("l").Lock(ctx))
	work, cancel := context.WithCancel(hold.Context())
	defer cancel()

	proxy.Silence()
	next := must(newSession(ctx, c).Mutex("l").Lock(ctx))
	require.ErrorIs(t, context.Cause(hold.Context()), clientlib.ErrLost)
	require.Error(t, work.Err())
	assert.Greater(t, next.Token(), hold.Token())
	require.ErrorIs(t, errorOf(c.Set(ctx, "d", "n", "", hold.Fence())), clientlib.ErrFenced)
	require.ErrorIs(t, hold.Unlock(), clientlib.ErrLost)
}

func TestALostHoldHasItsMarginEvenIfTheNetworkComesBack(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	s := must(far.NewSession(ctx, clientlib.SessionConfig{TTL: 3 * time.Second, Margin: time.Second}))
	hold := must(s.Mutex("l").Lock(ctx))
	proxy.Silence()
	<-hold.Context().Done()
	proxy.Reset()

	must(newSession(ctx, c).Mutex("l").Lock(ctx))
	assert.False(t, time.Now().Before(s.Expiry()))
}

func TestABrokenLockEndsItsHoldAndNotTheSession(t *testing.T) {
	ctx, c := start(t)
	s := must(c.NewSession(ctx, clientlib.SessionConfig{TTL: 3 * time.Second}))
	hold := must(s.Mutex("l").Lock(ctx))
	must(c.Unlock(ctx, "l", hold.Token(), clientlib.Force()))
	<-hold.Context().Done()
	require.ErrorIs(t, hold.Unlock(), clientlib.ErrFenced)
	require.NoError(t, s.Err())
}

func TestAnUnlockThatFailsIsFinishedAfterTheOutage(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{Timeout: time.Second})
	hold := must(must(far.NewSession(ctx, clientlib.SessionConfig{TTL: time.Hour})).Mutex("l").Lock(ctx))
	proxy.Silence()
	require.ErrorIs(t, hold.Unlock(), clientlib.ErrUnavailable)
	proxy.Reset()
	awaitLock(t, c, "l", 0, 0)
}

func TestAWaitEndsWithItsContextOrItsSession(t *testing.T) {
	ctx, c := start(t)
	must(newSession(ctx, c).Mutex("l").Lock(ctx))
	s := newSession(ctx, c)
	attempt, cancel := context.WithCancel(ctx)
	cancelled := later(func() (*clientlib.Hold, error) { return s.Mutex("l").Lock(attempt) })
	orphaned := later(func() (*clientlib.Hold, error) { return s.Mutex("l").Lock(ctx) })
	awaitLock(t, c, "l", 1, 2)

	cancel()
	require.ErrorIs(t, errorOf(cancelled()), context.Canceled)
	awaitLock(t, c, "l", 1, 1)
	require.NoError(t, s.Close())
	require.ErrorIs(t, errorOf(orphaned()), clientlib.ErrNoSession)
	awaitLock(t, c, "l", 1, 0)
}

func TestReentrancy(t *testing.T) {
	ctx, c := start(t)
	s := newSession(ctx, c)
	mutex := s.Mutex("l", clientlib.Reentrant(), clientlib.Label("importer"))
	outer := must(mutex.Lock(ctx))
	assert.Contains(t, must(c.LockInfo(ctx, "l")).Holders[0].Owner, "importer#")
	require.ErrorIs(t, errorOf(mutex.TryLock(ctx)), clientlib.ErrBusy, "another goroutine of the session")
	require.ErrorIs(t, errorOf(s.Mutex("l").Lock(outer.Context())), clientlib.ErrHeld)

	between := must(s.Mutex("other").Lock(outer.Context()))
	inner := must(mutex.Lock(between.Context()))
	assert.Equal(t, outer.Token(), inner.Token())
	require.NoError(t, inner.Unlock())
	require.NoError(t, inner.Unlock())
	require.NoError(t, c.Check(outer.Context(), "l", outer.Token()))

	require.NoError(t, outer.Unlock())
	require.ErrorIs(t, outer.Context().Err(), context.Canceled)
	assert.Greater(t, must(mutex.TryLock(between.Context())).Token(), outer.Token())
}

func TestRWMutex(t *testing.T) {
	ctx, c := start(t)
	rw := newSession(ctx, c).RWMutex("l", clientlib.Reentrant())
	first, second := must(rw.RLock(ctx)), must(rw.TryRLock(ctx))
	require.ErrorIs(t, errorOf(rw.Lock(first.Context())), clientlib.ErrHeld)
	write := later(func() (*clientlib.Hold, error) { return rw.Lock(ctx) })
	awaitLock(t, c, "l", 2, 1)
	require.ErrorIs(t, errorOf(rw.TryRLock(ctx)), clientlib.ErrBusy)
	require.NoError(t, must(rw.RLock(first.Context())).Unlock(), "a reader passes the writer that waits for it")

	require.NoError(t, first.Unlock())
	require.NoError(t, second.Unlock())
	writer := must(write())
	assert.Equal(t, writer.Token(), must(rw.RLock(writer.Context())).Token())
}

func TestSemaphore(t *testing.T) {
	ctx, c := start(t)
	semaphore := newSession(ctx, c).Semaphore("l", 2)
	first := must(semaphore.Acquire(ctx))
	second := must(semaphore.Acquire(first.Context()))
	require.ErrorIs(t, errorOf(semaphore.TryAcquire(ctx)), clientlib.ErrBusy)
	require.NoError(t, first.Unlock())
	assert.Greater(t, must(semaphore.TryAcquire(ctx)).Token(), second.Token())
}

func TestElectionIsObserved(t *testing.T) {
	ctx, c := start(t)
	s := newSession(ctx, c)
	observed := pull(t, c.Observe(ctx, "e"))
	assert.Zero(t, observed())

	leadership := must(s.Election("e").Campaign(ctx, "a"))
	assert.Equal(t, clientlib.Leader{Value: "a", Term: leadership.Token(), Session: s.ID()}, observed())
	require.ErrorIs(t, errorOf(s.Election("e").TryCampaign(ctx, "b")), clientlib.ErrBusy)
	require.NoError(t, leadership.Proclaim(ctx, "a, ready"))
	assert.Equal(t, "a, ready", observed().Value)

	require.NoError(t, leadership.Resign())
	assert.Zero(t, observed())
	require.ErrorIs(t, leadership.Proclaim(ctx, "late"), clientlib.ErrLost)
}
