package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 200
	noMatch         = -1
)

// The ends of captures that hold no text.
const (
	openCapture     = -1
	positionCapture = -2
)

type capture struct{ start, end int }

// A matcher applies a Lua pattern by backtracking. gopher-lua's own cannot be
// interrupted, and takes exponential time on patterns such as "a*a*a*a*b".
type matcher struct {
	*thread
	subject  string
	captures []capture
}

// search finds the first match that starts at from or, unless anchored, later.
func (m *matcher) search(pattern string, from int, anchored bool) (start, end int) {
	for start = from; start <= len(m.subject); start++ {
		m.captures = m.captures[:0]
		if end = m.match(pattern, start, 0); end != noMatch || anchored {
			return start, end
		}
	}
	return start, noMatch
}

// match returns where pattern ends if it starts at position at.
func (m *matcher) match(pattern string, at, depth int) int {
	if depth > maxPatternDepth {
		m.raise("pattern too complex")
	}
	for pattern != "" && at != noMatch {
		m.spend(1)
		switch {
		case pattern[0] == '(':
			return m.openGroup(pattern[1:], at, depth+1)
		case pattern[0] == ')':
			return m.closeGroup(pattern[1:], at, depth+1)
		case pattern == "$" && at == len(m.subject):
			return at
		case pattern == "$":
			return noMatch
		case len(pattern) > 1 && pattern[0] == '%' && (pattern[1] == 'b' || pattern[1] == 'f' || isDigit(pattern[1])):
			pattern, at = m.matchSpecial(pattern[1], pattern[2:], at)
		default:
			class, rest := m.cutClass(pattern)
			if rest != "" && strings.IndexByte("?*+-", rest[0]) >= 0 {
				return m.matchRepeated(class, rest[0], rest[1:], at, depth+1)
			}
			if !m.accepts(class, at) {
				return noMatch
			}
			pattern, at = rest, at+1
		}
	}
	return at
}

func (m *matcher) matchRepeated(class string, quantifier byte, rest string, at, depth int) int {
	if quantifier == '-' {
		for ; ; at++ {
			if end := m.match(rest, at, depth); end != noMatch || !m.accepts(class, at) {
				return end
			}
		}
	}
	shortest, longest := at, at
	if quantifier == '+' {
		shortest++
	}
	for (quantifier != '?' || longest == at) && m.accepts(class, longest) {
		longest++
	}
	for ; longest >= shortest; longest-- {
		if end := m.match(rest, longest, depth); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) openGroup(pattern string, at, depth int) int {
	count := len(m.captures)
	if count == maxCaptures {
		m.raise("too many captures")
	}
	group := capture{at, openCapture}
	if rest, ok := strings.CutPrefix(pattern, ")"); ok {
		pattern, group.end = rest, positionCapture
	}
	m.captures = append(m.captures, group)
	end := m.match(pattern, at, depth)
	if end == noMatch {
		m.captures = m.captures[:count]
	}
	return end
}

func (m *matcher) closeGroup(pattern string, at, depth int) int {
	i := len(m.captures) - 1
	for i >= 0 && m.captures[i].end != openCapture {
		i--
	}
	if i < 0 {
		m.raise("invalid pattern capture")
	}
	m.captures[i].end = at
	end := m.match(pattern, at, depth)
	if end == noMatch {
		m.captures[i].end = openCapture
	}
	return end
}

// matchSpecial handles %b, %f and back references. The pattern starts after kind.
func (m *matcher) matchSpecial(kind byte, pattern string, at int) (rest string, end int) {
	switch kind {
	case 'b':
		if len(pattern) < 2 {
			m.raise("unbalanced pattern")
		}
		return pattern[2:], m.matchBalanced(pattern[0], pattern[1], at)
	case 'f':
		if !strings.HasPrefix(pattern, "[") {
			m.raise("missing '[' after '%f' in pattern")
		}
		set, rest := m.cutClass(pattern)
		if inClass(set, m.byteAt(at-1)) || !inClass(set, m.byteAt(at)) {
			return rest, noMatch
		}
		return rest, at
	}
	i := int(kind) - '1'
	if i < 0 || i >= len(m.captures) || m.captures[i].end == openCapture {
		m.raise("invalid capture index")
	}
	text, ok := m.captured(i, 0, 0).(lua.LString)
	if m.scan(len(text)); !ok || !strings.HasPrefix(m.subject[at:], string(text)) {
		return pattern, noMatch
	}
	return pattern, at + len(text)
}

func (m *matcher) matchBalanced(opener, closer byte, at int) int {
	if at == len(m.subject) || m.subject[at] != opener {
		return noMatch
	}
	for i, open := at+1, 1; i < len(m.subject); i++ {
		m.spend(1)
		switch m.subject[i] {
		case closer:
			if open--; open == 0 {
				return i + 1
			}
		case opener:
			open++
		}
	}
	return noMatch
}

func (m *matcher) byteAt(at int) byte {
	if at < 0 || at >= len(m.subject) {
		return 0
	}
	return m.subject[at]
}

// cutClass takes the part of pattern that stands for one byte.
func (m *matcher) cutClass(pattern string) (class, rest string) {
	switch pattern[0] {
	case '%':
		if len(pattern) == 1 {
			m.raise("malformed pattern (ends with '%')")
		}
		return pattern[:2], pattern[2:]
	case '[':
		first := len(pattern) - len(strings.TrimPrefix(pattern[1:], "^"))
		for i := first; i < len(pattern); i++ {
			if pattern[i] == '%' {
				i++
			} else if pattern[i] == ']' && i > first {
				m.scan(2 * i)
				return pattern[:i+1], pattern[i+1:]
			}
		}
		m.scan(len(pattern))
		m.raise("malformed pattern (missing ']')")
	}
	return pattern[:1], pattern[1:]
}

func (m *matcher) accepts(class string, at int) bool {
	m.spend(1 + len(class)/scannedBytesPerStep)
	return at < len(m.subject) && inClass(class, m.subject[at])
}

func inClass(class string, c byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		set, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(set, c) != negated
	}
	return class[0] == c
}

