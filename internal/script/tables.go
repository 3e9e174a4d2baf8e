package script

import (
	"iter"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

const readOnlyMessage = "Attempt to modify a readonly table"

// isFrozen reports whether table outlives the script. Its metatable is the mark.
func (s *sandbox) isFrozen(table *lua.LTable) bool {
	metatable, ok := table.Metatable.(*lua.LTable)
	return ok && (metatable == s.frozenMark || metatable == s.globalsMark)
}

func (t *thread) checkWritable(table *lua.LTable) {
	if t.isFrozen(table) {
		t.raise(readOnlyMessage)
	}
}

func (t *thread) newTable(slots int) *lua.LTable {
	t.allocate(tableBytes + slots*slotBytes)
	return t.state.CreateTable(slots, 0)
}

func (t *thread) newString(text string) lua.LValue {
	t.allocate(stringBytes + len(text))
	return lua.LString(text)
}

// record returns a table of one field.
func (t *thread) record(name string, value lua.LValue) *lua.LTable {
	table := t.newTable(0)
	t.set(table, lua.LString(name), value)
	return table
}

func (t *thread) set(table *lua.LTable, key, value lua.LValue) {
	t.makeRoom(table, key)
	table.RawSet(key, value)
}

// makeRoom charges for storing under key. It also starts the table's parts small,
// where gopher-lua would make room for 32 entries.
func (t *thread) makeRoom(table *lua.LTable, key lua.LValue) {
	if index, ok := arrayIndex(key); ok {
		t.growArray(table, index)
		return
	}
	if number, ok := key.(lua.LNumber); ok && math.IsNaN(float64(number)) {
		t.raise("table index is NaN")
	}
	if key == lua.LNil {
		t.raise("table index is nil")
	}
	t.chargeKey(key)
	t.spend(builtinSteps)
	parts := partsOf(table)
	if parts.keys == nil {
		t.allocate(hashBytes)
	}
	if parts.strdict == nil {
		parts.strdict = map[string]lua.LValue{}
	}
	if _, known := parts.k2i[key]; !known {
		t.allocate(fieldBytes)
		t.spend(4 * builtinSteps)
	}
}

// growArray pays for every slot up to size, since gopher-lua has no sparse arrays.
func (b *budget) growArray(table *lua.LTable, size int) {
	const minSlots = 4
	parts := partsOf(table)
	if room := cap(parts.array); size > room {
		grown := max(size, 2*room, minSlots)
		b.allocate((grown - room) * slotBytes)
		parts.array = slices.Grow(parts.array, grown-len(parts.array))
	}
	b.spend(max(0, size-len(parts.array)) / 2)
}

func (b *budget) chargeKey(key lua.LValue) {
	if text, ok := key.(lua.LString); ok {
		b.spend(len(text) / copiedBytesPerStep)
	}
}

func arrayIndex(key lua.LValue) (index int, ok bool) {
	number, ok := key.(lua.LNumber)
	if !ok || number < 1 || number >= lua.LNumber(lua.MaxArrayIndex) {
		return 0, false
	}
	return int(number), number == lua.LNumber(int(number))
}

// length drops the nils at the end of the array, which gopher-lua would scan every time.
func length(table *lua.LTable) int {
	parts := partsOf(table)
	for len(parts.array) > 0 && parts.array[len(parts.array)-1] == lua.LNil {
		parts.array = parts.array[:len(parts.array)-1]
	}
	return len(parts.array)
}

// next is Lua's, charged for the gaps that it skips. After the last entry its key is nil.
func (t *thread) next(table *lua.LTable, after lua.LValue) (key, value lua.LValue) {
	parts, position := partsOf(table), 0
	if index, ok := arrayIndex(after); ok || after == lua.LNil {
		for ; index < len(parts.array); index++ {
			t.spend(1)
			if value := parts.array[index]; value != lua.LNil {
				return lua.LNumber(index + 1), value
			}
		}
	} else {
		if position, ok = parts.k2i[after]; !ok {
			t.raise("invalid key to 'next'")
		}
		t.chargeKey(after)
		position++
	}
	for _, key := range parts.keys[position:] {
		t.spend(builtinSteps)
		t.chargeKey(key)
		if value := table.RawGetH(key); value != lua.LNil {
			return key, value
		}
	}
	return lua.LNil, lua.LNil
}

// entries iterates in the order of next.
func (t *thread) entries(table *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		key, value := t.next(table, lua.LNil)
		for key != lua.LNil && yield(key, value) {
			key, value = t.next(table, key)
		}
	}
}
