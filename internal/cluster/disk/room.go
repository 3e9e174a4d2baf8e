package disk

import (
	"math"
	"sync/atomic"
	"time"
)

const roomRetry = 50 * time.Millisecond

// Room is the free space of the directory's file system. A write that finds none has
// changed nothing that counts, unlike a failed sync, so it waits and is tried again.
type Room struct {
	path    string
	free    atomic.Int64
	waiting atomic.Int32
	giveUp  <-chan struct{} // nil while writes do not wait
}

// WaitUntil makes writes wait for room, until done closes. Call it before any other goroutine writes.
func (r *Room) WaitUntil(done <-chan struct{}) { r.giveUp = done }

// Measure updates Free, and returns it.
func (r *Room) Measure() int64 {
	free, known := freeBytes(r.path)
	if !known {
		free = math.MaxInt64
	}
	r.free.Store(free)
	return free
}

// Free returns the bytes that were free at the last Measure, or 0 while a write waits.
func (r *Room) Free() int64 {
	if r.Waiting() {
		return 0
	}
	return r.free.Load()
}

// Waiting reports whether a write is waiting for room.
func (r *Room) Waiting() bool { return r.waiting.Load() > 0 }

// insist repeats a write for as long as the disk is full.
func (r *Room) insist(write func() error) error {
	err := write()
	if err == nil || !isFull(err) || r.giveUp == nil {
		return err
	}
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	for ; isFull(err); err = write() {
		select {
		case <-r.giveUp:
			return err
		case <-time.After(roomRetry):
		}
	}
	return err
}