func inSet(set string, c byte) (found bool) {
	for set != "" && !found {
		switch {
		case len(set) > 1 && set[0] == '%':
			found, set = inNamedClass(set[1], c), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = set[0] == c, set[1:]
		}
	}
	return found
}

func inNamedClass(name, c byte) bool {
	const lowerCaseBit, del = 0x20, 0x7f
	folded := c | lowerCaseBit
	letter := 'a' <= folded && folded <= 'z'
	var found bool
	switch name | lowerCaseBit {
	case 'a':
		found = letter
	case 'c':
		found = c < ' ' || c == del
	case 'd':
		found = isDigit(c)
	case 'l':
		found = letter && c == folded
	case 'p':
		found = ' ' < c && c < del && !letter && !isDigit(c)
	case 's':
		found = c == ' ' || ('\t' <= c && c <= '\r')
	case 'u':
		found = letter && c != folded
	case 'w':
		found = letter || isDigit(c)
	case 'x':
		found = isDigit(c) || (letter && folded <= 'f')
	case 'z':
		found = c == 0
	default:
		return name == c
	}
	return found == (name&lowerCaseBit != 0)
}

// captured returns capture i. In a pattern with none, the first is the match from start to end.
func (m *matcher) captured(i, start, end int) lua.LValue {
	m.allocate(stringBytes)
	switch {
	case i == 0 && len(m.captures) == 0:
		return lua.LString(m.subject[start:end])
	case i >= len(m.captures):
		m.raise("invalid capture index")
	case m.captures[i].end == openCapture:
		m.raise("unfinished capture")
	case m.captures[i].end == positionCapture:
		return lua.LNumber(m.captures[i].start + 1)
	}
	return lua.LString(m.subject[m.captures[i].start:m.captures[i].end])
}

func (m *matcher) allCaptured(start, end int) []lua.LValue {
	values := make([]lua.LValue, max(1, len(m.captures)))
	m.spend(builtinSteps * len(values))
	for i := range values {
		values[i] = m.captured(i, start, end)
	}
	return values
}
