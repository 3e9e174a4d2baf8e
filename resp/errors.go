package resp

import (
	"errors"
	"fmt"
	"strings"
)

// A Code is the first word of an error reply, which is what clients match on.
type Code string

// The codes that Park adds to Redis's.
const (
	NodeExists Code = "NODEEXISTS"
	NoNode     Code = "NONODE"
	Conflict   Code = "CONFLICT"
	Denied     Code = "DENIED"
	NoSession  Code = "NOSESSION"
	Fenced     Code = "FENCED"
	Held       Code = "HELD"
	Locked     Code = "LOCKED"
	Compacted  Code = "COMPACTED"
	Uncertain  Code = "UNCERTAIN"
)

// The codes that Park shares with Redis.
const (
	Err       Code = "ERR"
	TryAgain  Code = "TRYAGAIN"
	ExecAbort Code = "EXECABORT"
	NoAuth    Code = "NOAUTH"
	NoPerm    Code = "NOPERM"
	NoProto   Code = "NOPROTO"
	NoScript  Code = "NOSCRIPT"
	OOM       Code = "OOM"
	WrongPass Code = "WRONGPASS"
	WrongType Code = "WRONGTYPE"
)

// An Error is an error reply.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return string(e.Code) + " " + e.Message }

// Errorf returns an error reply with this code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code under which err reaches a client, or "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if reply, ok := errors.AsType[*Error](err); ok {
		return reply.Code
	}
	return Err
}

// TextOf returns err as a client sees it.
func TextOf(err error) string {
	if reply, ok := errors.AsType[*Error](err); ok {
		return reply.Error()
	}
	return string(Err) + " " + err.Error()
}

// ParseError undoes TextOf.
func ParseError(text string) error {
	code, message, _ := strings.Cut(text, " ")
	return &Error{Code: Code(code), Message: message}
}
