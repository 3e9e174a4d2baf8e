package script

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxResults is Lua's own limit on the values that one builtin returns.
const maxResults = 8000

func (s *sandbox) baseLibrary() library {
	next, nextIndex := s.newBuiltin("next", nextEntry), s.newBuiltin("ipairs", nextElement)
	return library{
		"assert":         assertTrue,
		"collectgarbage": func(in invocation) int { return in.returnsNumber(0) },
		"error":          raiseError,
		"getmetatable":   getMetatable,
		"ipairs":         func(in invocation) int { return in.returns(nextIndex, in.table(1), lua.LNumber(0)) },
		"next":           nextEntry,
		"pairs":          func(in invocation) int { return in.returns(next, in.table(1), lua.LNil) },
		"pcall":          protectedCall,
		"rawequal":       rawEqual,
		"rawget":         rawGet,
		"rawset":         rawSet,
		"select":         selectArguments,
		"setmetatable":   setMetatable,
		"tonumber":       convertToNumber,
		"tostring":       convertToString,
		"type":           func(in invocation) int { return in.returns(lua.LString(in.value(1).Type().String())) },
		"unpack":         unpack,
		"xpcall":         handledCall,
	}
}

func assertTrue(in invocation) int {
	if lua.LVIsFalse(in.value(1)) {
		in.raise(in.textOr(2, "assertion failed!"))
	}
	return in.count()
}

func raiseError(in invocation) int {
	thrown, level := in.arg(1), in.integerOr(2, 1)
	if text, ok := in.toText(thrown); ok && level > 0 {
		thrown = lua.LString(in.position(level) + text)
	}
	in.throw(thrown)
	return 0
}

func protectedCall(in invocation) int {
	inner, ok := in.protect(in.value(1), in.values.array[(*in.current).localBase+1:in.values.top]...)
	if table, isTable := inner.state.Get(1).(*lua.LTable); !ok && isTable {
		// Scripts from before Redis 7 expect the error of a redis.call to be a string.
		if message := table.RawGetString("err"); lua.LVCanConvToString(message) {
			return in.returns(lua.LFalse, message)
		}
	}
	return returnOutcome(in, inner, ok)
}

func handledCall(in invocation) int {
	handler := in.value(2)
	inner, ok := in.protect(in.arg(1))
	if ok {
		return returnOutcome(in, inner, true)
	}
	if inner, ok = in.protect(handler, inner.state.Get(1)); !ok {
		return in.returns(lua.LFalse, lua.LString("error in error handling"))
	}
	return in.returns(lua.LFalse, inner.state.Get(1))
}

func returnOutcome(in invocation, inner *thread, ok bool) int {
	results := inner.values.array[:inner.values.top]
	in.spend(2*builtinSteps + len(results)/movedValuesPerStep)
	return in.returns(lua.LBool(ok)) + in.returns(results...)
}

func getMetatable(in invocation) int {
	if table, ok := in.value(1).(*lua.LTable); ok && in.isFrozen(table) {
		return in.returns(lua.LNil)
	}
	return in.returns(in.state.GetMetatable(in.arg(1)))
}

func setMetatable(in invocation) int {
	table, metatable := in.writableTable(1), in.arg(2)
	if in.count() < 2 || (metatable != lua.LNil && metatable.Type() != lua.LTTable) {
		in.badArgument(2, "nil or table expected")
	}
	if in.state.GetMetaField(table, "__metatable") != lua.LNil {
		in.raise("cannot change a protected metatable")
	}
	table.Metatable = metatable
	return in.returns(table)
}

func nextEntry(in invocation) int {
	key, value := in.next(in.table(1), in.arg(2))
	if key == lua.LNil {
		return in.returns(lua.LNil)
	}
	return in.returns(key, value)
}

func nextElement(in invocation) int {
	index := in.integer(2) + 1
	value := in.table(1).RawGetInt(index)
	if value == lua.LNil {
		return 0
	}
	return in.returns(lua.LNumber(index), value)
}

func rawEqual(in invocation) int {
	in.chargeComparison(in.value(1), in.value(2))
	return in.returns(lua.LBool(in.arg(1) == in.arg(2)))
}

func rawGet(in invocation) int {
	in.chargeKey(in.value(2))
	return in.returns(in.table(1).RawGet(in.arg(2)))
}

func rawSet(in invocation) int {
	in.set(in.writableTable(1), in.value(2), in.value(3))
	return in.returns(in.arg(1))
}

func selectArguments(in invocation) int {
	if in.arg(1) == lua.LString("#") {
		return in.returns(lua.LNumber(in.count() - 1))
	}
	first := in.integer(1)
	if first < 0 {
		first += in.count()
	}
	if first < 1 {
		in.badArgument(1, "index out of range")
	}
	return max(0, in.count()-first)
}

func convertToNumber(in invocation) int {
	const minBase, maxBase = 2, 36
	base := in.integerOr(2, 10)
	if base == 10 {
		if f, ok := in.toNumber(in.value(1)); ok {
			return in.returnsNumber(f)
		}
		return in.returns(lua.LNil)
	}
	if base < minBase || base > maxBase {
		in.badArgument(2, "base out of range")
	}
	in.spend(formatSteps + len(in.text(1)))
	digits := strings.ToLower(strings.Trim(in.text(1), spaces))
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	if n, err := strconv.ParseUint(digits, base, 64); err == nil {
		return in.returns(lua.LNumber(n))
	}
	return in.returns(lua.LNil)
}

func convertToString(in invocation) int {
	if method := in.state.GetMetaField(in.value(1), "__tostring"); method != lua.LNil {
		return in.returns(in.apply(method, in.arg(1)))
	}
	return in.returns(lua.LString(in.describe(in.arg(1))))
}

// describe numbers tables and functions as it meets them, where Lua shows their addresses.
func (t *thread) describe(value lua.LValue) string {
	if text, ok := t.toText(value); ok {
		return text
	}
	if value == lua.LNil || value.Type() == lua.LTBool {
		return value.String()
	}
	if t.identities == nil {
		t.identities = map[lua.LValue]int{}
	}
	t.allocate(fieldBytes)
	if t.identities[value] == 0 {
		t.identities[value] = len(t.identities) + 1
	}
	return value.Type().String() + ": " + strconv.Itoa(t.identities[value])
}

func unpack(in invocation) int {
	table := in.table(1)
	first, last := in.integerOr(2, 1), in.integerOr(3, length(table))
	count := max(0, last-first+1)
	if count >= maxResults {
		in.raise("too many results to unpack")
	}
	in.spend(count)
	for i := first; i <= last; i++ {
		in.state.Push(element(table, i))
	}
	return count
}

// element also finds the indexes outside the array, which RawGetInt misses.
func element(table *lua.LTable, index int) lua.LValue {
	if 0 < index && index < lua.MaxArrayIndex {
		return table.RawGetInt(index)
	}
	return table.RawGet(lua.LNumber(index))
}
