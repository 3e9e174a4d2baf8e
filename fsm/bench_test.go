package fsm

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const largeDomainNodes = 1_000_000

func fillDomain(c *cluster) {
	const perEntry = 1000
	for first := 0; first < largeDomainNodes; first += perEntry {
		creates := make([][]string, perEntry)
		for i := range creates {
			creates[i] = []string{"PARK.CREATE", "large", fmt.Sprint("node-", first+i), "value"}
		}
		c.write(0, creates...)
	}
}

// reportStall runs read beside a writer, and reports the longest that a write took.
func reportStall(b *testing.B, c *cluster, read func()) {
	var writer sync.WaitGroup
	var stop atomic.Bool
	var longest time.Duration
	writer.Go(func() {
		for i := 0; !stop.Load(); i++ {
			start := time.Now()
			c.write(0, []string{"PARK.SET", "small", "n", fmt.Sprint(i)})
			longest = max(longest, time.Since(start))
		}
	})
	for b.Loop() {
		read()
	}
	stop.Store(true)
	writer.Wait()
	b.ReportMetric(longest.Seconds()*1000, "stall-ms")
}

func BenchmarkLargeDomain(b *testing.B) {
	c := soleMember(b)
	fillDomain(c)
	b.Run("snapshot", func(b *testing.B) {
		reportStall(b, c, func() {
			snapshot := c.replicas[0].store.Snapshot()
			defer snapshot.Release()
			require.NoError(b, snapshot.Encode(io.Discard))
		})
	})
	b.Run("listing", func(b *testing.B) {
		inv, err := testTable.Parse([]string{"PARK.LIST", "large"})
		require.NoError(b, err)
		reportStall(b, c, func() { c.read(0, requestOf().Caller, &inv) })
	})
	// Other clients wait for the whole of this entry, but not for the purge that follows.
	b.Run("drop", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, largeDomainNodes, len(c.write(0, []string{"PARK.DROP", "large"}).Events)) //nolint:testifylint // Len would print them
			b.StopTimer()
			c.tickUntilIdle()
			fillDomain(c)
			b.StartTimer()
		}
	})
}
