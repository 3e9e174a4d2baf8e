package script

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

const releaseScript = `if redis.call("get", KEYS[1]) == ARGV[1] then return redis.call("del", KEYS[1]) else return 0 end`

func shaOf(body string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(body))) }

// heldLock answers as a server would on which every key holds "token".
func heldLock(args []string, _ resp.Protocol) (string, error) {
	if args[0] == "get" {
		return "$5\r\ntoken\r\n", nil
	}
	return ":1\r\n", nil
}

func run(engine *Engine, body string, call Call) (reply string, err error) {
	var out resp.Writer
	err = engine.Run(shaOf(body), body, []string{"lock"}, []string{"token"}, call, &out)
	return string(out.Buf), err
}

func mustRun(t *testing.T, engine *Engine, body string) string {
	t.Helper()
	reply, err := run(engine, body, heldLock)
	require.NoError(t, err, body)
	return reply
}

func TestReleaseScriptCallsItsCommands(t *testing.T) {
	var calls [][]string
	reply, err := run(NewEngine(), releaseScript, func(args []string, protocol resp.Protocol) (string, error) {
		calls = append(calls, args)
		return heldLock(args, protocol)
	})
	require.NoError(t, err)
	assert.Equal(t, ":1\r\n", reply)
	assert.Equal(t, [][]string{{"get", "lock"}, {"del", "lock"}}, calls)
}

func TestFailureOfCallCannotBeCaught(t *testing.T) {
	engine, failure := NewEngine(), errors.New("no room")
	for _, body := range []string{
		`redis.pcall("get") return 1`,
		`pcall(pcall, redis.call, "get") return 1`,
		`xpcall(error, function() redis.call("get") end) return 1`,
	} {
		reply, err := run(engine, body, func([]string, resp.Protocol) (string, error) { return "", failure })
		require.ErrorIs(t, err, failure, body)
		assert.Empty(t, reply)

		reply, err = run(engine, body, func([]string, resp.Protocol) (string, error) { panic("a bug") })
		require.EqualError(t, err, "ERR script stopped and changed nothing: internal error: a bug", body)
		assert.Empty(t, reply)
	}
}

func TestScriptLeavesNothingBehind(t *testing.T) {
	engine := NewEngine()
	for _, body := range []string{
		`x = 1`, `_G.x = 1`, `KEYS = 1`, `rawset(_G, "x", 1)`, `string.x = 1`, `redis.call = nil`, `cjson.null = 1`,
		`table.insert(math, 1)`, `table.sort(math)`, `table.remove(math)`, `setmetatable(bit, {})`,
		`getmetatable("").x = 1`, `setmetatable({}, {__newindex = _G}).x = 1`, `local a; a, table.x = 1, 2`,
	} {
		assert.Contains(t, mustRun(t, engine, body), readOnlyMessage, body)
	}
	mustRun(t, engine, `KEYS[1] = "changed" redis.setresp(3) tostring({})`)
	assert.Equal(t, "*4\r\n$4\r\nlock\r\n$-1\r\n$8\r\ntable: 1\r\n:1\r\n",
		mustRun(t, engine, `return {KEYS[1], false, tostring({}), getmetatable(_G) == nil}`))
}

func TestNothingReachesOutside(t *testing.T) {
	engine := NewEngine()
	for name := range strings.FieldsSeq("os io debug package require dofile loadfile load loadstring print getfenv setfenv coroutine newproxy") {
		assert.Contains(t, mustRun(t, engine, "return "+name), "nonexistent global variable '"+name+"'")
	}
	assert.Equal(t, "$45\r\nuser_script:1: attempt to index a nil value!!\r\n",
		mustRun(t, engine, `local _, e = pcall(function() local t; return t[{}] end) return e .. "!!"`))
}

func TestCompileRefuses(t *testing.T) {
	var constants strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&constants, "%d,", i)
	}
	for want, body := range map[string]string{
		"user_script:2: syntax error near '<eof>'": "return 1 +\n",
		"user_script:1: Invalid token":             "\x1bLua",
		"no loop to break":                         "break",
		"too many syntax levels":                   "return " + strings.Repeat("{", 100_000) + strings.Repeat("}", 100_000),
		"chunk has too many":                       "return x" + strings.Repeat("+x", 100_000),
		"script is too complex":                    "return {" + constants.String() + "}",
		"table constructor is too long":            "return {" + strings.Repeat("1,", 30_000) + "}",
		"follow a multiple of 50":                  "return {" + strings.Repeat("1,", 50) + "unpack(ARGV)}",
		"larger than 262144 bytes":                 strings.Repeat(" ", maxSourceBytes+1),
		"does not support the script flag":         "#!lua flags=no-writes\nreturn 1",
	} {
		err := NewEngine().Compile("sha", body)
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*resp.Error))
		assert.Equal(t, "-"+err.Error()+"\r\n", mustRun(t, NewEngine(), body))
	}
}

func TestCacheIsBounded(t *testing.T) {
	engine, padding := NewEngine(), strings.Repeat(" ", maxSourceBytes/2)
	for i := range 150 {
		assert.Equal(t, fmt.Sprintf(":%d\r\n", i), mustRun(t, engine, fmt.Sprint("return", padding, i)))
	}
	assert.LessOrEqual(t, engine.cacheBytes, maxCacheBytes)
	assert.Less(t, len(engine.programs), 150)
}

func TestMirrorsMatchGopherLua(t *testing.T) {
	state := reflect.TypeFor[lua.LState]()
	currentFrame, _ := state.FieldByName("currentFrame")
	registry, _ := state.FieldByName("reg")
	for mirror, original := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[frame]():      currentFrame.Type.Elem(),
		reflect.TypeFor[stack]():      registry.Type.Elem(),
		reflect.TypeFor[tableParts](): reflect.TypeFor[lua.LTable](),
	} {
		for i := range mirror.NumField() {
			got, want := mirror.Field(i), original.Field(i)
			assert.Equal(t, want.Offset, got.Offset, want.Name)
			assert.True(t, got.Name == "_" || strings.EqualFold(got.Name, want.Name), want.Name)
			assert.True(t, got.Type == want.Type || got.Type == reflect.PointerTo(mirror), want.Name)
		}
	}
}

func BenchmarkRelease(b *testing.B) {
	engine, sha, keys, argv := NewEngine(), shaOf(releaseScript), []string{"lock"}, []string{"token"}
	var out resp.Writer
	b.ReportAllocs()
	for b.Loop() {
		out.Reset()
		if err := engine.Run(sha, releaseScript, keys, argv, heldLock, &out); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		if _, err := compile(releaseScript); err != nil {
			b.Fatal(err)
		}
	}
}
