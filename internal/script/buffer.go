package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A buffer builds a string, and charges for each piece before it adds it.
type buffer struct {
	budget *budget
	text   strings.Builder
}

func (b *budget) newBuffer() *buffer { return &buffer{budget: b} }

func (b *buffer) add(text string) {
	b.budget.spend(1 + len(text)/copiedBytesPerStep)
	if b.text.Len()+len(text) > b.text.Cap() {
		b.budget.allocate(2*b.text.Cap() + len(text)) // what Grow takes
		b.text.Grow(len(text))
	}
	b.text.WriteString(text)
}

func (b *buffer) value() lua.LValue {
	b.budget.allocate(stringBytes)
	return lua.LString(b.text.String())
}

// addQuoted adds text in double quotes. For a byte that stands for itself, escape returns "".
func (b *buffer) addQuoted(text string, escape func(byte) string) {
	b.budget.scan(2 * len(text))
	b.add(`"`)
	start := 0
	for i := range len(text) {
		if escaped := escape(text[i]); escaped != "" {
			b.add(text[start:i])
			b.add(escaped)
			start = i + 1
		}
	}
	b.add(text[start:])
	b.add(`"`)
}
