//go:build linux

package torture

import (
	"slices"
	"time"

	"github.com/park/park/integration/harness"
)

type digest struct {
	member string
	index  int64
	hash   string
}

// replicas checks that members at one index have one hash, and that all reach the same index in the end.
type replicas struct {
	*round
	journal[digest]
}

func (w *replicas) start() {
	const interval = 500 * time.Millisecond
	for _, m := range w.Members {
		w.spawn("hasher", m, hasty, func(*client) {
			time.Sleep(interval - w.now()%interval) // together, so that they are often at one index
			w.sample(m)
		})
	}
}

func (w *replicas) sample(m *harness.Member) (index int64) {
	r := recordOf(w.do(m, "PARK.MEMBER", "HASH").Val())
	if r != nil {
		w.add(digest{m.Name, r.number("index"), r.text("hash")})
	}
	return r.number("index")
}

func (w *replicas) check(*client) {
	harness.Eventually(w.t, "every member to reach one index", func() bool {
		indexes := make([]int64, len(w.Members))
		for i, m := range w.Members {
			indexes[i] = w.sample(m)
		}
		return indexes[0] > 0 && len(slices.Compact(indexes)) == 1
	})
	byIndex := map[int64]digest{}
	for _, d := range w.entries {
		if other, ok := byIndex[d.index]; ok && other.hash != d.hash {
			w.violation("replicas", "%+v differs from %+v", d, other)
		}
		byIndex[d.index] = d
	}
}
