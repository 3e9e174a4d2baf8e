package script

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// loopControls counts the start, limit and step of a numeric loop.
const loopControls = 3

// A correction replaces the result of an instruction before the next one starts.
type correction struct {
	slot  int
	value lua.LValue // nil if there is nothing to correct
}

// beforeArithmetic works out any result that comes from a string, since the
// interpreter reads "010" as octal. The operands may be locals, and must stay strings.
func (t *thread) beforeArithmetic(f *frame, i instruction, left, right lua.LValue) {
	x, leftIsNumeric := t.toNumber(left)
	y, rightIsNumeric := t.toNumber(right)
	switch i.opcode() {
	case lua.OP_MOD:
		t.chargeRemainder(x, y)
	case lua.OP_POW:
		t.spend(2 * builtinSteps)
	}
	_, leftIsText := left.(lua.LString)
	_, rightIsText := right.(lua.LString)
	if leftIsNumeric && rightIsNumeric && (leftIsText || rightIsText) {
		t.correction = correction{f.localBase + i.a(), lua.LNumber(calculate(i.opcode(), x, y))}
	}
}

func calculate(opcode int, x, y float64) float64 {
	switch opcode {
	case lua.OP_ADD:
		return x + y
	case lua.OP_SUB:
		return x - y
	case lua.OP_MUL:
		return x * y
	case lua.OP_DIV:
		return x / y
	case lua.OP_MOD:
		return x - math.Floor(x/y)*y
	case lua.OP_POW:
		return math.Pow(x, y)
	default:
		return -x
	}
}

// chargeRemainder prices math.Mod, which loops once for each bit of the quotient.
func (b *budget) chargeRemainder(x, y float64) {
	_, high := math.Frexp(x)
	_, low := math.Frexp(y)
	b.spend(1 + max(0, high-low)/2)
}

// beforeLoop lets "for i = 1, ARGV[1]" work: unlike Lua, the interpreter takes only numbers.
func (b *budget) beforeLoop(controls []lua.LValue) {
	for i, control := range controls {
		if text, ok := control.(lua.LString); ok {
			if f, ok := b.parseNumber(string(text)); ok {
				controls[i] = lua.LNumber(f)
			}
		}
	}
}
