package commands

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A redisError is one of Redis's own texts, which client libraries match on.
type redisError string

func (e redisError) Error() string { return string(e) }

const (
	errSyntax      redisError = "syntax error"
	errNotInteger  redisError = "value is not an integer or out of range"
	errNotFloat    redisError = "value is not a valid float"
	errNotPositive redisError = "value is out of range, must be positive"
	errNoSuchKey   redisError = "no such key"
)

// parseInteger takes only the plain form, as Redis does: no plus sign, space or leading zero.
func parseInteger(word string) (int64, error) {
	const longest = len("-9223372036854775808")
	if len(word) > longest {
		return 0, errNotInteger
	}
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil || (word != "0" && strings.TrimPrefix(word, "-")[0] < '1') {
		return 0, errNotInteger
	}
	return n, nil
}

func parseIntegers(first, second string) (a, b int64, err error) {
	if a, err = parseInteger(first); err == nil {
		b, err = parseInteger(second)
	}
	return a, b, err
}

func addIntegers(a, b int64) (int64, error) {
	if (b > 0 && a > math.MaxInt64-b) || (b < 0 && a < math.MinInt64-b) {
		return 0, redisError("increment or decrement would overflow")
	}
	return a + b, nil
}

func parseScore(word string) (float64, error) {
	score, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(score) || strings.Contains(word, "_") {
		return 0, errNotFloat
	}
	return score, nil
}

// Redis adds fractions in x86's long double, which is why 0.1 and 0.2 make 0.3 there.
const (
	longDoubleBits        = 64
	longDoubleMaxExponent = 16384
	longDoubleMaxBytes    = 5 << 10
)

func parseLongDouble(word string) (*big.Float, error) {
	if len(word) >= longDoubleMaxBytes || strings.ContainsAny(word, "pP") {
		return nil, errNotFloat
	}
	f, _, err := big.ParseFloat(strings.ToLower(word), 10, longDoubleBits, big.ToNearestEven)
	if err != nil || !fitsLongDouble(f) {
		return nil, errNotFloat
	}
	return f, nil
}

func fitsLongDouble(f *big.Float) bool {
	exponent := f.MantExp(nil)
	return -longDoubleMaxExponent-longDoubleBits < exponent && exponent <= longDoubleMaxExponent
}

// addLongDoubles returns the sum as Redis stores it.
func addLongDoubles(a, b *big.Float) (string, error) {
	if a.IsInf() || b.IsInf() || !fitsLongDouble(a.Add(a, b)) {
		return "", redisError("increment would produce NaN or Infinity")
	}
	text := strings.TrimSuffix(strings.TrimRight(a.Text('f', 17), "0"), ".")
	if text == "-0" {
		return "0", nil
	}
	return text, nil
}

// parseSignedCount reads a number whose sign is a choice, so that it must be safe to negate.
func parseSignedCount(word string) (int64, error) {
	n, err := parseInteger(word)
	if n == math.MinInt64 {
		return 0, redisError("value is out of range, value must between -9223372036854775807 and 9223372036854775807")
	}
	return n, err
}
