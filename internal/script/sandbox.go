package script

import (
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

// A sandbox is a Lua state that runs one script after another. Every table that
// outlives a script is frozen, and all else that a script can change is in scriptState.
type sandbox struct {
	scriptState
	threads     []*thread // by depth of pcall
	globals     *lua.LTable
	frozenMark  *lua.LTable // the metatable of the libraries
	globalsMark *lua.LTable // the metatable of globals
	carrierMark *lua.LTable // the metatable of a finished concatenation
	jsonNull    *lua.LUserData
}

// A scriptState lasts for one run.
type scriptState struct {
	budget
	call       Call
	protocol   resp.Protocol // in which the script sees replies
	depth      int           // of the running thread
	upvalues   int           // captured so far
	random     rand.PCG
	identities map[lua.LValue]int // what tostring shows in place of addresses
}

// A library is a set of builtins, by name.
type library map[string]func(invocation) int

func newSandbox() *sandbox {
	s := &sandbox{}
	state := s.newThread().state
	s.globals, s.frozenMark, s.globalsMark = state.Env, state.NewTable(), state.NewTable()
	s.jsonNull = state.NewUserData()

	s.install(s.globals, s.baseLibrary())
	s.globals.RawSetString("_G", s.globals)
	s.globals.RawSetString("_VERSION", lua.LString(lua.LuaVersion))
	s.install(s.globalsMark, library{"__index": undefinedGlobal})
	s.globals.Metatable = s.globalsMark

	s.carrierMark = state.NewTable()
	s.install(s.carrierMark, library{"__concat": unwrapCarrier})

	s.open("table", tableLibrary())
	s.open("bit", bitLibrary())
	addMathConstants(s.open("math", mathLibrary()))
	addRedisConstants(s.open("redis", redisLibrary()))
	s.open("cjson", library{"encode": encodeJSON, "decode": decodeJSON}).RawSetString("null", s.jsonNull)

	stringMetatable := state.NewTable()
	stringMetatable.RawSetString("__index", s.open("string", stringLibrary()))
	stringMetatable.Metatable = s.frozenMark
	state.SetMetatable(lua.LString(""), stringMetatable)
	return s
}

func (s *sandbox) open(name string, builtins library) *lua.LTable {
	table := s.threads[0].state.NewTable()
	s.install(table, builtins)
	table.Metatable = s.frozenMark
	s.globals.RawSetString(name, table)
	return table
}

func (s *sandbox) install(table *lua.LTable, builtins library) {
	for name, body := range builtins {
		table.RawSetString(name, s.newBuiltin(name, body))
	}
}

func (s *sandbox) newBuiltin(name string, body func(invocation) int) *lua.LFunction {
	return &lua.LFunction{IsG: true, Env: s.globals, GFunction: func(state *lua.LState) int {
		s.spend(builtinSteps + state.GetTop()/movedValuesPerStep)
		return body(invocation{s.threads[s.depth], name})
	}}
}

func undefinedGlobal(in invocation) int {
	in.raise("Script attempted to access nonexistent global variable '" + in.text(2) + "'")
	return 0
}

// run panics if the script is stopped, and the sandbox is then unfit for another.
func (s *sandbox) run(sha string, code *lua.FunctionProto, keys, argv []string, call Call, out *resp.Writer) {
	s.scriptState = scriptState{call: call, protocol: resp.RESP2, depth: -1}
	s.random.Seed(rand.Uint64(), 0) //nolint:gosec // math.random makes no secrets
	t := s.threads[0]
	s.globals.RawSetString("KEYS", t.list(keys))
	s.globals.RawSetString("ARGV", t.list(argv))
	if _, ok := s.protect(t.state.NewFunctionFromProto(code)); ok {
		t.writeReply(out, t.state.Get(1), 0)
	} else {
		t.writeFailure(out, t.state.Get(1), sha)
	}
}

func (t *thread) list(texts []string) *lua.LTable {
	table := t.newTable(len(texts))
	for _, text := range texts {
		table.Append(t.newString(text))
	}
	return table
}
