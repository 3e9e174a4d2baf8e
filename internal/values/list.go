package values

import (
	"iter"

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

// IndexFrom returns the index of the element that is depth away from one end of a list.
func (k *Key) IndexFrom(end End, depth int64) int64 {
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
	k.SetElement(k.IndexFrom(end, 0), element)
}

// Pop takes up to count elements from one end of a list, outermost first.
func (k *Key) Pop(end End, count int64) []string {
	popped := make([]string, min(count, k.Len))
	for i := range popped {
		index := k.IndexFrom(end, 0)
		popped[i] = k.Element(index)
		k.tx.Delete(k.elementKey(index))
		if k.Len--; end == Left {
			k.head++
		}
	}
	return popped
}

// Walk yields a list's elements from one end, each with its depth.
func (k *Key) Walk(end End) iter.Seq2[int64, string] {
	return func(yield func(int64, string) bool) {
		for depth := range k.Len {
			if !yield(depth, k.Element(k.IndexFrom(end, depth))) {
				return
			}
		}
	}
}

// Splice replaces the outermost count elements at one end with what edit makes of them.
// It costs what a walk to that depth does, however long the list.
func (k *Key) Splice(end End, count int64, edit func(outermostFirst []string) []string) {
	edited := edit(k.Pop(end, count))
	for i := len(edited) - 1; i >= 0; i-- {
		k.Push(end, edited[i])
	}
}
