package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/park/park/clientlib"
	"github.com/park/park/internal/supervise"
)

// Exit codes start at 64, like those of sysexits.h, clear of most that park lock passes on.
const (
	exitFailure     = 1
	exitUsage       = 64
	exitConflict    = 65
	exitNotFound    = 66
	exitUnhealthy   = 68
	exitUnavailable = 69
	exitUncertain   = 74
	exitBusy        = 75
	exitLost        = 76
	exitDenied      = 77
	exitSignal      = 128 // plus the signal's number
)

var (
	errNotFound  = errors.New("not found")
	errUnhealthy = errors.New("the cluster is not healthy")
)

// A usageError is a mistake in what was typed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitStatus ends park with that code and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// An interruption is the signal that ended a verb.
type interruption syscall.Signal

func (i interruption) Error() string { return "stopped by a signal: " + syscall.Signal(i).String() }

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if number, ok := errors.AsType[interruption](err); ok {
		return exitSignal + int(number)
	}
	if start, ok := errors.AsType[supervise.StartError](err); ok {
		return start.Status()
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	for _, kind := range []struct {
		err  error
		code int
	}{
		{clientlib.ErrLost, exitLost}, {clientlib.ErrUncertain, exitUncertain}, {clientlib.ErrUnavailable, exitUnavailable},
		{clientlib.ErrAuth, exitDenied}, {clientlib.ErrDenied, exitDenied}, {clientlib.ErrBusy, exitBusy},
		{clientlib.ErrNodeExists, exitConflict}, {clientlib.ErrConflict, exitConflict}, {clientlib.ErrFenced, exitConflict},
		{clientlib.ErrNoNode, exitNotFound}, {clientlib.ErrNoLeader, exitNotFound}, {errNotFound, exitNotFound},
		{clientlib.ErrNoSession, exitLost}, {errUnhealthy, exitUnhealthy},
	} {
		if errors.Is(err, kind.err) {
			return kind.code
		}
	}
	return exitFailure
}

// interruptible returns a context that ends with an interruption. A second signal ends park at once.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(interruption(s.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// unlessStopped is for verbs that go on until a signal, which is their normal end.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
