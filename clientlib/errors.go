package clientlib

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// What the server refuses. Test for these with [errors.Is]; an [*Error] has the server's words.
var (
	ErrNodeExists = errors.New("park: the node exists already")
	ErrNoNode     = errors.New("park: no such node")
	ErrConflict   = errors.New("park: the node has changed")
	ErrDenied     = errors.New("park: a policy or an ACL forbids it")
	ErrAuth       = errors.New("park: the login is missing or wrong")
	ErrNoSession  = errors.New("park: the session has ended")
	ErrFenced     = errors.New("park: the token does not hold the lock")
	ErrHeld       = errors.New("park: the caller holds the lock already")
	ErrLocked     = errors.New("park: the key is a Park lock")
	ErrCompacted  = errors.New("park: the history no longer reaches that revision")
	ErrFull       = errors.New("park: the server is at its memory limit")
	ErrAborted    = errors.New("park: the transaction was undone")
)

// What is not there to be had.
var (
	ErrBusy       = errors.New("park: the lock is held by another")
	ErrLost       = errors.New("park: the lock or claim was lost")
	ErrEmpty      = errors.New("park: the queue has no unclaimed node")
	ErrNoLeader   = errors.New("park: the election has no leader")
	ErrNoInstance = errors.New("park: the service has no instance")
)

// Why a call got no answer.
var (
	// ErrUnavailable means that no member could serve the call. Unless the error is
	// also ErrUncertain, it had no effect.
	ErrUnavailable = errors.New("park: the cluster is unavailable")
	// ErrUncertain accompanies the error of a write that may have taken effect, or still may.
	ErrUncertain = errors.New("the write may have been applied")
	// ErrClosed means that Close was called.
	ErrClosed = errors.New("park: closed")
)

// An Error is an error reply from the server.
type Error struct {
	Code    string // its first word, such as CONFLICT
	Message string
}

func (e *Error) Error() string { return "park: " + e.Code + " " + e.Message }

// Is matches the Err variable for the code. An undone transaction also matches its cause.
func (e *Error) Is(target error) bool {
	if _, cause, ok := strings.Cut(e.Message, "nothing was applied: "); ok && e.Code == "EXECABORT" && parseError(cause).Is(target) {
		return true
	}
	return errors.Is(errorOfCode(e.Code), target)
}

func errorOfCode(code string) error {
	return map[string]error{
		"NODEEXISTS": ErrNodeExists, "NONODE": ErrNoNode, "CONFLICT": ErrConflict, "DENIED": ErrDenied, "NOPERM": ErrDenied,
		"NOAUTH": ErrAuth, "WRONGPASS": ErrAuth, "NOSESSION": ErrNoSession, "FENCED": ErrFenced, "HELD": ErrHeld,
		"LOCKED": ErrLocked, "COMPACTED": ErrCompacted, "OOM": ErrFull, "EXECABORT": ErrAborted,
	}[code]
}

func parseError(text string) *Error {
	code, message, _ := strings.Cut(text, " ")
	return &Error{Code: code, Message: message}
}

// fromRedis turns go-redis's error replies into ours. A nil reply is no error.
func fromRedis(err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return parseError(reply.Error())
	}
	return err
}

// isAnswer reports whether a command is settled, so that no other member would say otherwise.
func isAnswer(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return err == nil || (ok && reply.Code != "UNCERTAIN" && !isTurnedAway(err))
}

// isTurnedAway reports whether a member said that it could not take a command, and did not apply it.
func isTurnedAway(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && (reply.Code == "TRYAGAIN" || strings.HasPrefix(reply.Message, "max number of clients"))
}

// contextError matches both the context's error and its cause.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}

func uncertain(err error) error { return fmt.Errorf("%w (%w)", err, ErrUncertain) }
