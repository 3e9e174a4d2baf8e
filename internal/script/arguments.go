package script

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// An invocation is one call of a builtin. Its arguments count from 1, and one of
// the wrong type raises a Lua error.
type invocation struct {
	*thread
	name string
}

func (in invocation) count() int           { return in.state.GetTop() }
func (in invocation) arg(n int) lua.LValue { return in.state.Get(n) }

func (in invocation) returns(results ...lua.LValue) int {
	for _, result := range results {
		in.state.Push(result)
	}
	return len(results)
}

func (in invocation) returnsNumber(f float64) int { return in.returns(lua.LNumber(f)) }

func (in invocation) badArgument(n int, problem string) {
	in.raise(fmt.Sprintf("bad argument #%d to '%s' (%s)", n, in.name, problem))
}

func (in invocation) wrongType(n int, expected string) {
	got := "no value"
	if n <= in.count() {
		got = in.arg(n).Type().String()
	}
	in.badArgument(n, expected+" expected, got "+got)
}

func (in invocation) value(n int) lua.LValue {
	if n > in.count() {
		in.badArgument(n, "value expected")
	}
	return in.arg(n)
}

func (in invocation) table(n int) *lua.LTable {
	table, ok := in.arg(n).(*lua.LTable)
	if !ok {
		in.wrongType(n, "table")
	}
	return table
}

func (in invocation) writableTable(n int) *lua.LTable {
	table := in.table(n)
	if in.isFrozen(table) {
		in.throw(lua.LString(readOnlyMessage))
	}
	return table
}

func (in invocation) text(n int) string {
	text, ok := in.toText(in.arg(n))
	if !ok {
		in.wrongType(n, "string")
	}
	return text
}

func (in invocation) textOr(n int, fallback string) string {
	if in.arg(n) == lua.LNil {
		return fallback
	}
	return in.text(n)
}

func (in invocation) number(n int) float64 {
	f, ok := in.toNumber(in.arg(n))
	if !ok {
		in.wrongType(n, "number")
	}
	return f
}

// integer clamps, so that sums and products of arguments cannot overflow.
func (in invocation) integer(n int) int {
	return int(max(math.MinInt32, min(truncate(in.number(n)), math.MaxInt32)))
}

func (in invocation) integerOr(n, fallback int) int {
	if in.arg(n) == lua.LNil {
		return fallback
	}
	return in.integer(n)
}
