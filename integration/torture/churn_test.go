//go:build linux

package torture

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const (
	churnSamples = 90
	// settlingTime is how long it takes to fill what is bounded: ONCE ids last a minute.
	settlingTime = 2 * time.Minute
	// idleGoroutineSlack allows for a member's role having changed.
	idleGoroutineSlack = 15
)

// A gauge is something that a member must not use ever more of.
type gauge struct {
	name string
	read func(*testing.T, *harness.Member) int64
	// slack is how far its peak may move without growth: one log file, for the disk.
	slack int64
}

var gauges = []gauge{
	{"RSS in KiB", residentKiB, 8 << 10},
	{"goroutines", func(t *testing.T, m *harness.Member) int64 { return infoNumber(t, m, "goroutines") }, 20},
	{"stored bytes", func(t *testing.T, m *harness.Member) int64 { return infoNumber(t, m, "used_memory") }, 256 << 10},
	{"disk in KiB", diskKiB, 16 << 10},
}

func infoNumber(t *testing.T, m *harness.Member, field string) (n int64) {
	harness.Eventually(t, field+" of "+m.Name, func() bool {
		var err error
		n, err = strconv.ParseInt(m.Info()[field], 10, 64)
		return err == nil
	})
	return n
}

func residentKiB(t *testing.T, m *harness.Member) int64 {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", m.Pid()))
	require.NoError(t, err)
	pages, err := strconv.ParseInt(strings.Fields(string(statm))[1], 10, 64)
	require.NoError(t, err)
	return pages * int64(os.Getpagesize()) >> 10
}

func diskKiB(_ *testing.T, m *harness.Member) (size int64) {
	_ = filepath.WalkDir(m.DataDir(), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil { // files come and go
			size += info.Size()
		}
		return nil
	})
	return size >> 10
}

// TestChurn has sessions, locks, waiters and subscribers come and go under new names, on
// the released binary. Nothing may be left of them, and in a long run nothing may keep growing.
func TestChurn(t *testing.T) {
	length := max(*durationFlag, 2*time.Second)
	dir := keptIfFailed(t, 1)
	cluster := harness.Start(t, harness.Options{Members: 3, Flags: []string{"--history", "1MiB", "--snapshot-after", "1MiB"}})
	idle := map[*harness.Member]int64{}
	for _, m := range cluster.Members {
		idle[m] = infoNumber(t, m, "goroutines")
	}
	r := newRound(&rig{Cluster: cluster, t: t}, 1, dir)
	defer r.stopClients()
	var sessions, subscriptions journal[struct{}]
	for _, m := range r.Members {
		for range 4 {
			r.spawn("tenant", m, patient, func(c *client) { count(&sessions, liveASession(c)) })
		}
		r.spawn("listener", m, patient, func(c *client) { count(&subscriptions, listenBriefly(c)) })
	}

	series := make([][]int64, len(gauges))
	for ticks := time.Tick(length / churnSamples); len(series[0]) < churnSamples; <-ticks {
		for i, g := range gauges {
			var most int64
			for _, m := range r.Members {
				most = max(most, g.read(t, m))
			}
			series[i] = append(series[i], most)
		}
	}
	harness.Eventually(t, "some churn", func() bool { return sessions.evidence() > 0 && subscriptions.evidence() > 0 })
	r.stopClients()
	t.Logf("%d sessions and %d subscriptions in %s", sessions.evidence(), subscriptions.evidence(), length)
	for i, g := range gauges {
		var peaks []int64
		for fifth := range slices.Chunk(series[i], churnSamples/5) {
			peaks = append(peaks, slices.Max(fifth))
		}
		t.Logf("%s, the peak on any member in each fifth of the run: %v", g.name, peaks)
		if settled := max(peaks[1], peaks[2]); length/5 >= settlingTime {
			assert.LessOrEqual(t, peaks[4], settled+settled/10+g.slack, "%s keeps growing", g.name)
		}
	}

	for _, m := range r.Members {
		for _, field := range []string{"sessions", "locks", "waiters", "nodes", "domains", "blocked_clients", "pubsub_channels", "pubsub_patterns"} {
			harness.Eventually(t, "no "+field+" on "+m.Name, func() bool { return infoNumber(t, m, field) == 0 })
		}
		harness.Eventually(t, "goroutines to end on "+m.Name, func() bool { return infoNumber(t, m, "goroutines") <= idle[m]+idleGoroutineSlack })
	}
}

func count(j *journal[struct{}], happened bool) {
	if happened {
		j.add(struct{}{})
	}
}

// liveASession takes a node and two locks, and then closes the session or walks away.
func liveASession(c *client) (opened bool) {
	session := c.do("PARK.SESSION", "OPEN", "TTL", 1000)
	if !session.ok() {
		return false
	}
	name := c.id()
	c.do("PARK.CREATE", "churn."+name, name, "x", "HEARTBEAT", "SESSION", session.value)
	c.do("PARK.LOCK", name, "SESSION", session.value, "ONCE", name)
	c.do("PARK.LOCK", fmt.Sprint("contended", c.IntN(8)), "TTL", 50, "SESSION", session.value, "WAIT", 30)
	if c.oneIn(4) {
		c.hangUp()
	} else {
		c.do("PARK.SESSION", "CLOSE", session.value)
	}
	return true
}

// listenBriefly drops a subscription, and a wait for a lock, with no farewell.
func listenBriefly(c *client) (subscribed bool) {
	options := c.home.ClientOptions()
	options.ContextTimeoutEnabled = true
	pool := redis.NewClient(options)
	defer pool.Close()
	name := c.id()
	subscription := pool.PSubscribe(context.Background(), "park:domain:churn.*", name+"*")
	defer subscription.Close()
	_, err := subscription.ReceiveTimeout(context.Background(), patient)
	subscribed = err == nil && subscription.Subscribe(context.Background(), "park:lock:"+name) == nil

	c.do("PARK.LOCK", name, "TTL", 200)
	brief, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	_ = pool.Do(brief, "PARK.LOCK", name, "TTL", 200, "WAIT", 0) // it is meant to time out
	return subscribed
}
