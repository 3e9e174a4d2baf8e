package script

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

// A script that passes one of these limits is stopped.
const (
	maxSteps          = 3_000_000 // a step is one simple instruction, or work that takes as long
	maxBytes          = 64 << 20  // allocated in all, whether or not it is still in use
	maxCallDepth      = 400
	maxStackValues    = 32 << 10
	maxProtectedDepth = 32 // pcall within pcall
	maxReplyDepth     = 1000
)

// The prices of work, in steps.
const (
	builtinSteps = 3
	commandSteps = 100
	errorSteps   = 200
	formatSteps  = 15 // to print or parse an ordinary number
	// slowFloatSteps is for the numbers that strconv handles in arbitrary precision.
	slowFloatSteps = 2000

	copiedBytesPerStep  = 32 // also for hashing and testing equality
	scannedBytesPerStep = 8  // for loops that look at each byte
	movedValuesPerStep  = 4
)

// The prices of values, in bytes, with room for the copies made as they grow.
const (
	stringBytes  = 16
	tableBytes   = 96
	slotBytes    = 40  // of a table's array
	fieldBytes   = 200 // of a table's hash
	hashBytes    = 700 // for a table's first field
	closureBytes = 80
	upvalueBytes = 64
)

// A budget counts what one run of a script has used.
type budget struct {
	steps   int
	bytes   int
	stopped error // once set, every pcall passes the panic on
}

func (b *budget) spend(steps int) {
	if b.steps += steps; b.steps > maxSteps {
		b.stopForSteps()
	}
}

func (b *budget) scan(bytes int) { b.spend(bytes / scannedBytesPerStep) }

// allocate must come before the allocation, unless that is known to be small.
func (b *budget) allocate(bytes int) {
	if bytes > maxBytes-b.bytes {
		b.stop(LimitError("it allocated more than %d MiB", maxBytes>>20))
	}
	b.bytes += bytes
	b.spend(bytes / copiedBytesPerStep)
}

func (b *budget) stopForSteps() { b.stop(LimitError("it ran for more than %d steps", maxSteps)) }

func (b *budget) stop(reason error) {
	b.stopped = reason
	unwind(lua.LNil)
}

// unwind panics up to the nearest PCall, which skips its costly traceback if the error has one.
func unwind(thrown lua.LValue) {
	panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: thrown, StackTrace: "none"})
}

// LimitError is the error of a script that passed a limit.
func LimitError(format string, limit int) error {
	return resp.Err.Errorf("script stopped and changed nothing: "+format, limit)
}

func internalError(cause string) error {
	return resp.Err.Errorf("script stopped and changed nothing: internal error: %s", cause)
}
