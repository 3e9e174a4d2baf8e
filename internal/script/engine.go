// Package script runs Redis's Lua scripts in a sandbox that bounds their work and memory.
package script

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

const (
	// maxCacheBytes bounds the compiled scripts. At the bound, arbitrary ones make room.
	maxCacheBytes = 16 << 20
	// maxIdleBytes is the most that a finished script may leave reachable from the Lua stacks.
	maxIdleBytes = 1 << 20
)

// An Engine compiles and runs scripts. It serves one goroutine at a time.
type Engine struct {
	programs   map[string]program // by SHA-1
	cacheBytes int
	sandbox    *sandbox // nil until a script needs it
}

// Call runs one command for a script and returns its reply, encoded in protocol.
// It may keep args. An error stops the script at once, and Run returns it.
type Call func(args []string, protocol resp.Protocol) (reply string, err error)

// NewEngine returns an Engine with an empty cache.
func NewEngine() *Engine { return &Engine{programs: map[string]program{}} }

// Compile reports, as a *resp.Error, why body is not a valid script.
func (e *Engine) Compile(sha, body string) error {
	_, err := e.load(sha, body)
	return err
}

// Run writes the script's reply to out. That includes a compile error, a Lua error
// and a failed redis.call, after which the effects so far stand, as in Redis.
//
// It returns an error, having written nothing, only if the script was stopped: by a
// limit, by call's error or by a panic. The caller must then undo its effects.
func (e *Engine) Run(sha, body string, keys, argv []string, call Call, out *resp.Writer) (err error) {
	code, err := e.load(sha, body)
	if err != nil {
		out.Error(err)
		return nil
	}
	if e.sandbox == nil {
		e.sandbox = newSandbox()
	}
	s, start := e.sandbox, out.Len()
	defer func() {
		if cause := recover(); cause != nil {
			if err = s.stopped; err == nil {
				err = internalError(fmt.Sprint(cause))
			}
			out.Truncate(start)
		}
		if err != nil || s.bytes > maxIdleBytes {
			e.sandbox = nil
		}
	}()
	s.run(sha, code, keys, argv, call, out)
	return nil
}

func (e *Engine) load(sha, body string) (*lua.FunctionProto, error) {
	if cached, ok := e.programs[sha]; ok {
		return cached.code, nil
	}
	compiled, err := compile(body)
	if err != nil {
		return nil, err
	}
	for victim, cached := range e.programs {
		if e.cacheBytes+compiled.bytes <= maxCacheBytes {
			break
		}
		e.cacheBytes -= cached.bytes
		delete(e.programs, victim)
	}
	e.programs[sha] = compiled
	e.cacheBytes += compiled.bytes
	return compiled.code, nil
}
