package script

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const wordBits = 32

//nolint:gosec // wrapping at 32 bits is the purpose
func bitLibrary() library {
	return library{
		"tobit":   func(in invocation) int { return in.returnsWord(in.word(1)) },
		"bnot":    func(in invocation) int { return in.returnsWord(^in.word(1)) },
		"bswap":   func(in invocation) int { return in.returnsWord(bits.ReverseBytes32(in.word(1))) },
		"band":    fold(func(x, y uint32) uint32 { return x & y }),
		"bor":     fold(func(x, y uint32) uint32 { return x | y }),
		"bxor":    fold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   wordToHex,
	}
}

func (in invocation) word(n int) uint32 {
	return uint32(truncate(math.RoundToEven(in.number(n)))) //nolint:gosec // as above
}

func (in invocation) returnsWord(word uint32) int {
	return in.returns(lua.LNumber(int32(word))) //nolint:gosec // as above
}

func fold(combine func(x, y uint32) uint32) func(invocation) int {
	return func(in invocation) int {
		word := in.word(1)
		for n := 2; n <= in.count(); n++ {
			word = combine(word, in.word(n))
		}
		return in.returnsWord(word)
	}
}

func shift(move func(x uint32, n int) uint32) func(invocation) int {
	return func(in invocation) int { return in.returnsWord(move(in.word(1), int(in.word(2)%wordBits))) }
}

func wordToHex(in invocation) int {
	const wordDigits = 8
	in.spend(formatSteps)
	text, digits := fmt.Sprintf("%08x", in.word(1)), in.integerOr(2, wordDigits)
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return in.returns(in.newString(text[wordDigits-min(digits, wordDigits):]))
}
