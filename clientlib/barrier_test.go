package clientlib_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func briefly(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	return wait(ctx)
}

func TestABarrierFallsWithItsOwner(t *testing.T) {
	ctx, c := start(t)
	barrier, owner := c.Barrier("gates", "g"), newSession(ctx, c)
	require.NoError(t, barrier.Wait(ctx))
	require.NoError(t, barrier.Raise(ctx, clientlib.Heartbeat(), clientlib.As(owner)))
	require.ErrorIs(t, briefly(ctx, barrier.Wait), context.DeadlineExceeded)

	wait := later(func() (bool, error) { return true, barrier.Wait(ctx) })
	require.NoError(t, owner.Close())
	require.NoError(t, errorOf(wait()))
	require.NoError(t, barrier.Lower(ctx))
}

func TestADoubleBarrierCountsOnlyWhoIsThere(t *testing.T) {
	ctx, c := start(t)
	mortal := newSession(ctx, c)
	a, b := newSession(ctx, c).DoubleBarrier("group", 2), mortal.DoubleBarrier("group", 2)
	require.ErrorContains(t, a.Leave(ctx), "no Enter")
	for _, alone := range []*clientlib.DoubleBarrier{a, b} {
		require.ErrorIs(t, briefly(ctx, alone.Enter), context.DeadlineExceeded)
		awaitNodes(t, c, "group", 0)
	}

	enter := later(func() (bool, error) { return true, a.Enter(ctx) })
	require.NoError(t, b.Enter(ctx))
	require.NoError(t, errorOf(enter()))
	leave := later(func() (bool, error) { return true, a.Leave(ctx) })
	require.NoError(t, mortal.Close())
	require.NoError(t, errorOf(leave()))
	awaitNodes(t, c, "group", 0)
}
