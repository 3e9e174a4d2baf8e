package script

import (
	"crypto/sha1" //nolint:gosec // redis.sha1hex is defined as SHA-1
	"encoding/hex"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

const (
	highestLogLevel = 3
	replicateAll    = 3
)

func redisLibrary() library {
	return library{
		"call":               func(in invocation) int { return runCommand(in, true) },
		"pcall":              func(in invocation) int { return runCommand(in, false) },
		"error_reply":        errorReply,
		"status_reply":       statusReply,
		"sha1hex":            sha1Hex,
		"log":                discardLog,
		"setresp":            setProtocol,
		"set_repl":           setReplication,
		"replicate_commands": func(in invocation) int { return in.returns(lua.LTrue) },
	}
}

func addRedisConstants(redis *lua.LTable) {
	for name, value := range map[string]lua.LNumber{
		"LOG_DEBUG": 0, "LOG_VERBOSE": 1, "LOG_NOTICE": 2, "LOG_WARNING": highestLogLevel,
		"REPL_NONE": 0, "REPL_AOF": 1, "REPL_SLAVE": 2, "REPL_REPLICA": 2, "REPL_ALL": replicateAll,
		"REDIS_VERSION_NUM": 0x070000,
	} {
		redis.RawSetString(name, value)
	}
	redis.RawSetString("REDIS_VERSION", lua.LString("7.0.0"))
}

func (t *thread) errorTable(message string) lua.LValue {
	return t.record("err", lua.LString("ERR "+message))
}

func runCommand(in invocation, throws bool) int {
	result, failed := commandResult(in)
	if failed && throws {
		in.throw(result)
	}
	return in.returns(result)
}

func commandResult(in invocation) (result lua.LValue, failed bool) {
	if in.count() == 0 {
		return in.errorTable("Please specify at least one argument for this redis lib call"), true
	}
	in.spend(commandSteps + builtinSteps*in.count())
	args := make([]string, in.count())
	for i := range args {
		switch arg := in.arg(i + 1).(type) {
		case lua.LString:
			args[i] = string(arg)
		case lua.LNumber:
			args[i] = in.formatNumber(float64(arg), argumentDigits)
		default:
			return in.errorTable("Lua redis lib command arguments must be strings or integers"), true
		}
		in.allocate(stringBytes + len(args[i]))
	}
	encoded, err := in.call(args, in.protocol)
	if err != nil {
		in.stop(err)
	}
	in.allocate(len(encoded))
	reply, _, err := resp.Parse(encoded)
	if err != nil {
		in.stop(internalError(err.Error()))
	}
	return in.fromReply(reply), reply.Kind == resp.KindError
}

func errorReply(in invocation) int {
	text, ok := in.arg(1).(lua.LString)
	if !ok || in.count() != 1 {
		return in.returns(in.errorTable("wrong number or type of arguments"))
	}
	in.allocate(len(text))
	message := strings.TrimPrefix(string(text), "-")
	if !strings.Contains(message, " ") {
		message = "ERR " + message
	}
	return in.returns(in.record("err", lua.LString(strings.TrimRight(message, "\r\n"))))
}

func statusReply(in invocation) int {
	if in.count() != 1 || in.arg(1).Type() != lua.LTString {
		return in.returns(in.errorTable("wrong number or type of arguments"))
	}
	return in.returns(in.record("ok", in.arg(1)))
}

func sha1Hex(in invocation) int {
	if in.count() != 1 {
		in.throw(in.errorTable("wrong number of arguments"))
	}
	text, _ := in.toText(in.arg(1))
	in.spend(formatSteps)
	in.scan(len(text))
	sum := sha1.Sum([]byte(text)) //nolint:gosec // as above
	return in.returns(in.newString(hex.EncodeToString(sum[:])))
}

// discardLog writes nothing, so that no script can flood the leader's log.
func discardLog(in invocation) int {
	level, ok := in.toNumber(in.arg(1))
	switch {
	case in.count() < 2:
		in.throw(in.errorTable("redis.log() requires two arguments or more."))
	case !ok:
		in.throw(in.errorTable("First argument must be a number (log level)."))
	case level < 0 || level > highestLogLevel:
		in.throw(in.errorTable("Invalid debug level."))
	}
	return 0
}

func setProtocol(in invocation) int {
	version, _ := in.toNumber(in.arg(1))
	switch {
	case in.count() != 1:
		in.throw(in.errorTable("redis.setresp() requires one argument."))
	case version != float64(resp.RESP2) && version != float64(resp.RESP3):
		in.throw(in.errorTable("RESP version must be 2 or 3."))
	}
	in.protocol = resp.Protocol(version)
	return 0
}

// setReplication only checks its argument: a write that skipped the log would split the replicas.
func setReplication(in invocation) int {
	flags, _ := in.toNumber(in.arg(1))
	switch {
	case in.count() != 1:
		in.throw(in.errorTable("redis.set_repl() requires one argument."))
	case flags < 0 || flags > replicateAll:
		in.throw(in.errorTable("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."))
	}
	return 0
}
