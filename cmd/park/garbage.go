package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// minGarbagePercent of the live heap is less than Go's 100, since that heap is mostly data that stays.
	minGarbagePercent = 20
	maxGarbagePercent = 400
	minGarbageBytes   = 4 << 20
	// A busy server may gather up to maxBusyGarbageBytes, so as to collect only every collectionInterval.
	maxBusyGarbageBytes = 64 << 20
	collectionInterval  = 250 * time.Millisecond
)

// A pacer sets, after each collection, how much garbage starts the next.
type pacer struct {
	since     time.Time
	allocated uint64 // until since
}

// paceCollector runs a pacer until ctx ends. GOGC overrides it.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		new(pacer).pace(ctx)
	}
}

func (p *pacer) pace(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(heap)
	live, allocated := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	inInterval := float64(allocated-p.allocated) * collectionInterval.Seconds() / time.Since(p.since).Seconds()
	percent := 100 * min(max(inInterval, minGarbageBytes), maxBusyGarbageBytes) / float64(max(live, 1))
	debug.SetGCPercent(int(min(max(percent, minGarbagePercent), maxGarbagePercent)))
	p.since, p.allocated = time.Now(), allocated
	runtime.AddCleanup(new(*byte), p.pace, ctx) // runs once the next collection has freed it
}
