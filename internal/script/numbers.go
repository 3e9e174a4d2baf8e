package script

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The significant digits that Redis keeps of a number.
const (
	textDigits     = 14 // in tostring, ".." and cjson
	argumentDigits = 17 // in an argument of redis.call
)

const spaces = " \t\n\v\f\r"

// formatNumber is C's "%.{digits}g".
func (b *budget) formatNumber(f float64, digits int) string {
	const wholeLimit = 1e14
	if whole := int64(f); whole != 0 && float64(whole) == f && math.Abs(f) < wholeLimit {
		b.spend(builtinSteps)
		return strconv.FormatInt(whole, 10)
	}
	b.spend(formatSteps)
	if !isFinite(f) {
		return formatNonFinite(f)
	}
	return strconv.FormatFloat(f, 'g', digits, 64)
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func formatNonFinite(f float64) string {
	switch {
	case f > 0:
		return "inf"
	case f < 0:
		return "-inf"
	}
	return "nan"
}

// parseNumber is C's strtod, applied to the whole of text.
func (b *budget) parseNumber(text string) (f float64, ok bool) {
	const maxQuickBytes, smallestNormal = 24, 0x1p-1022
	b.spend(formatSteps + len(text))
	text = strings.Trim(text, spaces)
	if strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, false
	}
	if len(text) > maxQuickBytes || err != nil || (math.Abs(f) < smallestNormal && strings.ContainsAny(text, "eE")) {
		b.spend(slowFloatSteps)
	}
	return f, true
}

func (b *budget) toNumber(value lua.LValue) (f float64, ok bool) {
	switch value := value.(type) {
	case lua.LNumber:
		return float64(value), true
	case lua.LString:
		return b.parseNumber(string(value))
	}
	return 0, false
}

func (b *budget) toText(value lua.LValue) (text string, ok bool) {
	switch value := value.(type) {
	case lua.LString:
		return string(value), true
	case lua.LNumber:
		return b.formatNumber(float64(value), textDigits), true
	}
	return "", false
}

// truncate gives what Redis gets on x86-64, where Go's result depends on the processor.
func truncate(f float64) int64 {
	if math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
