package console

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const previewBytes = 160

// A label is a name of any bytes. One that could be misread, or that JSON cannot
// carry, goes to the page in double quotes with Go's escapes, and comes back so.
type label string

func (l label) String() string {
	name := string(l)
	if strings.HasPrefix(name, `"`) || strings.TrimSpace(name) != name ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// MarshalText implements encoding.TextMarshaler.
func (l label) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

func unlabel(text string) string {
	if name, err := strconv.Unquote(text); err == nil && strings.HasPrefix(text, `"`) {
		return name
	}
	return text
}

// A value is a node's or an election's, or the start of it, as the page shows it.
type value struct {
	Text string `json:"text"`
	// Escaped says that Text is in double quotes with Go's escapes.
	Escaped bool `json:"escaped"`
	Cut     bool `json:"cut"`
	Size    int  `json:"size"`
}

func wholeValue(data string) value {
	if isPlain(data) {
		return value{Text: data, Size: len(data)}
	}
	return value{Text: strconv.Quote(data), Escaped: true, Size: len(data)}
}

func preview(data string) value {
	end := min(len(data), previewBytes)
	for end < len(data) && end > previewBytes-utf8.UTFMax && !utf8.RuneStart(data[end]) {
		end--
	}
	start := wholeValue(strings.Clone(data[:end])) // a copy, so that the rest can be freed
	start.Cut, start.Size = end < len(data), len(data)
	return start
}

// isPlain reports whether a text field shows data faithfully, and gives it back unchanged. It would drop a CR.
func isPlain(data string) bool {
	const harmless = "\n\t\u200c\u200d" // emoji and several scripts need the joiners
	return utf8.ValidString(data) &&
		!strings.ContainsFunc(data, func(r rune) bool { return !unicode.IsGraphic(r) && !strings.ContainsRune(harmless, r) })
}

// A filter is a piece of text to look for, in any letter case.
type filter string

func newFilter(typed string) filter { return filter(strings.ToLower(strings.TrimSpace(typed))) }

func (f filter) matches(text string) bool {
	return f == "" || strings.Contains(strings.ToLower(text), string(f))
}
