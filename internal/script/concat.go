package script

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// beforeConcat charges for joining the stack's values from start to end, and prints
// the numbers, which the interpreter would do unlike Lua. The operands are always
// temporary copies, so they can be replaced.
func (t *thread) beforeConcat(start, end int) {
	operands := t.values.array[start:end]
	t.spend(builtinSteps + len(operands))
	if slices.ContainsFunc(operands, func(v lua.LValue) bool { return !lua.LVCanConvToString(v) }) {
		t.concatObjects(start, end)
		return
	}
	bytes := stringBytes
	for i, operand := range operands {
		text, _ := t.toText(operand)
		if bytes += len(text); operand.Type() == lua.LTNumber {
			operands[i] = lua.LString(text)
		}
	}
	t.allocate(bytes)
}

// concatObjects does the whole instruction, since the size of what __concat returns
// cannot be known before. It leaves the interpreter a carrier, which yields the result.
func (t *thread) concatObjects(start, end int) {
	result := t.values.array[end-1]
	for i := end - 2; i >= start; i-- {
		result = t.concatPair(t.values.array[i], result)
		t.values.array[i+1] = lua.LString("")
	}
	t.allocate(tableBytes)
	t.values.array[start] = &lua.LUserData{Value: result, Metatable: t.carrierMark}
}

func unwrapCarrier(in invocation) int {
	result, _ := in.state.CheckUserData(1).Value.(lua.LValue)
	return in.returns(result)
}

func (t *thread) concatPair(left, right lua.LValue) lua.LValue {
	head, leftIsText := t.toText(left)
	tail, rightIsText := t.toText(right)
	if leftIsText && rightIsText {
		t.allocate(stringBytes + len(head) + len(tail))
		return lua.LString(head + tail)
	}
	method := t.state.GetMetaField(left, "__concat")
	if method == lua.LNil {
		method = t.state.GetMetaField(right, "__concat")
	}
	if method == lua.LNil {
		if leftIsText {
			left = right
		}
		t.raise("attempt to concatenate a " + left.Type().String() + " value")
	}
	return t.apply(method, left, right)
}
