//go:build linux

package torture

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

var (
	durationFlag = flag.Duration("duration", 0, "how long TestLongRun injects faults, or TestChurn runs")
	seedFlag     = flag.Uint64("seed", 0, "the seed of TestLongRun's first round; 0 picks one")
	roundFlag    = flag.Duration("round", time.Minute, "how long TestLongRun keeps one cluster")
	pauseFlag    = flag.Duration("pause", 20*time.Millisecond, "a client's mean pause between steps")
)

// scratch is a directory that lasts as long as the tests.
var scratch string

func TestMain(m *testing.M) {
	logging.Disable() // go-redis reports every failed dial
	var err error
	if scratch, err = os.MkdirTemp("", "park-faulty-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// shapeOf lets a seed alone repeat a round.
func shapeOf(seed uint64) shape {
	return []shape{{3, false}, {5, true}, {3, true}, {5, false}}[seed%4]
}

// TestShortRun injects every kind of fault once, into each of two clusters.
func TestShortRun(t *testing.T) {
	for _, seed := range []uint64{2, 3} {
		t.Run(shapeOf(seed).String(), func(t *testing.T) {
			t.Parallel()
			runRound(t, shapeOf(seed), seed, func(n *nemesis) bool { return n.faults >= len(n.kinds) })
		})
	}
}

// TestLongRun goes through the shapes, a round each, and stops at the first that fails.
// A seed fixes the faults and the clients' choices, but not how they interleave.
func TestLongRun(t *testing.T) {
	if *durationFlag == 0 {
		t.Skip("skipped: give -duration, or run make torture")
	}
	first := *seedFlag
	if first == 0 {
		first = 1 + rand.Uint64N(1e9)
	}
	faults, began := 0, time.Now()
	for seed := first; time.Since(began) < *durationFlag && !t.Failed(); seed++ {
		length := min(*roundFlag, *durationFlag-time.Since(began))
		t.Run(fmt.Sprint("seed ", seed, " on ", shapeOf(seed)), func(t *testing.T) {
			earlier := faults
			runRound(t, shapeOf(seed), seed, func(n *nemesis) bool {
				faults = earlier + n.faults
				return n.now() > length
			})
		})
	}
	t.Logf("seed %d: %d faults in %s", first, faults, time.Since(began).Round(time.Second))
}
