package pubsub

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

func revisionsOf(events []keyspace.Event) (revisions []int64) {
	for _, e := range events {
		revisions = append(revisions, e.Revision)
	}
	return revisions
}

func TestEveryCursorGetsAllItsEventsOrCOMPACTED(t *testing.T) {
	const limitBytes = 4 * chunkBytes
	h, random := NewHub(limitBytes), rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
	var all []keyspace.Event
	for range 100 {
		events := make([]keyspace.Event, 1+random.IntN(3))
		for i := range events {
			events[i] = created([]string{"a", "ab", "b"}[random.IntN(3)], strings.Repeat("x", random.IntN(1<<random.IntN(16))))
		}
		commit(h, events...)
		all = append(all, events...)
		require.LessOrEqual(t, h.Counts().HistoryBytes, limitBytes)

		for cursor := range h.revision + 2 {
			got, asOf, err := h.Changes(Query{Domain: "a", After: cursor, Count: len(all), Permissions: noSecrets{}})
			if cursor < h.history.floor || cursor > h.revision {
				require.Equal(t, resp.Compacted, resp.CodeOf(err))
				continue
			}
			var want []keyspace.Event
			for _, e := range all[cursor:] {
				if e.Name == "a" {
					want = append(want, e)
				}
			}
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Equal(t, h.revision, asOf)
		}
	}
	require.Positive(t, h.history.floor)
}

func TestAPageNeverSplitsATransaction(t *testing.T) {
	h := NewHub(1 << 20)
	commit(h, created("d", "v"))
	commit(h, created("d", "v"), created("other", "v"), created("d", "v"), created("d", "v"))
	commit(h, created("d", "v"))
	commit(h, created("other", "v"))
	query := Query{Domain: "d", Count: 2, Permissions: noSecrets{}}
	for _, want := range [][]int64{{1, 2, 4, 5}, {6}, nil} {
		events, asOf, err := h.Changes(query)
		require.NoError(t, err)
		require.Equal(t, want, revisionsOf(events))
		query.After = asOf
	}
	require.EqualValues(t, 7, query.After)
}

func TestAPrefixGivesOnlyDomainsThatMayBeRead(t *testing.T) {
	h := NewHub(1 << 20)
	commit(h, created("a", "v"), created("a.secret", "v"), created("b", "v"), keyspace.Event{Type: keyspace.LockAcquired, Name: "a"}, created("a.b", "v"))
	events, _, err := h.Changes(Query{Domain: "a", Prefix: true, Count: 10, Permissions: noSecrets{}})
	require.NoError(t, err)
	require.Equal(t, []int64{1, 5}, revisionsOf(events))
}

func TestHistoryStartsAgainAtASnapshot(t *testing.T) {
	h := NewHub(1 << 20)
	commit(h, created("d", "v"))
	h.Restart(9)
	commit(h, created("d", "v"))
	_, _, err := h.Changes(Query{Domain: "d", After: 8, Count: 10, Permissions: noSecrets{}})
	require.Equal(t, resp.Compacted, resp.CodeOf(err))
	events, _, err := h.Changes(Query{Domain: "d", After: 9, Count: 10, Permissions: noSecrets{}})
	require.NoError(t, err)
	require.Equal(t, []int64{10}, revisionsOf(events))
}

func TestALocksHistoryIsItsLatestEventsOldestFirst(t *testing.T) {
	h := NewHub(1 << 20)
	for range 4 {
		event := keyspace.Event{Type: keyspace.LockAcquired, Name: "l", Owner: strings.Repeat("x", chunkBytes/5)}
		elsewhere := event
		elsewhere.DB = 1
		commit(h, event, elsewhere, created("l", "v"))
	}
	require.Equal(t, []int64{4, 7, 10}, revisionsOf(h.LockHistory(0, "l", 3)))
	require.Empty(t, h.LockHistory(2, "l", 3))
}
