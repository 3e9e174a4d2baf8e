package clientlib_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

const callers = 32

func TestConcurrentWritesGetTheirOwnRepliesAndApplyOnce(t *testing.T) {
	const rounds = 30
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	var (
		running sync.WaitGroup
		written atomic.Int64
	)
	for caller := range callers {
		node := strconv.Itoa(caller)
		running.Go(func() {
			must(far.Create(ctx, "d", node, "0"))
			for version := int64(1); version <= rounds; version++ {
				receipt := must(far.Update(ctx, "d", node, fmt.Sprint(version), clientlib.IfVersion(version)))
				assert.Equal(t, node, receipt.Name)
				assert.Equal(t, version+1, receipt.Version)
				assert.ErrorIs(t, errorOf(far.Create(ctx, "d", node, "again")), clientlib.ErrNodeExists) //nolint:testifylint // not the test's goroutine
				assert.False(t, must(far.Unlock(ctx, node, version)))
				if written.Add(1)%200 == 0 {
					proxy.Reset()
				}
			}
		})
	}
	running.Wait()
	assert.EqualValues(t, callers*(rounds+1), must(c.List(ctx, "d")).Revision)
}

func TestCancellingAPipelinedLockGivesItBack(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{Silence: time.Hour})
	var running sync.WaitGroup
	// No handshake gets through later, so waiters open the connections now.
	token := must(c.Lock(ctx, "l", clientlib.TTL(time.Hour)))
	for range 2 * callers {
		running.Go(func() {
			must(far.Unlock(ctx, "l", must(far.Lock(ctx, "l", clientlib.TTL(time.Hour), clientlib.WaitForever()))))
		})
	}
	awaitLock(t, c, "l", 1, 2*callers)
	must(c.Unlock(ctx, "l", token))
	running.Wait()

	proxy.DropReplies()
	attempt, cancel := context.WithCancel(ctx)
	for caller := range callers {
		running.Go(func() {
			assert.ErrorIs(t, errorOf(far.Lock(attempt, strconv.Itoa(caller), clientlib.TTL(time.Hour))), context.Canceled)
		})
	}
	eventually(t, func() bool { return len(must(c.Locks(ctx))) == callers })
	cancel()
	running.Wait()
	proxy.Reset()
	eventually(t, func() bool { return len(must(c.Locks(ctx))) == 0 })
}

func TestABusyClientStillQueuesForALock(t *testing.T) {
	ctx, c := start(t)
	session := newSession(ctx, c)
	var (
		running sync.WaitGroup
		holders atomic.Int64
	)
	for range callers {
		running.Go(func() {
			for range 10 {
				must(c.NextID(ctx))
				hold := must(session.Mutex("l").Lock(ctx))
				assert.EqualValues(t, 1, holders.Add(1))
				must(c.NextID(ctx, hold.Fence()))
				holders.Add(-1)
				assert.NoError(t, hold.Unlock())
			}
		})
	}
	running.Wait()
	require.Empty(t, must(c.Locks(ctx)))
}

func TestAWaitNeedsNoSlotOfABusyClient(t *testing.T) {
	const slots = 4
	ctx, c := start(t)
	narrow := must(clientlib.Config{Addrs: []string{c.Addr()}, MaxCalls: slots}.Connect(ctx))
	defer func() { _ = narrow.Close() }()
	defer clientlib.FillSlots(narrow)()
	assert.Positive(t, must(narrow.Lock(ctx, "l", clientlib.TTL(time.Minute), clientlib.WaitForever())))
}
