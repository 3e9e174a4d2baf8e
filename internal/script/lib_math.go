package script

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func mathLibrary() library {
	builtins := library{
		"atan2":      binary(math.Atan2),
		"fmod":       remainder,
		"frexp":      splitExponent,
		"ldexp":      func(in invocation) int { return in.returnsNumber(math.Ldexp(in.number(1), in.integer(2))) },
		"max":        extreme(func(f, best float64) bool { return f > best }),
		"min":        extreme(func(f, best float64) bool { return f < best }),
		"mod":        remainder,
		"modf":       splitFraction,
		"pow":        binary(math.Pow),
		"random":     randomNumber,
		"randomseed": seedRandom,
	}
	for name, function := range map[string]func(float64) float64{
		"abs": math.Abs, "acos": math.Acos, "asin": math.Asin, "atan": math.Atan, "ceil": math.Ceil,
		"cos": math.Cos, "cosh": math.Cosh, "exp": math.Exp, "floor": math.Floor, "log": math.Log,
		"log10": math.Log10, "sin": math.Sin, "sinh": math.Sinh, "sqrt": math.Sqrt, "tan": math.Tan, "tanh": math.Tanh,
		"deg": func(f float64) float64 { return f / (math.Pi / 180) },
		"rad": func(f float64) float64 { return f * (math.Pi / 180) },
	} {
		builtins[name] = func(in invocation) int { return in.returnsNumber(function(in.number(1))) }
	}
	return builtins
}

func addMathConstants(table *lua.LTable) {
	table.RawSetString("pi", lua.LNumber(math.Pi))
	table.RawSetString("huge", lua.LNumber(math.Inf(1)))
}

func binary(function func(x, y float64) float64) func(invocation) int {
	return func(in invocation) int {
		in.spend(builtinSteps)
		return in.returnsNumber(function(in.number(1), in.number(2)))
	}
}

func extreme(beats func(f, best float64) bool) func(invocation) int {
	return func(in invocation) int {
		best := in.number(1)
		for n := 2; n <= in.count(); n++ {
			if f := in.number(n); beats(f, best) {
				best = f
			}
		}
		return in.returnsNumber(best)
	}
}

func remainder(in invocation) int {
	x, y := in.number(1), in.number(2)
	in.chargeRemainder(x, y)
	return in.returnsNumber(math.Mod(x, y))
}

func splitExponent(in invocation) int {
	fraction, exponent := math.Frexp(in.number(1))
	return in.returns(lua.LNumber(fraction), lua.LNumber(exponent))
}

func splitFraction(in invocation) int {
	whole, fraction := math.Modf(in.number(1))
	return in.returns(lua.LNumber(whole), lua.LNumber(fraction))
}

func randomNumber(in invocation) int {
	source := rand.New(&in.random) //nolint:gosec // math.random makes no secrets
	low := 1
	switch in.count() {
	case 0:
		return in.returnsNumber(source.Float64())
	case 1:
	case 2:
		low = in.integer(1)
	default:
		in.raise("wrong number of arguments")
	}
	high := in.integer(in.count())
	if high < low {
		in.badArgument(in.count(), "interval is empty")
	}
	return in.returns(lua.LNumber(low + source.IntN(high-low+1)))
}

func seedRandom(in invocation) int {
	in.random.Seed(math.Float64bits(in.number(1)), 0)
	return 0
}
