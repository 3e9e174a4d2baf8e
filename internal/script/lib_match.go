package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (in invocation) newMatcher() *matcher { return &matcher{thread: in.thread, subject: in.text(1)} }

func (in invocation) searchStart(subject string) int {
	return max(0, min(fromStart(in.integerOr(3, 1), len(subject))-1, len(subject)))
}

func findPattern(in invocation) int {
	m, pattern := in.newMatcher(), in.text(2)
	from := in.searchStart(m.subject)
	in.scan(len(pattern))
	if lua.LVAsBool(in.arg(4)) || !strings.ContainsAny(pattern, "^$*+?.([%-") {
		return findPlain(in, m.subject, pattern, from)
	}
	pattern, anchored := strings.CutPrefix(pattern, "^")
	start, end := m.search(pattern, from, anchored)
	if end == noMatch {
		return in.returns(lua.LNil)
	}
	count := in.returns(lua.LNumber(start+1), lua.LNumber(end))
	if len(m.captures) > 0 {
		count += in.returns(m.allCaptured(start, end)...)
	}
	return count
}

// findPlain searches a window at a time, since the worst case of strings.Index
// grows with the lengths of both its arguments.
func findPlain(in invocation, subject, needle string, from int) int {
	const windowBytes, quickNeedleBytes = 256, 512
	for ; from+len(needle) <= len(subject); from += windowBytes {
		window := subject[from:min(len(subject), from+windowBytes+len(needle))]
		in.scan(len(window) * (1 + min(len(needle)/quickNeedleBytes, builtinSteps)))
		if i := strings.Index(window, needle); i >= 0 {
			return in.returns(lua.LNumber(from+i+1), lua.LNumber(from+i+len(needle)))
		}
	}
	return in.returns(lua.LNil)
}

func matchPattern(in invocation) int {
	m := in.newMatcher()
	pattern, anchored := strings.CutPrefix(in.text(2), "^")
	start, end := m.search(pattern, in.searchStart(m.subject), anchored)
	if end == noMatch {
		return in.returns(lua.LNil)
	}
	return in.returns(m.allCaptured(start, end)...)
}

func iterateMatches(in invocation) int {
	m, pattern, from := in.newMatcher(), in.text(2), 0
	in.allocate(4 * closureBytes)
	return in.returns(in.newBuiltin("gmatch", func(in invocation) int {
		m.thread = in.thread
		start, end := m.search(pattern, from, false)
		if end == noMatch {
			return 0
		}
		from = max(end, start+1)
		return in.returns(m.allCaptured(start, end)...)
	}))
}

func replaceMatches(in invocation) int {
	m, replacement := in.newMatcher(), in.arg(3)
	pattern, anchored := strings.CutPrefix(in.text(2), "^")
	if kind := replacement.Type(); kind != lua.LTFunction && kind != lua.LTTable && !lua.LVCanConvToString(replacement) {
		in.badArgument(3, "string/function/table expected")
	}
	limit := in.integerOr(4, len(m.subject)+1)
	if anchored {
		limit = min(limit, 1)
	}
	out, copied, count := in.newBuffer(), 0, 0
	for from := 0; count < limit; count++ {
		start, end := m.search(pattern, from, anchored)
		if end == noMatch {
			break
		}
		out.add(m.subject[copied:start])
		m.replace(out, replacement, start, end)
		copied, from = end, max(end, start+1)
	}
	out.add(m.subject[copied:])
	return in.returns(out.value(), lua.LNumber(count))
}

func (m *matcher) replace(out *buffer, replacement lua.LValue, start, end int) {
	var value lua.LValue
	switch replacement.(type) {
	case *lua.LFunction:
		value = m.apply(replacement, m.allCaptured(start, end)...)
	case *lua.LTable:
		key := m.captured(0, start, end)
		m.beforeGet(replacement, key)
		value = m.state.GetTable(replacement, key)
	default:
		template, _ := m.toText(replacement)
		m.expand(out, template, start, end)
		return
	}
	text, ok := m.toText(value)
	if lua.LVIsFalse(value) {
		text = m.subject[start:end]
	} else if !ok {
		m.raise("invalid replacement value (a " + value.Type().String() + ")")
	}
	out.add(text)
}

func (m *matcher) expand(out *buffer, template string, start, end int) {
	for {
		literal, rest, _ := strings.Cut(template, "%")
		out.add(literal)
		switch {
		case rest == "":
			return
		case rest[0] == '0':
			out.add(m.subject[start:end])
		case isDigit(rest[0]):
			text, _ := m.toText(m.captured(int(rest[0]-'1'), start, end))
			out.add(text)
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}
