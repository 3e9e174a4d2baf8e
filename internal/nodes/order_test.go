package nodes

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
)

func TestTheOrderOfCreationHoldsAcrossBlocks(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 2)), keyspace.New()
	defer store.Close()
	store.Update(func(tx *keyspace.Tx) {
		var want []Node
		for i := 0; i < 2000 || len(want) > 0; i++ {
			d := GetDomain(tx, "d")
			if i < 2000 && (len(want) == 0 || random.IntN(3) > 0) {
				n, err := d.Create(tx, sessions.Actor{}, strconv.Itoa(i)+strings.Repeat("x", random.IntN(20)*random.IntN(20)), Change{})
				require.NoError(t, err)
				want = append(want, n)
			} else {
				victim := random.IntN(len(want))
				require.NoError(t, d.Delete(tx, sessions.Actor{}, &want[victim]))
				want = slices.Delete(want, victim, victim+1)
			}
			after := random.Int64N(tx.Revision + 1)
			var names []string
			for _, n := range want {
				if n.Created > after {
					names = append(names, n.Name)
				}
			}
			require.True(t, slices.Equal(names, slices.Collect(d.NamesAfter(tx, after))), "step %d, after %d", i, after)
		}
		require.Zero(t, tx.StoredBytes())
	})
}
