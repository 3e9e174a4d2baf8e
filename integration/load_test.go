package integration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A background is work that goes on while a test causes faults.
type background struct {
	t       *testing.T
	workers sync.WaitGroup
	ending  atomic.Bool
	done    atomic.Int64

	mu     sync.Mutex
	errors []error
}

func inBackground(t *testing.T) *background {
	b := &background{t: t}
	t.Cleanup(func() { b.stop() })
	return b
}

// repeat runs a step again and again, until it fails or the work is stopped.
func (b *background) repeat(step func(context.Context) error) {
	b.workers.Go(func() {
		for !b.ending.Load() {
			if err := step(b.t.Context()); err != nil {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.errors = append(b.errors, err)
				return
			}
			b.done.Add(1)
		}
	})
}

// advance waits for this many more steps, none of which may fail.
func (b *background) advance(steps int64) {
	b.t.Helper()
	goal := b.done.Load() + steps
	harness.Eventually(b.t, "progress", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		require.Empty(b.t, b.errors)
		return b.done.Load() >= goal
	})
}

// stop lets the steps under way finish, and returns their errors.
func (b *background) stop() []error {
	b.ending.Store(true)
	b.workers.Wait()
	return b.errors
}

// A countingWriter sets one node to 1, 2, 3 and so on. A lost or doubled write shows in its version.
type countingWriter struct {
	node         string
	acknowledged int64
}

func (b *background) countOn(members ...*harness.Member) (writers []*countingWriter) {
	for _, m := range members {
		client := m.Client()
		for range 4 {
			w := &countingWriter{node: fmt.Sprint("writer", len(writers), "-", m.Pid())}
			writers = append(writers, w)
			b.repeat(func(ctx context.Context) error { return w.write(ctx, client) })
		}
	}
	return writers
}

func (w *countingWriter) write(ctx context.Context, client *redis.Client) error {
	command := []any{"PARK.UPDATE", "counts", w.node, w.acknowledged + 1, "IFVERSION", w.acknowledged}
	if w.acknowledged == 0 {
		command = []any{"PARK.CREATE", "counts", w.node, 1}
	}
	err := client.Do(ctx, command...).Err()
	if err == nil {
		w.acknowledged++
	}
	return err
}

// requireCounts checks every member. Each writer may have had this many writes applied without hearing so.
func requireCounts(t *testing.T, cluster *harness.Cluster, writers []*countingWriter, unheard float64) {
	t.Helper()
	for _, m := range cluster.Members {
		conn := m.Dial()
		for _, w := range writers {
			version := conn.Do("PARK.GET", "counts", w.node).Field("version").Int
			require.GreaterOrEqual(t, version, w.acknowledged, "%s lost a write", m.Name)
			require.InDelta(t, w.acknowledged, version, unheard, "%s doubled a write", m.Name)
		}
	}
}

// startTrio starts three members, for a test that runs beside others.
func startTrio(t *testing.T, flags ...string) *harness.Cluster {
	t.Helper()
	t.Parallel()
	return harness.Start(t, harness.Options{Members: 3, Flags: flags})
}

// startAlone starts one server, for a test that runs beside others.
func startAlone(t *testing.T, flags ...string) *harness.Member {
	t.Helper()
	t.Parallel()
	return harness.Start(t, harness.Options{Flags: flags}).Members[0]
}

// fillLog writes until these members, started with --snapshot-after, have taken several snapshots.
func fillLog(t *testing.T, members ...*harness.Member) {
	t.Helper()
	conn, writes := members[0].Dial(), 0
	for _, m := range members {
		var before, now int
		_, err := fmt.Sscan(m.Info()["snapshots"], &before)
		require.NoError(t, err)
		harness.Eventually(t, "snapshots", func() bool {
			for range 20 {
				writes++
				conn.Must("PARK.SET", "filler", "node", fmt.Sprint(writes, strings.Repeat(".", 1000)))
			}
			_, err := fmt.Sscan(m.Info()["snapshots"], &now)
			return err == nil && now >= before+3
		})
	}
}

// dropLog leaves the members that answer with nothing but a snapshot for one that does not.
func dropLog(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	members := append(cluster.Followers(), cluster.Leader())
	fillLog(t, members...)
	// Until it restarts, a member can still read the dropped entries of its open log file.
	for _, m := range members {
		m.Kill()
		m.Launch()
	}
	cluster.Leader()
}

const snapshotInstalled = "catching up from the leader's snapshot"

// catchUpBySnapshot keeps a follower down for so long that only a snapshot brings it back.
func catchUpBySnapshot(t *testing.T, cluster *harness.Cluster, meanwhile func()) *harness.Member {
	t.Helper()
	laggard := cluster.Follower()
	laggard.Kill()
	logged := len(laggard.Log())
	meanwhile()
	dropLog(t, cluster)
	cluster.StartAll()
	require.Contains(t, laggard.Log()[logged:], snapshotInstalled)
	return laggard
}
