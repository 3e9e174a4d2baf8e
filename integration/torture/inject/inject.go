// Package inject gives a park process a wall clock that jumps and a disk that fails.
// The fault run compiles it in with `go build -overlay`; no released binary has it.
package inject

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// Variable is the environment variable that names the file of Faults, in JSON.
const Variable = "TORTURE_FAULTS"

// SegmentBytes makes log files roll over often. Until one does, a leader can still send what it has trimmed.
const SegmentBytes = 256 << 10

const (
	pollInterval = 20 * time.Millisecond
	// lastWriteTime is how long a power cut waits for a write to tear.
	lastWriteTime = 100 * time.Millisecond
	sectorBytes   = 512
)

// Faults are what is wrong with one member's machine.
type Faults struct {
	ClockSeconds int64 // added to the wall clock
	SyncDelay    time.Duration
	SyncHangs    bool
	SyncFails    bool // and part of what it was to store is lost
	PowerCut     bool // the process dies, and part of what it has not synced is lost
}

// A write has not been synced yet.
type write struct {
	file     *os.File
	offset   int64
	replaced []byte
}

type machine struct {
	faults atomic.Pointer[Faults]

	mu       sync.Mutex
	unsynced []write
}

var host = sync.OnceValue(func() *machine { //nolint:gochecknoglobals // the rewritten calls have nothing to carry it in
	m := &machine{}
	m.faults.Store(&Faults{})
	m.poll()
	go func() {
		for !m.faults.Load().PowerCut {
			time.Sleep(pollInterval)
			m.poll()
		}
		time.Sleep(lastWriteTime)
		m.mu.Lock()
		m.die()
	}()
	return m
})

func (m *machine) poll() {
	var faults Faults
	if data, err := os.ReadFile(os.Getenv(Variable)); err == nil && json.Unmarshal(data, &faults) == nil {
		m.faults.Store(&faults)
	}
}

// Now is time.Now after the system's clock has been set: the monotonic reading is untouched.
func Now() time.Time {
	const secondsShift = 30 // in the first word of a time.Time that has a monotonic reading
	now := time.Now()
	*(*int64)(unsafe.Pointer(&now)) += host().faults.Load().ClockSeconds << secondsShift
	return now
}

// WriteAt writes to a log file, and remembers how to take the write back.
func WriteAt(file *os.File, data []byte, offset int64) (int, error) {
	m := host()
	m.mu.Lock()
	defer m.mu.Unlock()
	replaced := make([]byte, len(data))
	_, _ = file.ReadAt(replaced, offset) // zeros beyond the end
	m.unsynced = append(m.unsynced, write{file, offset, replaced})
	return file.WriteAt(data, offset)
}

// Sync runs a log file's sync, as the faults allow.
func Sync(file *os.File, sync func(*os.File) error) error {
	m := host()
	time.Sleep(m.faults.Load().SyncDelay)
	for m.faults.Load().SyncHangs {
		time.Sleep(pollInterval)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch faults := m.faults.Load(); {
	case faults.PowerCut:
		m.die()
	case faults.SyncFails:
		m.tear()
		return syscall.EIO
	}
	m.unsynced = nil
	return sync(file)
}

// tear loses the end of each unsynced write, or some of its sectors.
func (m *machine) tear() {
	for _, w := range m.unsynced {
		if rand.IntN(2) == 0 {
			kept := rand.IntN(len(w.replaced) + 1)
			_, _ = w.file.WriteAt(w.replaced[kept:], w.offset+int64(kept))
			continue
		}
		for at := 0; at < len(w.replaced); at += sectorBytes {
			if rand.IntN(2) == 0 {
				_, _ = w.file.WriteAt(w.replaced[at:min(at+sectorBytes, len(w.replaced))], w.offset+int64(at))
			}
		}
	}
}

func (m *machine) die() {
	m.tear()
	os.Exit(1)
}
