//go:build linux

package torture

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A scope says which faults can share a strike.
type scope int

const (
	anywhere   scope = iota
	oneProcess       // its victim is no other such fault's
	oneDisk          // the same, and the cluster must be whole: Park survives the loss of a minority of disks
	everyProcess
)

// A fault is injected by a function that returns how to heal it.
type fault struct {
	name   string
	scope  scope
	inject func(victim *harness.Member) (heal func())
}

// A nemesis deals faults from a shuffled deck, so that each kind comes as often as the rest.
type nemesis struct {
	*round
	*rand.Rand
	kinds  []fault
	deck   []fault
	faults int // so far
	// doomed are the members whose removal was asked for and not answered, so it may yet happen.
	doomed map[*harness.Member]bool
}

func newNemesis(r *round) *nemesis {
	n := &nemesis{round: r, Rand: rand.New(rand.NewPCG(r.seed, 0)), doomed: map[*harness.Member]bool{}}
	n.kinds = slices.Concat(n.processFaults(), n.linkFaults(), n.machineFaults(), n.memberFaults())
	return n
}

// strike injects up to three faults, one soon after another, and heals them in any order.
// The next strike often comes before the cluster has recovered.
func (n *nemesis) strike() {
	hand := n.deal(1 + n.IntN(3))
	if n.IntN(4) == 0 || hand[0].scope == oneDisk {
		n.awaitWhole()
	}
	var heals []func()
	spared := slices.Clone(n.Members)
	for _, f := range hand {
		n.reviveRemoved(spared)
		victim := n.victimAmong(spared)
		if f.scope != anywhere {
			spared = slices.DeleteFunc(spared, func(m *harness.Member) bool { return m == victim })
		}
		n.history.note("FAULT %s: %s", f.name, victim.Name)
		heal := f.inject(victim)
		heals = append(heals, func() {
			heal()
			n.history.note("HEALED %s: %s", f.name, victim.Name)
		})
		n.faults++
		n.wait(0, 400*time.Millisecond)
	}
	if n.IntN(12) == 0 {
		n.wait(3*time.Second, 6*time.Second) // past the time for which requests, waiters and subscribers are held
	}
	n.wait(0, time.Second)
	n.Shuffle(len(heals), func(i, j int) { heals[i], heals[j] = heals[j], heals[i] })
	for _, heal := range heals {
		heal()
		n.wait(0, 200*time.Millisecond)
	}
	n.wait(0, 600*time.Millisecond)
}

func (n *nemesis) wait(least, most time.Duration) { time.Sleep(between(n.Rand, least, most)) }

// deal takes up to count faults that can share a strike.
func (n *nemesis) deal(count int) (hand []fault) {
	if len(n.deck) == 0 {
		n.deck = slices.Clone(n.kinds)
		n.Shuffle(len(n.deck), func(i, j int) { n.deck[i], n.deck[j] = n.deck[j], n.deck[i] })
	}
	for ; len(hand) < count && len(n.deck) > 0; n.deck = n.deck[1:] {
		next := n.deck[0]
		clashes := func(f fault) bool {
			return next.scope == oneDisk || (min(f.scope, next.scope) != anywhere && max(f.scope, next.scope) == everyProcess)
		}
		if slices.ContainsFunc(hand, clashes) {
			break
		}
		hand = append(hand, next)
	}
	return hand
}

// victimAmong favours the leader.
func (n *nemesis) victimAmong(members []*harness.Member) *harness.Member {
	anyone, wantsLeader := pick(n.Rand, members), n.IntN(2) == 0
	if leader := n.claimant(); wantsLeader && slices.Contains(members, leader) {
		return leader
	}
	return anyone
}

// awaitWhole is the check that the cluster recovers by itself.
func (n *nemesis) awaitWhole() {
	harness.Eventually(n.t, "the cluster to recover", func() bool {
		n.reviveRemoved(n.Members)
		for _, m := range n.Members {
			require.True(n.t, m.Running(), "%s stopped by itself", m.Name)
		}
		return n.isWhole()
	})
	n.history.note("WHOLE")
}

// reviveRemoved brings back the members that a late removal has stopped.
func (n *nemesis) reviveRemoved(members []*harness.Member) {
	for _, m := range members {
		if n.doomed[m] && !m.Running() && strings.HasSuffix(m.Log(), "empty its data directory\n") {
			n.history.note("REVIVED %s", m.Name)
			m.Wipe()
			m.Start()
		}
	}
}
