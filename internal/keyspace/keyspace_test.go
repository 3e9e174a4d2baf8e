package keyspace

import (
	"flag"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func newStore(t interface{ Cleanup(func()) }) *Store {
	s := New()
	t.Cleanup(s.Close)
	return s
}

func collect(scan iter.Seq2[string, string]) (all []record) {
	for key, value := range scan {
		all = append(all, record{key, value})
	}
	return all
}

// A model is what a store should hold.
type model map[string]string

// The alphabet has the bytes that end a range, and those that buntdb's patterns treat specially.
func texts(shortest, longest int) *rapid.Generator[string] {
	letters := rapid.SliceOfN(rapid.SampledFrom([]byte("\x00*ab\xff")), shortest, longest)
	return rapid.Map(letters, func(b []byte) string { return string(b) })
}

func drawKey(t *rapid.T) string {
	return rapid.SampledFrom([]Table{Nodes, NodeOrder}).Draw(t, "table") + texts(0, 3).Draw(t, "key")
}

func (m model) change(t *rapid.T, tx *Tx) {
	for range rapid.IntRange(0, 30).Draw(t, "changes") {
		key := drawKey(t)
		if _, exists := m[key]; rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
			require.Equal(t, exists, tx.Delete(key))
			delete(m, key)
		} else {
			m[key] = texts(0, 2).Draw(t, "value")
			tx.Set(key, m[key])
		}
	}
}

func (m model) records(prefix string, keep func(suffix string) bool) (all []record) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if suffix, ok := strings.CutPrefix(key, prefix); ok && keep(suffix) {
			all = append(all, record{suffix, m[key]})
		}
	}
	return all
}

func (m model) check(t *rapid.T, tx *Tx) {
	key, bound := drawKey(t), texts(0, 2).Draw(t, "bound")
	want, exists := m[key]
	got, ok := tx.Get(key)
	require.Equal(t, slot{want, exists}, slot{got, ok})

	prefix := key[:min(len(key), rapid.IntRange(1, 2).Draw(t, "prefix"))]
	forward := m.records(prefix, func(suffix string) bool { return suffix >= bound })
	require.Equal(t, forward, collect(tx.Scan(prefix, bound)))
	_, _, ok = tx.First(prefix, bound)
	require.Equal(t, len(forward) > 0, ok)

	backward := m.records(prefix, func(suffix string) bool { return bound == "" || suffix < bound })
	slices.Reverse(backward)
	require.Equal(t, backward, collect(tx.ScanBack(prefix, bound)))
}

func (m model) usage() (total Usage) {
	for key, value := range m {
		total.add(key, value, +1)
	}
	return total
}

func TestRollbackRestoresRecordsRevisionsEventsAndUsage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, m := newStore(t), model{}
		s.Update(func(tx *Tx) { m.change(t, tx) })
		events := s.Update(func(tx *Tx) {
			m.change(t, tx)
			tx.Emit(Event{Revision: tx.NextRevision()})
			outer, undone := tx.Mark(), maps.Clone(m)
			undone.change(t, tx)
			tx.Emit(Event{Revision: tx.NextRevision()})

			inner := tx.Mark()
			maps.Clone(undone).change(t, tx)
			tx.Rollback(inner)
			undone.check(t, tx)
			tx.Rollback(outer)
		})
		require.Equal(t, []Event{{Revision: 1}}, events)
		s.View(func(tx *Tx) {
			m.check(t, tx)
			require.EqualValues(t, 1, tx.Revision)
			require.Equal(t, m.usage().Bytes, tx.StoredBytes())
			require.EqualValues(t, len(m), tx.Usage(Nodes).Records+tx.Usage(NodeOrder).Records)
		})
	})
}

