package script

import (
	"fmt"
	"math"
	"strings"
)

// A directive is one conversion of string.format, such as "%-5.2f".
type directive struct {
	flags     string
	width     int
	precision int // -1 if absent
	verb      byte
}

func formatString(in invocation) int {
	out := in.newBuffer()
	for format, n := in.text(1), 1; ; {
		literal, rest, found := strings.Cut(format, "%")
		if out.add(literal); !found {
			return in.returns(out.value())
		}
		if format, found = strings.CutPrefix(rest, "%"); found {
			out.add("%")
			continue
		}
		if n++; n > in.count() {
			in.badArgument(n, "no value")
		}
		var d directive
		d, format = cutDirective(in, rest)
		in.spend(formatSteps)
		d.write(out, in, n)
	}
}

func cutDirective(in invocation, format string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(format, flags)
	if d.flags = format[:len(format)-len(rest)]; len(d.flags) > len(flags) {
		in.scan(len(d.flags))
		in.raise("invalid format (repeated flags)")
	}
	d.width, rest = cutTwoDigits(rest)
	if d.precision = -1; strings.HasPrefix(rest, ".") {
		d.precision, rest = cutTwoDigits(rest[1:])
	}
	if rest == "" {
		in.raise("invalid option '%' to 'format'")
	}
	if d.verb = rest[0]; isDigit(d.verb) {
		in.raise("invalid format (width or precision too long)")
	}
	return d, rest[1:]
}

func cutTwoDigits(text string) (n int, rest string) {
	for i := 0; i < 2 && text != "" && isDigit(text[0]); i++ {
		n, text = 10*n+int(text[0]-'0'), text[1:]
	}
	return n, text
}

//nolint:gosec // C's conversions wrap
func (d directive) write(out *buffer, in invocation, n int) {
	switch d.verb {
	case 'd', 'i':
		out.add(fmt.Sprintf(d.goFormat('d'), truncate(in.number(n))))
	case 'u':
		out.add(fmt.Sprintf(d.goFormat('d'), uint64(truncate(in.number(n)))))
	case 'o', 'x', 'X':
		out.add(fmt.Sprintf(d.goFormat(d.verb), uint64(truncate(in.number(n)))))
	case 'e', 'E', 'f', 'g', 'G':
		d.writeFloat(out, in.number(n))
	case 'c':
		d.pad(out, string([]byte{byte(in.integer(n))}))
	case 's':
		text := in.text(n)
		if d.precision >= 0 {
			text = text[:min(len(text), d.precision)]
		}
		d.pad(out, text)
	case 'q':
		out.addQuoted(in.text(n), luaEscape)
	default:
		in.raise("invalid option '%" + string([]byte{d.verb}) + "' to 'format'")
	}
}

func (d directive) writeFloat(out *buffer, f float64) {
	const defaultPrecision, quickDigits = 6, 18
	if !isFinite(f) {
		d.pad(out, formatNonFinite(f))
		return
	}
	if d.precision < 0 {
		d.precision = defaultPrecision
	}
	if _, exponent := math.Frexp(f); d.verb == 'f' || d.precision >= quickDigits {
		out.budget.spend(formatSteps + 2*max(exponent, -exponent))
	}
	out.add(fmt.Sprintf(d.goFormat(d.verb), f))
}

func (d directive) goFormat(verb byte) string {
	format := append([]byte{'%'}, d.flags...)
	if d.width > 0 {
		format = fmt.Append(format, d.width)
	}
	if d.precision >= 0 {
		format = fmt.Append(append(format, '.'), d.precision)
	}
	return string(append(format, verb))
}

// pad counts bytes, where fmt would count runes.
func (d directive) pad(out *buffer, text string) {
	before, after := strings.Repeat(" ", max(0, d.width-len(text))), ""
	if strings.Contains(d.flags, "-") {
		before, after = after, before
	}
	out.add(before)
	out.add(text)
	out.add(after)
}

func luaEscape(c byte) string {
	switch c {
	case '"', '\\', '\n':
		return string([]byte{'\\', c})
	case '\r':
		return `\r`
	case 0:
		return `\000`
	}
	return ""
}
