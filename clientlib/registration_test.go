package clientlib_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func TestARegistrationComesBackAfterALostSession(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	registration := must(far.Register(ctx, "web", "a", "v1", clientlib.SessionConfig{TTL: 2 * time.Second}))
	next := pull(t, c.Watch(ctx, "web"))
	require.Len(t, next().Entries, 1)

	proxy.Silence()
	assert.Equal(t, "session", next().Reason)
	require.Error(t, registration.Err())
	require.NoError(t, registration.Update(ctx, "v2"))
	proxy.Reset()
	assert.Equal(t, "v2", next().Value)
	eventually(t, func() bool { return registration.Err() == nil })

	require.NoError(t, registration.Update(ctx, "v3"))
	assert.Equal(t, "v3", next().Value)
	require.NoError(t, registration.Close())
	assert.Equal(t, clientlib.Deleted, next().Type)
	require.ErrorIs(t, registration.Update(ctx, "v4"), clientlib.ErrClosed)
}

func TestARestartedInstanceOutlivesItsOldSelf(t *testing.T) {
	ctx, c := start(t)
	old := must(c.Register(ctx, "web", "a", "old", clientlib.SessionConfig{}))
	must(c.Register(ctx, "web", "a", "new", clientlib.SessionConfig{}))
	require.NoError(t, old.Close())
	assert.Equal(t, "new", must(c.Get(ctx, "web", "a")).Value)
}

func TestChoosingAnInstance(t *testing.T) {
	ctx, c := start(t)
	service := must(c.Discover(ctx, "web"))
	require.ErrorIs(t, errorOf(service.Random()), clientlib.ErrNoInstance)
	add := func(name string) {
		made := must(c.Set(ctx, "web", name, ""))
		check(service.Until(ctx, func() bool { return service.Revision() >= made.Revision }))
	}
	spread := func(choose func(key string) (clientlib.Entry, error)) (names []string, counts map[string]int) {
		counts = map[string]int{}
		for key := range 900 {
			names = append(names, must(choose(strconv.Itoa(key))).Name)
			counts[names[key]]++
		}
		return names, counts
	}
	add("a")
	add("b")
	before, _ := spread(service.Hash)
	add("c")

	after, counts := spread(service.Hash)
	for key := range after {
		assert.Contains(t, []string{before[key], "c"}, after[key], "keys move only to the new instance")
	}
	assert.InDeltaMapValues(t, map[string]int{"a": 300, "b": 300, "c": 300}, counts, 50)
	_, counts = spread(func(string) (clientlib.Entry, error) { return service.RoundRobin() })
	assert.Equal(t, map[string]int{"a": 300, "b": 300, "c": 300}, counts)
	_, counts = spread(func(string) (clientlib.Entry, error) { return service.Random() })
	assert.Len(t, counts, 3)
}
