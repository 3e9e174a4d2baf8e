package values

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
)

// update runs a test inside one change of a new store.
func update(test func(*keyspace.Tx)) {
	store := keyspace.New()
	store.Update(test)
	store.Close()
}

func create(tx *keyspace.Tx, name string, kind Kind) *Key {
	k := Get(tx, 0, name)
	k.Become(kind, "", "")
	return &k
}

// The set is large enough to use three levels of its ranking.
func TestRanksAgreeWithSorting(t *testing.T) {
	update(func(tx *keyspace.Tx) {
		random, k, model := rand.New(rand.NewPCG(1, 2)), create(tx, "z", SortedSet), map[string]Member{}
		for range 12_000 {
			m := Member{Name: strconv.Itoa(random.IntN(6000)), Score: float64(random.IntN(200)-100) / 4}
			if random.IntN(4) == 0 {
				k.Delete(m.Name)
				delete(model, m.Name)
			} else {
				k.Put(m)
				model[m.Name] = m
			}
		}
		sorted := slices.SortedFunc(maps.Values(model), func(a, b Member) int {
			return cmp.Or(cmp.Compare(a.Score, b.Score), cmp.Compare(a.Name, b.Name))
		})
		require.Equal(t, sorted, k.Ranked(Range{0, k.Len}))
		for i, m := range sorted {
			rank := int64(i)
			require.Equal(t, rank, k.Rank(m))
			require.Equal(t, []Member{m}, k.Ranked(Range{rank, rank + 1}))
			if i > 0 && sorted[i-1].Score < m.Score {
				require.Equal(t, rank, k.RankOfScore(m.Score, false))
				require.Equal(t, rank, k.RankOfScore(sorted[i-1].Score, true))
			}
		}
	})
}

func TestOneElementCostsAFewRecords(t *testing.T) {
	for _, kind := range []Kind{Hash, Set, SortedSet, List} {
		update(func(tx *keyspace.Tx) {
			k := create(tx, "big", kind)
			add := func(name string) {
				if kind == List {
					k.Push(Right, name)
				} else {
					k.Put(Member{Name: name})
				}
				k.Save()
			}
			for i := range 2000 {
				add(strconv.Itoa(i))
			}
			before := tx.Writes()
			if add("new"); kind == List {
				_, span := k.Find(Left, "1999", 1)
				k.Splice(span, func([]string) []string { return nil })
			} else {
				k.Delete("1999")
			}
			renamed := Get(tx, 0, "renamed")
			k.MoveTo(&renamed)
			assert.Less(t, tx.Writes()-before, 30, kind)
			assert.EqualValues(t, 2000, renamed.Len, kind)

			Flush(tx, 0)
			assert.EqualValues(t, 2, tx.Usage(keyspace.Elements).Records, "a %s leaves only the removals of its two names", kind)
		})
	}
}

func TestASmallChangeDoesNotCopyALongString(t *testing.T) {
	update(func(tx *keyspace.Tx) {
		k, long := create(tx, "s", String), strings.Repeat("x", 1<<20)
		k.Patch(0, long)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 100 {
			k.Patch(k.Size(), "y")
			k.Save()
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(long)))
		assert.True(t, k.Holds(long+strings.Repeat("y", 100)))

		k.Become(String, "", "")
		assert.EqualValues(t, 1, tx.Usage(keyspace.Elements).Records, "only the count of keys is left")
	})
}

func TestScanYieldsEachLastingKeyOnce(t *testing.T) {
	update(func(tx *keyspace.Tx) {
		var lasting, seen []string
		for i := range 500 {
			lasting = append(lasting, strconv.Itoa(i))
			create(tx, lasting[i], String).Save()
		}
		for page, passing := (Page{Count: 7}), create(tx, "passing", String); ; {
			page.Cursor = Scan(tx, 0, page, func(k Key) {
				if k.Name != passing.Name {
					seen = append(seen, k.Name)
				}
			})
			if page.Cursor == 0 {
				break
			}
			passing.Remove()
			passing = create(tx, "passing"+strconv.Itoa(len(seen)), String)
			passing.Save()
		}
		assert.ElementsMatch(t, lasting, seen)
	})
}

func TestPickReachesEveryMember(t *testing.T) {
	update(func(tx *keyspace.Tx) {
		k, names, picked := create(tx, "s", Set), []string{"a", "b", "c", "d"}, map[string]bool{}
		for _, name := range names {
			k.Put(Member{Name: name})
		}
		for draw := range int64(500) {
			picked[k.Pick(draw, 1)[0]] = true
			require.ElementsMatch(t, names, k.Pick(draw, 9))
		}
		assert.Len(t, picked, len(names))
	})
}

func TestRemovalsOfOneNameDoNotHideOrImplyItsNeighbours(t *testing.T) {
	update(func(tx *keyspace.Tx) {
		bucket := func(name string) string {
			at, _, _ := lastRemoval(tx, 0, name)
			return at
		}
		busy := "busy"
		for i := 0; bucket(busy) != bucket("watched"); i++ {
			busy = strconv.Itoa(i)
		}
		comeAndGo := func(names ...string) {
			for _, name := range names {
				k := create(tx, name, String)
				k.Save()
				k.Remove()
			}
		}
		comeAndGo("watched")
		since := tx.Revision
		assert.False(t, RemovedSince(tx, 0, "watched", since))
		comeAndGo(busy, busy, busy)
		assert.False(t, RemovedSince(tx, 0, "watched", since))
		comeAndGo("watched", busy, busy)
		assert.True(t, RemovedSince(tx, 0, "watched", since))
	})
}
