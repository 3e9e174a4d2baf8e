package values

import (
	"slices"

	"github.com/park/park/internal/wire"
)

// An End is one end of a list.
type End bool

// The ends.
const (
	Left  End = false
	Right End = true
)

// A list's elements have consecutive positions, which start in the middle to grow both ways.
const middlePosition = 1 << 62

func (k *Key) position(index int64) string { return wire.Ordered(middlePosition + k.head + index) }

func (k *Key) elementKey(index int64) string { return k.prefix(byPosition) + k.position(index) }

// indexFrom returns the index of the element that is depth away from one end of a list.
func (k *Key) indexFrom(end End, depth int64) int64 {
	if end == Right {
		return k.Len - 1 - depth
	}
	return depth
}

// Element returns a list's element.
func (k *Key) Element(index int64) string {
	element, _ := k.tx.Get(k.elementKey(index))
	return element
}

// SetElement replaces a list's element.
func (k *Key) SetElement(index int64, element string) {
	k.tx.Put(k.elementKey(index), k.tx.Record().Rest(element))
}

// Push adds an element at one end of a list.
func (k *Key) Push(end End, element string) {
	if k.Len++; end == Left {
		k.head--
	}
	k.SetElement(k.indexFrom(end, 0), element)
}

// Pop takes up to count elements from one end of a list, outermost first.
func (k *Key) Pop(end End, count int64) []string {
	popped := make([]string, min(count, k.Len))
	for i := range popped {
		index := k.indexFrom(end, 0)
		popped[i] = k.Element(index)
		k.tx.Delete(k.elementKey(index))
		if k.Len--; end == Left {
			k.head++
		}
	}
	return popped
}

// Find counts the copies of an element, up to limit, from one end of a list. It also
// returns the positions from the first of them to the last.
func (k *Key) Find(from End, element string, limit int64) (found int64, span Range) {
	for depth := int64(0); depth < k.Len && found < limit; depth++ {
		if k.Element(k.indexFrom(from, depth)) != element {
			continue
		}
		if found++; found == 1 {
			span.From = depth
		}
		span.To = depth + 1
	}
	if from == Right {
		span = span.Mirror(k.Len)
	}
	return found, span
}

// Splice replaces a list's elements at these positions, if there are any, with what edit
// makes of them. It moves only those between them and the nearer end.
func (k *Key) Splice(span Range, edit func([]string) []string) {
	if span.Len() == 0 {
		return
	}
	end, depth := Left, span.From
	if behind := k.Len - span.To; behind < depth {
		end, depth = Right, behind
	}
	outer, elements := k.Pop(end, depth), k.Pop(end, span.Len())
	if end == Right {
		slices.Reverse(elements)
	}
	if elements = edit(elements); end == Right {
		slices.Reverse(elements)
	}
	for _, element := range slices.Backward(append(outer, elements...)) {
		k.Push(end, element)
	}
}
