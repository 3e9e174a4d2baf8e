package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// minGarbageBytes keeps a server with little data from collecting many times a second.
	minGarbageBytes = 8 << 20
	// minGarbagePercent of the live heap is less than Go's 100, since that heap is mostly data that stays.
	minGarbagePercent = 30
	maxGarbagePercent = 400
)

// paceCollector sets, after each collection, how much garbage starts the next. GOGC overrides it.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * minGarbageBytes / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minGarbagePercent), maxGarbagePercent)))
	runtime.AddCleanup(new(*byte), paceCollector, ctx) // runs once the next collection has freed it
}
