package script

import (
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/park/park/resp"
)

const (
	chunkName      = "user_script"
	maxSourceBytes = 256 << 10
)

// A program is a compiled script.
type program struct {
	code  *lua.FunctionProto
	bytes int // an estimate of its memory
}

func compile(body string) (compiled program, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = compileError(1, "the compiler cannot handle this script")
		}
	}()
	if len(body) > maxSourceBytes {
		return program{}, resp.Err.Errorf("Error compiling script (new function): it is larger than %d bytes", maxSourceBytes)
	}
	if body, err = cutShebang(body); err != nil {
		return program{}, err
	}
	chunk, err := parse.Parse(strings.NewReader(body), chunkName)
	if err != nil {
		return program{}, syntaxError(err, body)
	}
	if err := prepare(chunk); err != nil {
		return program{}, err
	}
	code, err := lua.Compile(chunk, chunkName)
	if err != nil {
		return program{}, syntaxError(err, body)
	}
	return program{code: code, bytes: len(body) + finish(code)}, nil
}

// finish turns off Lua 5.0's implicit table "arg", which every variadic call would
// allocate, and estimates the memory of code and the functions in it.
func finish(code *lua.FunctionProto) (bytes int) {
	const functionBytes, instructionBytes, constantBytes = 4 << 10, 32, 64
	code.IsVarArg &^= lua.VarArgNeedsArg
	bytes = functionBytes + instructionBytes*len(code.Code) + constantBytes*len(code.Constants)
	for _, inner := range code.FunctionPrototypes {
		bytes += finish(inner)
	}
	return bytes
}

// cutShebang leaves the line break, so that line numbers hold.
func cutShebang(body string) (string, error) {
	if !strings.HasPrefix(body, "#!") {
		return body, nil
	}
	end := strings.IndexByte(body, '\n')
	if end < 0 {
		return "", resp.Err.Errorf("Invalid script shebang")
	}
	words := strings.Fields(body[:end])
	if words[0] != "#!lua" {
		return "", resp.Err.Errorf("Unexpected engine in script shebang: %s", words[0])
	}
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return "", resp.Err.Errorf("Unknown lua shebang option: %s", option)
		}
		for _, flag := range strings.FieldsFunc(flags, func(r rune) bool { return r == ',' }) {
			switch flag {
			case "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
			case "no-writes":
				return "", resp.Err.Errorf("Park does not support the script flag no-writes")
			default:
				return "", resp.Err.Errorf("Unexpected flag in script shebang: %s", flag)
			}
		}
	}
	return body[end:], nil
}

func syntaxError(err error, body string) error {
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		line, token := syntax.Pos.Line, syntax.Token
		if line == parse.EOF {
			line, token = 1+strings.Count(body, "\n"), "<eof>"
		}
		const maxTokenBytes = 80
		return compileError(line, syntax.Message+" near '"+token[:min(len(token), maxTokenBytes)]+"'")
	}
	if semantic, ok := errors.AsType[*lua.CompileError](err); ok {
		return compileError(semantic.Line, semantic.Message)
	}
	return compileError(1, err.Error())
}

func compileError(line int, message string) error {
	return resp.Err.Errorf("Error compiling script (new function): %s:%d: %s", chunkName, line, message)
}
