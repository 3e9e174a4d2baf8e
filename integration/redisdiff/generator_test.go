package redisdiff

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// spacingSeconds is the least gap between two expiries, so that no reply depends on how
// long the test takes. Times that are within half of it count as the same.
const spacingSeconds = 2000

// A step is one command, and how to compare its replies.
type step struct {
	words []string
	how   comparison
}

type generator struct {
	*rand.Rand
	templates []template
	start     int64 // Unix time
	expiries  int64
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), templates: templates(), start: time.Now().Unix()}
}

func (g *generator) oneOf(words ...string) string { return words[g.IntN(len(words))] }

// sequence returns about n steps. It leaves no transaction open.
func (g *generator) sequence(n int) (steps []step) {
	for len(steps) < n {
		switch roll := g.IntN(1000); {
		case roll < 30:
			steps = append(steps, g.transaction()...)
		case roll < 100:
			steps = append(steps, g.script())
		case roll < 105:
			steps = append(steps, g.plain("SELECT 0|0|15|16|x"))
		case roll < 107:
			steps = append(steps, g.plain("FLUSHDB|FLUSHALL |ASYNC|sync|x"))
		default:
			steps = append(steps, g.command())
		}
	}
	return steps
}

func (g *generator) plain(text string) step { return step{g.expand(text), exactly} }

func (g *generator) command() step {
	t := g.templates[g.IntN(len(g.templates))]
	words := g.expand(t.text)
	if !t.intact && g.IntN(6) == 0 {
		words = g.spoil(words)
	}
	if g.IntN(10) == 0 {
		words[0] = strings.ToLower(words[0])
	}
	return step{words, t.how}
}

// spoil cuts, drops, adds or replaces an argument. None of its words is a short TTL.
func (g *generator) spoil(words []string) []string {
	bad := g.oneOf("", "x", "0", "-1", "1.5", "+1", "01", " 1", "nan", "1e400x", "9223372036854775808", "-9223372036854775807", "9223372036854775000")
	switch at := 2 + g.IntN(len(words)); {
	case at > len(words):
		return words[:1+g.IntN(len(words))]
	case at == len(words):
		return append(words, bad)
	case g.IntN(4) == 0:
		return slices.Delete(words, at, at+1)
	default:
		return slices.Replace(words, at, at+1, bad)
	}
}

func (g *generator) script() step {
	inner := g.command()
	body := g.oneOf("return redis.call(unpack(ARGV))", "return redis.pcall(unpack(ARGV))", "redis.setresp(3) return redis.call(unpack(ARGV))")
	if inner.how == inAnyOrder || strings.EqualFold(inner.words[0], "HGETALL") {
		body = "return redis.call(unpack(ARGV))" // a Lua table with names has no order
	}
	return step{append([]string{"EVAL", body, "0"}, inner.words...), inner.how}
}

func (g *generator) transaction() (steps []step) {
	if g.IntN(3) > 0 {
		steps = append(steps, g.plain("WATCH $any $any $any"))
		for range g.IntN(5) {
			steps = append(steps, g.command())
		}
		if g.IntN(10) == 0 {
			steps = append(steps, g.plain("UNWATCH"))
		}
	}
	steps = append(steps, g.plain("MULTI"))
	for range g.IntN(5) {
		switch g.IntN(12) {
		case 0:
			steps = append(steps, g.plain("MULTI|UNWATCH|WATCH,$any|SELECT,15|SELECT,0|NOSUCH,x"))
		case 1:
			steps = append(steps, g.script())
		default:
			steps = append(steps, g.command())
		}
	}
	return append(steps, g.plain("EXEC|EXEC|EXEC|EXEC|DISCARD"))
}

func (g *generator) expand(text string) (words []string) {
	for field := range strings.FieldsSeq(text) {
		for word := range strings.SplitSeq(g.oneOf(strings.Split(field, "|")...), ",") {
			if name, ok := strings.CutPrefix(word, "$"); ok {
				words = append(words, g.fill(name))
			} else if word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

func (g *generator) fill(name string) string {
	switch name {
	case "any", "string", "hash", "set", "sorted", "list":
		if name == "any" || g.IntN(25) == 0 {
			name = g.oneOf("string", "hash", "set", "sorted", "list")
		}
		return name + g.oneOf(":a", ":\xff")
	case "seconds", "millis", "unix", "unixMillis":
		return strconv.FormatInt(g.expiry(name), 10)
	case "index":
		return strconv.Itoa(g.IntN(13) - 6)
	case "offset": // near where Park cuts long strings
		return strconv.Itoa(2048*(1+g.IntN(3)) + g.IntN(7) - 3)
	case "long":
		return strings.Repeat("abcdefg", 1000)[:1024*(1+g.IntN(5))+g.IntN(3)-1]
	case "bound":
		return g.oneOf("", "", "(") + g.fill("score")
	case "nameBound":
		return g.oneOf("-", "+", "["+g.fill("member"), "("+g.fill("member"))
	}
	return g.oneOf(map[string][]string{
		"value":   {"", "a", "hello\r\n\x00", "0", "7", "-12", "2.5", "9223372036854775806"},
		"member":  {"", "a", "ab", "b", "c", "1", "20", "\xff"},
		"integer": {"1", "-3", "100", "9223372036854775807", "-9223372036854775808"},
		"float":   {"0.5", "-2.25", "3", "1e3", ".125", "inf"},
		"score":   {"0", "1", "1", "2", "-1", "1.5", "0.1", "1700000000123", "1e20", "-inf", "+inf"},
		"pattern": {"*", "s*", "*a", "?", "[a-h]*", "[^s]*:?"},
		"timeout": {"0.002", "0.002", "0.002", "-1", "x"},
	}[name]...)
}

// expiry returns a time that it has not returned before, and in no order.
func (g *generator) expiry(unit string) int64 {
	const prime = 100_003
	g.expiries++
	n := (1 + g.expiries*7919%prime) * spacingSeconds
	if strings.HasPrefix(unit, "unix") {
		n += g.start
	}
	if strings.HasSuffix(unit, "illis") {
		n *= 1000
	}
	return n
}
