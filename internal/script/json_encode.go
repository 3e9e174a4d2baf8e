package script

import (
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const maxJSONDepth = 1000

type jsonEncoder struct {
	*thread
	out *buffer
}

func encodeJSON(in invocation) int {
	if in.count() != 1 {
		in.badArgument(1, "expected 1 argument")
	}
	e := jsonEncoder{in.thread, in.newBuffer()}
	e.encode(in.arg(1), 1)
	return in.returns(e.out.value())
}

func (e jsonEncoder) encode(value lua.LValue, depth int) {
	switch value := value.(type) {
	case lua.LString:
		e.out.addQuoted(string(value), jsonEscape)
	case lua.LNumber:
		if !isFinite(float64(value)) {
			e.raise("Cannot serialise number: must not be NaN or Inf")
		}
		e.out.add(e.formatNumber(float64(value), textDigits))
	case lua.LBool:
		e.out.add(value.String())
	case *lua.LNilType, *lua.LUserData:
		e.out.add("null")
	case *lua.LTable:
		if depth > maxJSONDepth {
			e.raise(fmt.Sprintf("Cannot serialise, excessive nesting (%d)", depth))
		}
		e.spend(builtinSteps)
		if size := e.arraySize(value); size > 0 {
			e.encodeArray(value, size, depth+1)
		} else {
			e.encodeObject(value, depth+1)
		}
	default:
		e.raise("Cannot serialise " + value.Type().String() + ": type not supported")
	}
}

// arraySize is 0 for a table that becomes an object.
func (e jsonEncoder) arraySize(table *lua.LTable) int {
	const alwaysDenseSize = 10
	var size, count lua.LNumber
	for key := range e.entries(table) {
		index, ok := key.(lua.LNumber)
		if !ok || index < 1 || float64(index) != math.Floor(float64(index)) {
			return 0
		}
		size, count = max(size, index), count+1
	}
	if size > alwaysDenseSize && size > 2*count {
		e.raise("Cannot serialise table: excessively sparse array")
	}
	return int(size)
}

func (e jsonEncoder) encodeArray(table *lua.LTable, size, depth int) {
	separator := "["
	for i := range size {
		e.out.add(separator)
		e.encode(table.RawGetInt(i+1), depth)
		separator = ","
	}
	e.out.add("]")
}

func (e jsonEncoder) encodeObject(table *lua.LTable, depth int) {
	e.out.add("{")
	separator := ""
	for key, value := range e.entries(table) {
		name, ok := e.toText(key)
		if !ok {
			e.raise("Cannot serialise " + key.Type().String() + ": table key must be a number or string")
		}
		e.out.add(separator)
		e.out.addQuoted(name, jsonEscape)
		e.out.add(":")
		e.encode(value, depth)
		separator = ","
	}
	e.out.add("}")
}

// The bytes that JSON writes as a backslash and a letter, and those letters.
const (
	jsonEscapedBytes  = "\"\\/\b\f\n\r\t"
	jsonEscapeLetters = `"\/bfnrt`
)

func jsonEscape(c byte) string {
	const del, hexDigits = 0x7f, "0123456789abcdef"
	if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != del {
		return ""
	}
	if i := strings.IndexByte(jsonEscapedBytes, c); i >= 0 {
		return `\` + jsonEscapeLetters[i:i+1]
	}
	return string([]byte{'\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf]})
}
