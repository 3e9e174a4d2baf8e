package script

import (
	"slices"
	"sort"

	lua "github.com/yuin/gopher-lua"
)

func tableLibrary() library {
	return library{
		"concat": joinElements,
		"getn":   func(in invocation) int { return in.returns(lua.LNumber(length(in.table(1)))) },
		"insert": insertElement,
		"maxn":   highestIndex,
		"remove": removeElement,
		"sort":   sortElements,
	}
}

func joinElements(in invocation) int {
	table, separator := in.table(1), in.textOr(2, "")
	first, last := in.integerOr(3, 1), in.integerOr(4, length(table))
	joined := in.newBuffer()
	for i := first; i <= last; i++ {
		value := element(table, i)
		text, ok := in.toText(value)
		if !ok {
			in.raise("invalid value (" + value.Type().String() + ") at index " + in.describe(lua.LNumber(i)) + " in table for 'concat'")
		}
		if joined.add(text); i < last {
			joined.add(separator)
		}
	}
	return in.returns(joined.value())
}

func insertElement(in invocation) int {
	table := in.writableTable(1)
	end := length(table) + 1
	position := end
	switch in.count() {
	case 2:
	case 3:
		position = in.integer(2)
	default:
		in.raise("wrong number of arguments to 'insert'")
	}
	if position < 1 || position > end {
		in.set(table, lua.LNumber(position), in.arg(3))
		return 0
	}
	in.growArray(table, end)
	in.spend((end - position) / (2 * movedValuesPerStep))
	parts := partsOf(table)
	parts.array = slices.Insert(parts.array, position-1, in.arg(in.count()))
	return 0
}

func removeElement(in invocation) int {
	table := in.writableTable(1)
	last := length(table)
	position := in.integerOr(2, last)
	if position < 1 || position > last {
		return 0
	}
	in.spend((last - position) / (2 * movedValuesPerStep))
	return in.returns(table.Remove(position))
}

func highestIndex(in invocation) int {
	var highest lua.LNumber
	for key := range in.entries(in.table(1)) {
		if index, ok := key.(lua.LNumber); ok && index > highest {
			highest = index
		}
	}
	return in.returns(highest)
}

func sortElements(in invocation) int {
	table, less := in.writableTable(1), in.arg(2)
	if less != lua.LNil && less.Type() != lua.LTFunction {
		in.wrongType(2, "function")
	}
	size := length(table)
	elements := partsOf(table).array[:size]
	// A comparison may change the table, and table.remove leaves a Go nil behind.
	in.allocate(size * slotBytes)
	elements = slices.Clone(elements)
	sort.Slice(elements, func(i, j int) bool {
		if less != lua.LNil {
			return lua.LVAsBool(in.apply(less, elements[i], elements[j]))
		}
		in.spend(2)
		in.chargeComparison(elements[i], elements[j])
		return in.state.LessThan(elements[i], elements[j])
	})
	partsOf(table).array = elements
	return 0
}
