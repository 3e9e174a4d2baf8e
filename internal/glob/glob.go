// Package glob matches Redis's patterns: *, ?, [a-z], [^a] and \ to escape, byte by byte.
// path.Match treats / specially, and buntdb's matcher lacks classes and can take exponential time.
package glob

import "strings"

// Match reports whether pattern matches all of name, in at most len(pattern)*len(name) steps.
func Match(pattern, name string) bool {
	// Only the latest star ever needs to take more: it can absorb whatever an earlier one could.
	var afterStar, starTook string
	starred := false
	for name != "" {
		if pattern != "" && pattern[0] == '*' {
			if pattern = pattern[1:]; pattern == "" {
				return true
			}
			afterStar, starTook, starred = pattern, name, true
			continue
		}
		if rest, ok := matchByte(pattern, name[0]); ok {
			pattern, name = rest, name[1:]
			continue
		}
		if !starred {
			return false
		}
		starTook = starTook[1:]
		pattern, name = afterStar, starTook
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// Prefix returns text that every match of pattern starts with.
func Prefix(pattern string) string {
	if i := strings.IndexAny(pattern, `*?[\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

func matchByte(pattern string, b byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], b)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == b
	}
	return pattern[1:], pattern[0] == b
}

// matchClass, like Redis, lets the end of the pattern close the class.
func matchClass(class string, b byte) (rest string, ok bool) {
	class, negated := strings.CutPrefix(class, "^")
	for class != "" && class[0] != ']' {
		low, high, size := class[0], class[0], 1
		switch {
		case class[0] == '\\' && len(class) > 1:
			low, high, size = class[1], class[1], 2
		case len(class) > 2 && class[1] == '-':
			low, high, size = min(class[0], class[2]), max(class[0], class[2]), 3
		}
		ok = ok || (low <= b && b <= high)
		class = class[size:]
	}
	return strings.TrimPrefix(class, "]"), ok != negated
}
