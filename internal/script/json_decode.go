package script

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	lua "github.com/yuin/gopher-lua"
)

// A jsonDecoder keeps bytes that are not UTF-8, as cjson does and encoding/json does not.
type jsonDecoder struct {
	*thread
	text string
	at   int
}

func decodeJSON(in invocation) int {
	if in.count() != 1 {
		in.badArgument(1, "expected 1 argument")
	}
	d := jsonDecoder{thread: in.thread, text: in.text(1)}
	d.scan(len(d.text))
	value := d.decode(1)
	if d.rest() != "" {
		d.expected("the end")
	}
	return in.returns(value)
}

// rest skips blanks.
func (d *jsonDecoder) rest() string {
	rest := strings.TrimLeft(d.text[d.at:], " \t\r\n")
	d.at = len(d.text) - len(rest)
	return rest
}

func (d *jsonDecoder) take(token string) bool {
	found := strings.HasPrefix(d.rest(), token)
	if found {
		d.at += len(token)
	}
	return found
}

func (d *jsonDecoder) expected(what string) {
	found := "invalid token"
	if d.rest() == "" {
		found = "T_END"
	}
	d.raise(fmt.Sprintf("Expected %s but found %s at character %d", what, found, d.at+1))
}

func (d *jsonDecoder) decode(depth int) lua.LValue {
	d.spend(2 * builtinSteps)
	switch {
	case d.take(`"`):
		return d.decodeString()
	case d.take("{"):
		return d.decodeObject(depth)
	case d.take("["):
		return d.decodeArray(depth)
	case d.take("true"):
		return lua.LTrue
	case d.take("false"):
		return lua.LFalse
	case d.take("null"):
		return d.jsonNull
	}
	end := d.at
	for end < len(d.text) && strings.IndexByte("0123456789+-.eE", d.text[end]) >= 0 {
		end++
	}
	f, ok := d.parseNumber(d.text[d.at:end])
	if !ok {
		d.expected("value")
	}
	d.at = end
	return lua.LNumber(f)
}

func (d *jsonDecoder) newContainer(depth int) *lua.LTable {
	if depth > maxJSONDepth {
		d.raise(fmt.Sprintf("Found too many nested data structures (%d) at character %d", depth, d.at))
	}
	return d.newTable(0)
}

func (d *jsonDecoder) decodeArray(depth int) lua.LValue {
	table := d.newContainer(depth)
	for size := 0; !d.take("]"); size++ {
		if size > 0 && !d.take(",") {
			d.expected("comma or array end")
		}
		d.growArray(table, size+1)
		table.Append(d.decode(depth + 1))
	}
	return table
}

func (d *jsonDecoder) decodeObject(depth int) lua.LValue {
	table := d.newContainer(depth)
	for first := true; !d.take("}"); first = false {
		if !first && !d.take(",") {
			d.expected("comma or object end")
		}
		if !d.take(`"`) {
			d.expected("object key string")
		}
		name := d.decodeString()
		if !d.take(":") {
			d.expected("colon")
		}
		d.set(table, name, d.decode(depth+1))
	}
	return table
}

// decodeString starts after the opening quote.
func (d *jsonDecoder) decodeString() lua.LValue {
	out := d.newBuffer()
	for {
		size := strings.IndexAny(d.text[d.at:], `"\`)
		if size < 0 {
			d.badString("unexpected end of string", len(d.text))
		}
		out.add(d.text[d.at : d.at+size])
		if d.at += size; d.text[d.at] == '"' {
			d.at++
			return out.value()
		}
		out.add(d.decodeEscape())
	}
}

func (d *jsonDecoder) decodeEscape() string {
	start := d.at
	if !strings.HasPrefix(d.text[start:], `\u`) {
		i := -1
		if d.at += len(`\n`); d.at <= len(d.text) {
			i = strings.IndexByte(jsonEscapeLetters, d.text[start+1])
		}
		if i < 0 {
			d.badString("invalid escape code", start)
		}
		return jsonEscapedBytes[i : i+1]
	}
	r, ok := d.takeCodeUnit()
	if ok && utf16.IsSurrogate(r) {
		low, _ := d.takeCodeUnit()
		r = utf16.DecodeRune(r, low)
		ok = r != unicode.ReplacementChar
	}
	if !ok {
		d.badString("invalid unicode escape code", start)
	}
	return string(r)
}

func (d *jsonDecoder) takeCodeUnit() (unit rune, ok bool) {
	const digits = 4
	rest, ok := strings.CutPrefix(d.text[d.at:], `\u`)
	if !ok || len(rest) < digits {
		return 0, false
	}
	d.at += len(`\u`) + digits
	code, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), err == nil //nolint:gosec // it has 16 bits
}

func (d *jsonDecoder) badString(problem string, at int) {
	d.raise(fmt.Sprintf("Expected value but found %s at character %d", problem, at+1))
}
