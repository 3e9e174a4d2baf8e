package stock

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A fleet is workers that each read a counter and write it back, one higher, under a redsync lock.
type fleet struct {
	t                   *testing.T
	workers             [4]worker
	holders, increments atomic.Int64
	stop                func()
}

type worker struct {
	mu     sync.Mutex // held for each turn
	client *redis.Client
}

func startFleet(t *testing.T, addrs ...string) *fleet {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	f := &fleet{t: t, stop: func() { cancel(); running.Wait() }}
	for i := range f.workers {
		f.workers[i].client = connect(t, addrs[i%len(addrs)])
		running.Go(func() {
			for ctx.Err() == nil {
				f.takeTurn(&f.workers[i])
			}
		})
	}
	t.Cleanup(f.stop)
	return f
}

func (f *fleet) takeTurn(w *worker) {
	w.mu.Lock()
	defer w.mu.Unlock()
	mutex := redsync.New(goredis.NewPool(w.client)).NewMutex("lock")
	if mutex.TryLock() != nil {
		return
	}
	assert.EqualValues(f.t, 1, f.holders.Add(1), "holders")
	var count int64
	f.insist(func(ctx context.Context) (err error) {
		count, err = w.client.Get(ctx, "counter").Int64()
		return err
	})
	f.insist(func(ctx context.Context) error { return w.client.Set(ctx, "counter", count+1, 0).Err() })
	f.increments.Add(1)
	f.holders.Add(-1)
	_, _ = mutex.Unlock() // else it expires
}

// insist repeats a command that is safe to repeat.
func (f *fleet) insist(command func(context.Context) error) {
	for ctx := f.t.Context(); ctx.Err() == nil; {
		if err := command(ctx); err == nil || errors.Is(err, redis.Nil) {
			return
		}
	}
}

// moveOneByOne repoints each worker between two of its turns, as a restart with a new address would.
func (f *fleet) moveOneByOne(members []*harness.Member) {
	for i := range f.workers {
		f.awaitProgress()
		w, client := &f.workers[i], connect(f.t, members[i%len(members)].Addr)
		w.mu.Lock()
		err := w.client.Close()
		w.client = client
		w.mu.Unlock()
		require.NoError(f.t, err)
	}
	f.awaitProgress()
}

func (f *fleet) awaitProgress() {
	f.t.Helper()
	goal := f.increments.Load() + 10
	harness.Eventually(f.t, "more increments", func() bool { return f.increments.Load() >= goal })
}

func (f *fleet) finish(member *harness.Member) {
	f.awaitProgress()
	f.stop()
	count, err := connect(f.t, member.Addr).Get(f.t.Context(), "counter").Int64()
	require.NoError(f.t, err)
	require.Equal(f.t, f.increments.Load(), count)
}

func TestRedsyncWorkersOutliveTheLeader(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 3})
	leader, followers := roles(cluster)
	f := startFleet(t, followers[0].Addr, followers[1].Addr)
	f.awaitProgress()
	leader.Kill()
	f.finish(followers[0])
}

func roles(cluster *harness.Cluster) (leader *harness.Member, followers []*harness.Member) {
	leader = cluster.Leader()
	return leader, slices.DeleteFunc(slices.Clone(cluster.Members), func(m *harness.Member) bool { return m == leader })
}

func TestRedsyncWorkersMoveUnderLoad(t *testing.T) {
	t.Parallel()
	for name, killLeader := range map[string]bool{"undisturbed": false, "leader killed midway": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old := harness.StartRedis(t)
			valve := harness.StartValve(t, old.Addr)
			cluster := harness.Start(t, harness.Options{Members: 3, Flags: []string{"--upstream", "redis://" + valve.Addr}})
			leader, followers := roles(cluster)
			f := startFleet(t, old.Addr)
			f.moveOneByOne(followers)

			trap, operator := valve.Hold("PTTL", 0), followers[0].Dial()
			operator.Send("PARK.CUTOVER", "RUN", "*")
			trap.Await()
			if killLeader {
				leader.Kill()
			}
			trap.Release()
			if operator.Reply().Code() != "" { // a slow election ends the attempt
				harness.Eventually(t, "a later attempt to switch", func() bool {
					operator.Do("PARK.CUTOVER", "RUN", "*")
					return operator.Do("PARK.CUTOVER", "STATUS").Field("phase").Text == "switched"
				})
			}
			old.Kill()
			f.finish(followers[0])
		})
	}
}
