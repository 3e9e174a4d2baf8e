package clientlib_test

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func TestWatchListsAndThenFollows(t *testing.T) {
	ctx, c := start(t)
	made := must(c.Set(ctx, "d", "a", "1"))
	all, one := pull(t, c.Watch(ctx, "d")), pull(t, c.Watch(ctx, "d", clientlib.OnlyNode("b")))
	listed := all()
	assert.Equal(t, clientlib.Listed, listed.Type)
	assert.Equal(t, []clientlib.Entry{{Domain: "d", Name: "a", Value: "1", Version: 1, Revision: made.Revision}}, listed.Entries)
	assert.Empty(t, one().Entries)

	must(c.Set(ctx, "d", "a", "2"))
	must(c.Set(ctx, "d", "b", "3"))
	must(c.Drop(ctx, "d"))
	updated, created, deleted := all(), all(), all()
	assert.Equal(t, []any{clientlib.Updated, "2", int64(2)}, []any{updated.Type, updated.Value, updated.Version})
	assert.Equal(t, []any{clientlib.Deleted, "dropped"}, []any{deleted.Type, deleted.Reason})
	assert.Equal(t, created, one())
	assert.Equal(t, created, pull(t, c.Watch(ctx, "d", clientlib.From(updated.Revision)))())
}

func TestWatchSaysWhenItHadToListAgain(t *testing.T) {
	ctx, c := start(t)
	made := must(c.Set(ctx, "d", "a", "1"))
	unknown := made.Revision + 1000
	require.ErrorIs(t, errorOf(c.Changes(ctx, "d", unknown)), clientlib.ErrCompacted)

	next := pull(t, c.Watch(ctx, "d", clientlib.From(unknown)))
	relisted := next()
	assert.Equal(t, clientlib.Relisted, relisted.Type)
	assert.Len(t, relisted.Entries, 1)
	must(c.Set(ctx, "d", "a", "2"))
	assert.Equal(t, "2", next().Value)
}

// Two counters rise together, on different pages of different domains.
func TestAListingOfManyPagesIsOfOneMoment(t *testing.T) {
	ctx, c := start(t)
	raise := func(n int) {
		tx := c.Tx()
		tx.Set("shop.a", "counter", strconv.Itoa(n))
		tx.Set("shop.z", "counter", strconv.Itoa(n))
		check(tx.Commit(ctx))
	}
	raise(1)
	tx := c.Tx()
	for i := range 2500 {
		tx.Create("shop.m", strconv.Itoa(i), "")
	}
	check(tx.Commit(ctx))
	writing, stop := context.WithCancel(ctx)
	writer := later(func() (n int, _ error) {
		for n = 2; writing.Err() == nil; n++ {
			raise(n)
		}
		return n, nil
	})

	next := pull(t, c.Watch(ctx, "shop.", clientlib.Category()))
	entries := next().Entries
	require.Len(t, entries, 2502)
	assert.Equal(t, entries[0].Value, entries[2501].Value)
	assert.Equal(t, entries[0].Version+1, next().Version, "no gap and no repeat")
	stop()
	must(writer())
}

func TestListenStopsWhenToldOrCancelled(t *testing.T) {
	ctx, c := start(t)
	require.NoError(t, c.Listen(ctx, "d", func(clientlib.Event) bool { return false }))

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	require.ErrorIs(t, c.Listen(ctx, "d", func(clientlib.Event) bool {
		go cancel()
		return true
	}), context.Canceled)
}

func TestMirror(t *testing.T) {
	ctx, c := start(t)
	must(c.Set(ctx, "d", "old", "1"))
	mirror := must(c.Mirror(ctx, "d"))
	tx := c.Tx()
	tx.Delete("d", "old")
	moved := tx.Set("d", "new", "1")
	check(tx.Commit(ctx))

	require.NoError(t, mirror.Until(ctx, func() bool {
		assert.Len(t, mirror.Entries(), 1, "never half a transaction")
		return mirror.Revision() >= moved.Revision
	}))
	mirror.Close()
	entry, found := mirror.Get("new")
	assert.True(t, found)
	assert.Equal(t, "1", entry.Value)
	require.ErrorIs(t, mirror.Until(ctx, func() bool { return false }), clientlib.ErrClosed)
}

func TestLiveJSONKeepsTheLastGoodValue(t *testing.T) {
	ctx, c := start(t)
	type limits struct{ Rate, Burst int }
	require.ErrorIs(t, errorOf(clientlib.LoadJSON(ctx, c, "d", "n", clientlib.JSONHooks[limits]{})), clientlib.ErrNoNode)

	errNegative := errors.New("negative")
	changes, refusals := make(chan limits, 1), make(chan error, 1)
	live := must(clientlib.LoadJSON(ctx, c, "d", "n", clientlib.JSONHooks[limits]{
		Default: func() limits { return limits{1, 2} },
		Validate: func(l limits) error {
			if l.Rate < 0 {
				return errNegative
			}
			return nil
		},
		OnChange: func(l limits) { changes <- l },
		OnError:  func(err error) { refusals <- err },
	}))
	defer live.Close()

	must(c.Set(ctx, "d", "n", `{"rate": 5}`))
	assert.Equal(t, limits{5, 2}, <-changes)
	must(c.Set(ctx, "d", "n", `{"rate": `))
	require.ErrorContains(t, <-refusals, "d/n at version 2")
	must(c.Set(ctx, "d", "n", `{"rate": -1}`))
	require.ErrorIs(t, <-refusals, errNegative)
	assert.Equal(t, limits{5, 2}, live.Get())
	must(c.Delete(ctx, "d", "n"))
	assert.Equal(t, limits{1, 2}, <-changes)
}

func TestSubscribeSaysWhenItReconnects(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	next := pull(t, far.Subscribe(ctx, "news"))
	for range 2 {
		assert.Equal(t, clientlib.Message{Channel: "news", Subscribed: true}, next())
		require.NoError(t, c.Publish(ctx, "news", "hello"))
		assert.Equal(t, clientlib.Message{Channel: "news", Payload: "hello"}, next())
		proxy.Reset()
	}
}
