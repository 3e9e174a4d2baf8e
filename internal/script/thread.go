package script

import (
	"errors"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A thread is one Lua stack. Each level of pcall has its own, because an error in
// gopher-lua detaches every closure on the stack from the locals that it shares.
type thread struct {
	*sandbox
	state   *lua.LState
	current **frame
	values  *stack
	entry   *lua.LFunction // calls its arguments with onError in place

	correction correction
	raising    bool // the error in flight is already in Lua's words
	errorLine  int
}

func (s *sandbox) newThread() *thread {
	const stackStepValues = 1 << 10
	t := &thread{sandbox: s, state: lua.NewState(lua.Options{
		SkipOpenLibs:     true,
		CallStackSize:    maxCallDepth,
		RegistrySize:     stackStepValues,
		RegistryGrowStep: stackStepValues,
		RegistryMaxSize:  maxStackValues,
	})}
	if len(s.threads) > 0 {
		t.state.G, t.state.Env = s.threads[0].state.G, s.threads[0].state.Env
	}
	t.current, t.values = internalsOf(t.state)
	t.state.SetContext(meter{t})
	onError := t.onError
	t.entry = t.state.NewFunction(func(state *lua.LState) int {
		state.Panic = onError // PCall has just set its own
		state.Call(state.GetTop()-1, lua.MultRet)
		return state.GetTop()
	})
	s.threads = append(s.threads, t)
	return t
}

// protect calls function on the next thread, and leaves the results on that thread's
// stack. If the call fails, its one result is the error.
func (s *sandbox) protect(function lua.LValue, args ...lua.LValue) (t *thread, ok bool) {
	if s.depth++; s.depth > maxProtectedDepth {
		s.stop(LimitError("it nested pcall more than %d deep", maxProtectedDepth))
	}
	if s.depth == len(s.threads) {
		s.newThread()
	}
	t = s.threads[s.depth]
	t.state.SetTop(0)
	t.state.Push(t.entry)
	t.state.Push(function)
	for _, arg := range args {
		t.state.Push(arg)
	}
	err := t.state.PCall(1+len(args), lua.MultRet, nil)
	s.depth--
	if err == nil {
		return t, true
	}
	failure, _ := errors.AsType[*lua.ApiError](err)
	switch {
	case s.stopped != nil:
		s.stop(s.stopped)
	case failure.Type == lua.ApiErrorPanic:
		s.stop(internalError(failure.Object.String()))
	}
	t.state.Push(failure.Object)
	return t, false
}

func (t *thread) onError(state *lua.LState) {
	thrown := state.Get(-1)
	if message, ok := thrown.(lua.LString); ok {
		t.allocate(len(message))
		if !t.raising {
			thrown = lua.LString(t.reword(string(message)))
		}
	}
	t.correction, t.raising, t.errorLine = correction{}, false, 0
	for f := *t.current; f != nil && t.errorLine == 0; f = f.parent {
		t.errorLine = f.line()
	}
	t.spend(errorSteps + (*t.current).idx*(builtinSteps+t.upvalueSearchSteps()))
	unwind(thrown)
}

// reword puts the interpreter's own errors in Lua's words, without the addresses that they can hold.
func (t *thread) reword(message string) string {
	_, problem, _ := strings.Cut(message, " ")
	if rest, ok := strings.CutPrefix(problem, "attempt to index a non-table object("); ok {
		kind, _, _ := strings.Cut(rest, ")")
		problem = "attempt to index a " + kind + " value"
	} else if rest, ok := strings.CutPrefix(problem, "cannot perform "); ok {
		_, kinds, _ := strings.Cut(rest, " operation between ")
		kind, other, _ := strings.Cut(kinds, " and ")
		if kind == "number" || (kind == "string" && other != "number") {
			kind = other
		}
		problem = "attempt to perform arithmetic on a " + kind + " value"
	}
	switch problem {
	case "stack overflow":
		t.stop(LimitError("it nested calls more than %d deep", maxCallDepth))
	case "registry overflow":
		t.stop(LimitError("it put more than %d values on the stack", maxStackValues))
	case "__len undefined":
		problem = "attempt to get length of a value that has none"
	case "__unm undefined":
		problem = "attempt to negate a value that is not a number"
	}
	return t.position(0) + problem
}

// throw raises a Lua error with exactly this value.
func (t *thread) throw(value lua.LValue) {
	t.raising = true
	t.state.Error(value, 0)
}

// raise blames the running line, or the line that called the running builtin.
func (t *thread) raise(message string) {
	level := 0
	if (*t.current).fn.IsG {
		level = 1
	}
	t.throw(lua.LString(t.position(level) + message))
}

// position names the line that is running level calls up, unless that is a builtin.
func (t *thread) position(level int) string {
	f := *t.current
	for ; f != nil && level > 0; level-- {
		f = f.parent
	}
	if f == nil || f.fn.IsG {
		return ""
	}
	return chunkName + ":" + strconv.Itoa(f.line()) + ": "
}

func (f *frame) line() int {
	if f.fn.IsG {
		return 0
	}
	return f.fn.Proto.DbgSourcePositions[max(0, f.pc-1)]
}

// apply calls function for its first result.
func (t *thread) apply(function lua.LValue, args ...lua.LValue) lua.LValue {
	t.spend(builtinSteps)
	t.state.Push(function)
	for _, arg := range args {
		t.state.Push(arg)
	}
	t.state.Call(len(args), 1)
	result := t.state.Get(-1)
	t.state.Pop(1)
	return result
}
