package script

import (
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua has no hook that tells what an instruction is about to cost, and one
// instruction can take seconds or gigabytes. So the types here mirror its private
// ones. TestMirrorsMatchGopherLua fails if another version lays them out differently.

// A frame mirrors the start of lua.callFrame.
type frame struct {
	idx             int
	fn              *lua.LFunction
	parent          *frame
	pc              int // of the next instruction
	_, localBase, _ int
	nArgs           int
}

// A stack mirrors the start of lua.registry.
type stack struct {
	array []lua.LValue
	top   int
}

// A tableParts mirrors lua.LTable.
type tableParts struct {
	_       lua.LValue
	array   []lua.LValue // holds every whole key from 1 up to lua.MaxArrayIndex, with LNil in the gaps
	dict    map[lua.LValue]lua.LValue
	strdict map[string]lua.LValue
	keys    []lua.LValue       // of both maps, in order of arrival, deleted ones included
	k2i     map[lua.LValue]int // positions in keys
}

func partsOf(t *lua.LTable) *tableParts {
	return (*tableParts)(unsafe.Pointer(t)) //nolint:gosec // the layout is tested
}

func internalsOf(state *lua.LState) (current **frame, values *stack) {
	fields := reflect.ValueOf(state).Elem()
	return (**frame)(fields.FieldByName("currentFrame").Addr().UnsafePointer()),
		(*stack)(fields.FieldByName("reg").UnsafePointer())
}

// An instruction is one word of gopher-lua's bytecode.
type instruction uint32

// constantBit marks an operand that indexes the constants, not the registers.
const constantBit = 1 << 8

func (i instruction) opcode() int { return int(i >> 26) }
func (i instruction) a() int      { return int(i>>18) & 0xff }
func (i instruction) b() int      { return int(i) & 0x1ff }
func (i instruction) c() int      { return int(i>>9) & 0x1ff }
func (i instruction) bx() int     { return int(i) & 0x3ffff }
