package script

import (
	"time"

	lua "github.com/yuin/gopher-lua"
)

// A meter is a thread in the role of a context, whose Done the interpreter calls
// before each instruction. That is where instructions are charged and writes are checked.
type meter struct{ *thread }

func (meter) Deadline() (deadline time.Time, ok bool) { return time.Time{}, false }
func (meter) Err() error                              { return nil }
func (meter) Value(any) any                           { return nil }

// Done never reports the end: a spent budget panics instead.
func (m meter) Done() <-chan struct{} {
	t, f := m.thread, *m.current
	t.spend(1)
	if t.correction.value != nil {
		t.values.array[t.correction.slot], t.correction = t.correction.value, correction{}
	}
	switch i := instruction(f.fn.Proto.Code[f.pc-1]); i.opcode() {
	case lua.OP_MOVEN:
		t.spend(i.c() / movedValuesPerStep)
	case lua.OP_LOADNIL:
		t.spend((i.b() - i.a()) / movedValuesPerStep)
	case lua.OP_GETGLOBAL:
		t.chargeKey(f.fn.Proto.Constants[i.bx()])
	case lua.OP_SETGLOBAL:
		t.raise(readOnlyMessage)
	case lua.OP_GETTABLE, lua.OP_GETTABLEKS, lua.OP_SELF:
		t.beforeGet(t.operand(f, i.b()), t.operand(f, i.c()))
	case lua.OP_SETTABLE, lua.OP_SETTABLEKS:
		t.beforeSet(t.operand(f, i.a()), t.operand(f, i.b()))
	case lua.OP_NEWTABLE:
		t.allocate(tableBytes + i.b()*slotBytes + i.c()*fieldBytes)
	case lua.OP_SETLIST:
		t.beforeSetList(f, i)
	case lua.OP_LEN:
		if table, ok := t.operand(f, i.b()).(*lua.LTable); ok {
			length(table)
		}
	case lua.OP_ADD, lua.OP_SUB, lua.OP_MUL, lua.OP_DIV, lua.OP_MOD, lua.OP_POW:
		t.beforeArithmetic(f, i, t.operand(f, i.b()), t.operand(f, i.c()))
	case lua.OP_UNM:
		t.beforeArithmetic(f, i, t.operand(f, i.b()), lua.LNumber(0))
	case lua.OP_FORPREP:
		t.beforeLoop(t.values.array[f.localBase+i.a():][:loopControls])
	case lua.OP_EQ, lua.OP_LT, lua.OP_LE:
		t.chargeComparison(t.operand(f, i.b()), t.operand(f, i.c()))
	case lua.OP_CONCAT:
		t.beforeConcat(f.localBase+i.b(), f.localBase+i.c()+1)
	case lua.OP_VARARG:
		t.spend(f.nArgs / movedValuesPerStep)
	case lua.OP_CLOSURE:
		captured := int(f.fn.Proto.FunctionPrototypes[i.bx()].NumUpvalues)
		t.upvalues += captured
		t.allocate(closureBytes + captured*upvalueBytes)
		t.spend(captured * t.upvalueSearchSteps())
	case lua.OP_CLOSE:
		t.spend(t.upvalueSearchSteps())
	case lua.OP_RETURN, lua.OP_TAILCALL: // they also pay for setting up the frame
		moved := max(t.values.top-f.localBase, int(f.fn.Proto.NumUsedRegisters))
		t.spend(1 + moved/movedValuesPerStep + t.upvalueSearchSteps())
	}
	return nil
}

func (t *thread) operand(f *frame, index int) lua.LValue {
	if index&constantBit != 0 {
		return f.fn.Proto.Constants[index&^constantBit]
	}
	return t.values.array[f.localBase+index]
}

// upvalueSearchSteps prices a walk of the interpreter's list of captured locals.
func (t *thread) upvalueSearchSteps() int {
	return min(t.upvalues, t.values.top) / movedValuesPerStep
}

func (t *thread) beforeGet(object, key lua.LValue) {
	for range lua.MaxTableGetLoop {
		t.chargeKey(key)
		table, ok := object.(*lua.LTable)
		if !ok || table.Metatable == lua.LNil || t.isFrozen(table) || table.RawGet(key) != lua.LNil {
			return
		}
		t.spend(builtinSteps)
		object = t.state.GetMetaField(table, "__index")
	}
}

// beforeSet follows __newindex to the table that the interpreter will change.
func (t *thread) beforeSet(object, key lua.LValue) {
	for range lua.MaxTableGetLoop {
		table, ok := object.(*lua.LTable)
		if !ok {
			return
		}
		t.checkWritable(table)
		object = t.state.GetMetaField(table, "__newindex")
		if object == lua.LNil || table.RawGet(key) != lua.LNil {
			t.makeRoom(table, key)
			return
		}
		t.chargeKey(key)
		t.spend(builtinSteps)
	}
}

func (t *thread) beforeSetList(f *frame, i instruction) {
	count := i.b()
	if count == 0 {
		count = t.values.top - (f.localBase + i.a() + 1)
	}
	if table, ok := t.operand(f, i.a()).(*lua.LTable); ok {
		t.growArray(table, (i.c()-1)*lua.FieldsPerFlush+count)
	}
}

func (b *budget) chargeComparison(left, right lua.LValue) {
	if x, ok := left.(lua.LString); ok {
		y, _ := right.(lua.LString)
		b.scan(min(len(x), len(y)))
	}
}