func TestALongReadSeesOneState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, live := newStore(t), model{}
		write := func() { s.Update(func(tx *Tx) { live.change(t, tx) }) }
		write()
		s.View(func(tx *Tx) {
			seen := maps.Clone(live)
			var scanned []record
			for key, value := range tx.Scan("", "") {
				scanned = append(scanned, record{key, value})
				tx.Pause()
				write()
				seen.check(t, tx)
			}
			require.Equal(t, seen.records("", func(string) bool { return true }), scanned)
		})
		require.Empty(t, s.data.Load().openOverlays())
	})
}

// The writer moves units between accounts, so any one state has the same total.
func TestLongReadsBesideAWriter(t *testing.T) {
	const accounts = 3 * workPerTurn
	s := newStore(t)
	account := func(i int) string { return fmt.Sprint(Nodes, i%accounts) }
	s.Update(func(tx *Tx) {
		for i := range accounts {
			tx.Set(account(i), "1")
		}
	})
	add := func(tx *Tx, key string, units int) {
		value, _ := tx.Get(key)
		if n, _ := strconv.Atoi(value); n+units == 0 {
			tx.Delete(key)
		} else {
			tx.Set(key, strconv.Itoa(n+units))
		}
	}
	var writer sync.WaitGroup
	var stop atomic.Bool
	writer.Go(func() {
		for i := 0; !stop.Load(); i++ {
			s.Update(func(tx *Tx) {
				add(tx, account(i*7), -1)
				add(tx, account(i*131), +1)
			})
		}
	})
	for range 10 {
		s.View(func(tx *Tx) {
			total := 0
			for _, value := range tx.Scan(Nodes, "") {
				n, _ := strconv.Atoi(value)
				total += n
			}
			tx.Pause()
			assert.Positive(t, tx.StoredBytes())
			assert.Equal(t, accounts, total)
		})
	}
	stop.Store(true)
	writer.Wait()
}

// buntdb itself refuses a write while it iterates.
func TestAScanMayDeleteWhatItYields(t *testing.T) {
	newStore(t).Update(func(tx *Tx) {
		for i := range 3 * maxChunkRecords {
			tx.Set(fmt.Sprint(Nodes, i), "")
		}
		for key := range tx.Scan(Nodes, "") {
			require.True(t, tx.Delete(Nodes+key))
		}
		assert.True(t, tx.Empty(Nodes))
	})
}

// buntdb's own Update commits on a panic.
func TestNoReaderSeesAnUpdateThatPanicked(t *testing.T) {
	s := New()
	assert.PanicsWithValue(t, "a bug", func() {
		s.Update(func(tx *Tx) {
			tx.Set(Nodes+"half", "done")
			tx.NextRevision()
			panic("a bug")
		})
	})
	assert.Zero(t, s.data.Load().position)
	require.NoError(t, s.writer.bunt.Rollback(), "the transaction should still be open, and so hold the lock")
	s.Close()
}

func TestAViewCannotWrite(t *testing.T) {
	newStore(t).View(func(tx *Tx) { assert.Panics(t, func() { tx.Set(Nodes, "") }) })
}

// buntdb's own TTLs would remove a record by the local clock.
func TestDeadlinesOnlyOrderRecords(t *testing.T) {
	newStore(t).Update(func(tx *Tx) {
		next := func() string { return fmt.Sprint(tx.NextDeadline()) }
		tx.Set("na", "v")
		tx.Reschedule("na", Never, 256)
		tx.Reschedule("nb", Never, 255)
		assert.Equal(t, "255nb", next())
		tx.Reschedule("nb", 255, 1<<40)
		assert.Equal(t, "256na", next())

		tx.Now = 1000
		_, exists := tx.Get("na")
		assert.True(t, exists)
		assert.Equal(t, []int64{1, 24, -1}, []int64{tx.TTL(256), tx.TTL(1024), tx.TTL(Never)})

		tx.Reschedule("na", 256, Never)
		tx.Reschedule("nb", 1<<40, Never)
		assert.Equal(t, "0", next())
	})
}
