package script

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	outOfSteps = "it ran for more than 3000000 steps"
	outOfBytes = "it allocated more than 64 MiB"
	bigStrings = `local s, u = ("1"):rep(1e6), ("1"):rep(1e6) `
)

type runaway struct{ name, body, reason string }

func runaways() []runaway {
	return []runaway{
		{"loop", `while true do end`, outOfSteps},
		{"arithmetic", `local x = 0 while true do x = x * 1.5 + 1 end`, outOfSteps},
		{"tail calls", `local function f() return f() end f()`, outOfSteps},
		{"pcall", `while true do pcall(function() while true do end end) end`, outOfSteps},
		{"handler", `while true do xpcall(error, function() while true do end end) end`, outOfSteps},
		{"errors", `local function f() return (nil).x end while true do pcall(f) end`, outOfSteps},
		{"commands", `while true do redis.pcall("get", "k") end`, outOfSteps},
		{"globals", `while true do local _ = math.floor(1.5) end`, outOfSteps},
		{"backtracking", `return ("a"):rep(50):find(("a*"):rep(30) .. "b")`, outOfSteps},
		{"plain find", bigStrings + `u = u:sub(1, 2000) .. "2" while true do s:find(u, 1, true) end`, outOfSteps},
		{"comparison", bigStrings + `while s <= u do end`, outOfSteps},
		{"long key", bigStrings + `local t = {[s] = 1} while t[u] do end`, outOfSteps},
		{"coercion", `while true do local _ = "5e-324" + 1 end`, outOfSteps},
		{"remainder", `local x = 1e308 while true do local _ = x % 3 end`, outOfSteps},
		{"float format", `while true do ("%.99f"):format(1e308) end`, outOfSteps},
		{"number text", `local x = 0.1 while true do local _ = x .. "" end`, outOfSteps},
		{"sha1hex", bigStrings + `while true do redis.sha1hex(s) end`, outOfSteps},
		{"sort", `local t = {} for i = 1, 1e5 do t[i] = i * 7919 % 10007 end while true do table.sort(t) end`, outOfSteps},
		{"insert", `local t = {} while true do table.insert(t, 1, 1) end`, outOfSteps},
		{"gaps", `local t = {[5e5] = 1} while true do next(t) end`, outOfSteps},
		{"length", `local t = {[5e5] = 1} t[5e5] = nil while #t == 0 do end`, outOfSteps},
		{"deleted keys", `local t = {} for i = 1, 2e4 do t[-i] = 1 t[-i] = nil end while true do next(t) end`, outOfSteps},
		{"index chain", `local t = {} for i = 1, 90 do t = setmetatable({}, {__index = t}) end while not t.x do end`, outOfSteps},
		{"varargs", `local function f(...) return f(...) end f(unpack({}, 1, 7000))`, outOfSteps},
		{"fields", `local t = {} for i = 1, 1e9 do t[-i] = i end`, outOfSteps},
		{"wide reply", `local t = {} for i = 1, 60 do t = {t, t} end return t`, outOfSteps},
		{"wide JSON", `local t = {} for i = 1, 60 do t = {t, t} end return cjson.encode(t)`, outOfSteps},
		{"JSON tables", `return cjson.decode("[" .. ("{},"):rep(2e6) .. "1]")`, outOfSteps},
		{"tables", `local t while true do t = {t} end`, outOfSteps},
		{"closures", `local f while true do local g = f f = function() return g end end`, outOfSteps},
		{"unpack", `local t = {} while true do t = {t, unpack(t, 1, 7000)} end`, outOfSteps},
		{"doubling", `local s = "x" while true do s = s .. s end`, outOfBytes},
		{"metamethod", bigStrings + `local o = setmetatable({}, {__concat = function() return s end}) while true do u = "x" .. o .. "" end`, outOfBytes},
		{"rep", `pcall(string.rep, "x", 1e12)`, outOfBytes},
		{"gsub", bigStrings + `return s:gsub(".", u)`, outOfBytes},
		{"format", bigStrings + `s = s:rep(20) return ("%s%s%s"):format(s, s, s)`, outOfBytes},
		{"concat", bigStrings + `return table.concat({s:byte(1, 1000)}, s)`, outOfBytes},
		{"sparse array", `local t = {} t[2000000] = 1`, outOfBytes},
		{"sparse constructor", `return {[6e7] = 1}`, outOfBytes},
		{"sparse rawset", `rawset({}, 6e7, 1)`, outOfBytes},
		{"sparse insert", `table.insert({}, 6e7, 1)`, outOfBytes},
		{"long reply", bigStrings + `local t = {} for i = 1, 100 do t[i] = s end return t`, outOfBytes},
		{"recursion", `local function f() return 1 + f() end pcall(f)`, "it nested calls more than 400 deep"},
		{"recursion in gsub", `local function f() ("x"):gsub(".", f) end f()`, "it nested calls more than 400 deep"},
		{"recursion in pcall", `local function f() pcall(f) end f()`, "it nested pcall more than 32 deep"},
		{"full stack", `local function f(...) f(...) end f(unpack({}, 1, 7000))`, "it put more than 32768 values on the stack"},
		{"large frames", `local function f() local a` + strings.Repeat(",a", 150) + ` f() end f()`, "it put more than 32768 values on the stack"},
		{"cyclic reply", `local t = {} t[1] = t return t`, "its reply is nested more than 1000 deep"},
	}
}

func TestRunawayScriptsAreStopped(t *testing.T) {
	engine := NewEngine()
	for _, script := range runaways() {
		t.Run(script.name, func(t *testing.T) {
			reply, err := run(engine, script.body, heldLock)
			require.EqualError(t, err, "ERR script stopped and changed nothing: "+script.reason)
			assert.Empty(t, reply)
			assert.Equal(t, ":1\r\n", mustRun(t, engine, releaseScript))
		})
	}
}

func TestDeepPatternIsAnOrdinaryError(t *testing.T) {
	assert.Contains(t, mustRun(t, NewEngine(), `return ("a"):rep(1e5):match(("a?"):rep(1e5))`), "pattern too complex")
}

func TestSizableWorkFitsTheBudget(t *testing.T) {
	assert.Equal(t, ":10000\r\n", mustRun(t, NewEngine(), `
		local jobs = {}
		for i = 1, 10000 do jobs[i] = "job:" .. redis.call("incr", "id") .. i end
		table.sort(jobs)
		return #cjson.decode(cjson.encode(jobs))`))
}

// BenchmarkRunaway shows how long each kind of runaway script lasts, which is how steps are priced.
func BenchmarkRunaway(b *testing.B) {
	for _, script := range runaways() {
		b.Run(script.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := run(NewEngine(), script.body, heldLock)
				require.Error(b, err)
			}
		})
	}
}
