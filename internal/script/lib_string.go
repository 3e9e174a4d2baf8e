package script

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func stringLibrary() library {
	return library{
		"byte":    byteCodes,
		"char":    fromByteCodes,
		"find":    findPattern,
		"format":  formatString,
		"gmatch":  iterateMatches,
		"gsub":    replaceMatches,
		"len":     func(in invocation) int { return in.returns(lua.LNumber(len(in.text(1)))) },
		"lower":   transform(func(text []byte) { shiftLetters(text, 'A', 'a') }),
		"match":   matchPattern,
		"rep":     repeatString,
		"reverse": transform(slices.Reverse[[]byte]),
		"sub":     substring,
		"upper":   transform(func(text []byte) { shiftLetters(text, 'a', 'A') }),
	}
}

// fromStart resolves a position that counts from the end.
func fromStart(position, size int) int {
	if position < 0 {
		return max(0, size+position+1)
	}
	return position
}

// between takes Lua's positions: from 1, inclusive, and clamped.
func between(text string, first, last int) string {
	first, last = max(1, fromStart(first, len(text))), min(fromStart(last, len(text)), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

// substring shares the bytes, so it costs the same at any length.
func substring(in invocation) int {
	in.allocate(stringBytes)
	return in.returns(lua.LString(between(in.text(1), in.integer(2), in.integerOr(3, -1))))
}

func byteCodes(in invocation) int {
	first := in.integerOr(2, 1)
	text := between(in.text(1), first, in.integerOr(3, first))
	if len(text) >= maxResults {
		in.raise("stack overflow (string slice too long)")
	}
	in.spend(len(text))
	for _, code := range []byte(text) {
		in.state.Push(lua.LNumber(code))
	}
	return len(text)
}

func fromByteCodes(in invocation) int {
	text := make([]byte, in.count())
	in.spend(len(text))
	for i := range text {
		code := in.integer(i + 1)
		if code < 0 || code > math.MaxUint8 {
			in.badArgument(i+1, "invalid value")
		}
		text[i] = byte(code) //nolint:gosec // checked above
	}
	return in.returns(in.newString(string(text)))
}

func repeatString(in invocation) int {
	text, count := in.text(1), max(0, in.integer(2))
	in.allocate(stringBytes + len(text)*count)
	return in.returns(lua.LString(strings.Repeat(text, count)))
}

func transform(change func([]byte)) func(invocation) int {
	return func(in invocation) int {
		text := in.text(1)
		in.allocate(stringBytes + 2*len(text))
		in.scan(len(text))
		changed := []byte(text)
		change(changed)
		return in.returns(lua.LString(changed))
	}
}

// shiftLetters changes ASCII alone, where the strings package would decode UTF-8.
func shiftLetters(text []byte, fromA, toA byte) {
	for i, c := range text {
		if c-fromA <= 'z'-'a' {
			text[i] = c - fromA + toA
		}
	}
}
