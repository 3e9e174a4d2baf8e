//go:build linux

package torture

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const (
	// A hasty client soon leaves a member that is frozen. A patient one stays to hear TRYAGAIN.
	hasty   = 1500 * time.Millisecond
	patient = 12 * time.Second

	maxViolationsShown = 3
)

// A workload is some clients, and the checker of what they saw.
type workload interface {
	// start starts the clients, with round.spawn.
	start()
	// evidence counts what there is to check so far.
	evidence() int
	// check runs once the faults are healed and the clients have stopped.
	check(*client)
}

// A round is one cluster's life: workloads under faults, and then the checks.
type round struct {
	*rig
	seed    uint64
	began   time.Time
	history *history

	ctx     context.Context // ends when the clients are to stop
	end     context.CancelFunc
	workers sync.WaitGroup

	mu         sync.Mutex
	spawned    uint64
	violations map[string]int
}

func newRound(cluster *rig, seed uint64, historyDir string) *round {
	r := &round{rig: cluster, seed: seed, began: time.Now(), violations: map[string]int{}}
	r.history = newHistory(r, historyDir)
	r.ctx, r.end = context.WithCancel(r.t.Context())
	return r
}

func (r *round) stopClients() {
	r.end()
	r.workers.Wait()
}

// runRound injects faults until enough says so.
func runRound(t *testing.T, s shape, seed uint64, enough func(*nemesis) bool) {
	dir := keptIfFailed(t, seed)
	r := newRound(startRig(t, s, "--snapshot-after", "16KiB"), seed, dir)
	defer r.stopClients()
	workloads := map[string]workload{
		"registers": &registers{round: r}, "ledger": &ledger{round: r}, "once": &resends{round: r},
		"locks": &exclusion{round: r}, "fairness": &fairness{round: r}, "leases": &leases{round: r},
		"events": &events{round: r}, "queue": &queue{round: r}, "replicas": &replicas{round: r},
	}
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		workloads[name].start()
	}
	n := newNemesis(r)
	for !enough(n) && !t.Failed() {
		n.strike()
	}
	n.awaitWhole()
	evidence := map[string]int{}
	for name, w := range workloads {
		harness.Eventually(t, "evidence from "+name, func() bool { return w.evidence() > 0 })
		evidence[name] = w.evidence()
	}
	r.stopClients()
	inspector := r.newClient("inspector", nil, patient)
	defer inspector.hangUp()
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		workloads[name].check(inspector)
	}
	installs := 0
	for _, m := range r.Members {
		installs += strings.Count(m.Log(), "catching up from the leader's snapshot")
	}
	t.Logf("seed %d: %d faults, %s terms, %d snapshot installs; checked %v", seed, n.faults, r.Leader().Info()["raft_term"], installs, evidence)
}

func (r *round) now() time.Duration { return time.Since(r.began) }

func (r *round) newClient(role string, home *harness.Member, patience time.Duration) *client {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spawned++
	return &client{Rand: rand.New(rand.NewPCG(r.seed, r.spawned)), round: r, name: fmt.Sprint(role, r.spawned), home: home, patience: patience}
}

// spawn has a new client repeat step until the round ends. With no home, it moves from member to member.
func (r *round) spawn(role string, home *harness.Member, patience time.Duration, step func(*client)) {
	c := r.newClient(role, home, patience)
	r.workers.Go(func() {
		defer c.hangUp()
		for ; r.ctx.Err() == nil; c.pause() {
			if step(c); home == nil && c.oneIn(20) {
				c.hangUp()
			}
		}
	})
}

// violation fails the round, from any goroutine.
func (r *round) violation(checker, format string, args ...any) {
	text := fmt.Sprintf("VIOLATION of %s: %s", checker, fmt.Sprintf(format, args...))
	r.history.note("%s", text)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.violations[checker]++; r.violations[checker] <= maxViolationsShown {
		r.t.Error(text)
	}
}

// A history is every command, reply and fault of a round. It is kept, with the members' logs, if the round fails.
type history struct {
	round *round
	dir   string

	mu  sync.Mutex
	out *bufio.Writer
}

// keptIfFailed makes a directory. Call it before a cluster starts, whose logs can fail the test as it stops.
func keptIfFailed(t *testing.T, seed uint64) string {
	dir, err := os.MkdirTemp("", "park-torture-")
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d failed; its history is in %s", seed, dir)
		} else {
			assert.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}

func newHistory(r *round, dir string) *history {
	file, err := os.Create(filepath.Join(dir, "history.txt"))
	require.NoError(r.t, err)
	h := &history{round: r, dir: dir, out: bufio.NewWriter(file)}
	h.note("seed %d, began at %s", r.seed, r.began.Format(time.RFC3339Nano))
	r.t.Cleanup(func() {
		assert.NoError(r.t, h.out.Flush())
		assert.NoError(r.t, file.Close())
		for _, m := range r.Members {
			m.Kill()
			assert.NoError(r.t, os.WriteFile(filepath.Join(dir, m.Name+".log"), []byte(m.Log()), 0o600))
			if r.t.Failed() {
				_ = os.CopyFS(filepath.Join(dir, m.Name), os.DirFS(m.DataDir())) // it may have been wiped
			}
		}
	})
	return h
}

func (h *history) note(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fmt.Fprintf(h.out, "%.4f %s\n", h.round.now().Seconds(), fmt.Sprintf(format, args...))
}

// A journal collects what clients saw, for a checker.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal[T]) evidence() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.entries)
}
