// Package supervise runs a command, with all that it starts, for no longer than a lease lasts.
package supervise

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"time"
)

const (
	// tick bounds how late a renewal, a suspended machine or a dead guard is noticed.
	tick = 100 * time.Millisecond
	// pollInterval is for processes that are not our children, and so cannot be waited for.
	pollInterval = 5 * time.Millisecond
	// reapLimit ends the wait for killed processes, which stay listed until someone reaps them.
	reapLimit = time.Second
)

// ErrExpired means that the command was stopped because its deadline came near.
var ErrExpired = errors.New("its lease could not be renewed in time")

// A Job is a command that shares the caller's standard streams and terminal.
type Job struct {
	Args []string
	Env  []string // is added to the caller's
	// Grace is the time from asking the command's processes to stop to killing them.
	Grace time.Duration
	// Deadline, if set, says when they must be killed. It moves on as the lease is renewed.
	Deadline func() time.Time
	// Lease, if set, kills them at once when it ends.
	Lease context.Context
}

// An Exit says how a command ended.
type Exit struct {
	Status int // as a shell gives it
	// Interrupted means that Ctrl-C ended it while it had the terminal, so that only it was told.
	Interrupted bool
}

// A StartError says why a command cannot be run.
type StartError struct{ error }

// Status returns what a shell would exit with.
func (e StartError) Status() int {
	if errors.Is(e.error, exec.ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// Find fails with a StartError unless there is such a program.
func Find(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return StartError{err}
	}
	return nil
}

// Run forwards signals to the command, and returns once it and its process group are gone.
// ctx only keeps it from starting. The error is ErrExpired or Lease's cause if either stopped it.
func (j Job) Run(ctx context.Context) (Exit, error) {
	signals := make(chan os.Signal, 16)
	for _, s := range forwardedSignals() {
		if !signal.Ignored(s) { // what nohup ignores, the command must inherit as ignored
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if j.Lease == nil {
		j.Lease = context.Background()
	}
	if err := errors.Join(context.Cause(ctx), j.check(j.Grace)); err != nil {
		return Exit{}, err
	}
	g, err := startGroup(j)
	if err != nil {
		return Exit{}, err
	}
	defer g.close()

	exit, err := j.attend(g, signals)
	j.stop(g)
	return exit, err
}

// left is the time until the deadline. The wall clock counts too, since the
// monotonic one stands still while a machine is suspended.
func (j Job) left() time.Duration {
	if j.Deadline == nil {
		return 24 * 365 * time.Hour
	}
	deadline := j.Deadline()
	return min(time.Until(deadline), time.Until(deadline.Round(0)))
}

// check fails unless the lease is good for the time needed.
func (j Job) check(needed time.Duration) error {
	if j.left() <= needed {
		return ErrExpired
	}
	if j.Lease.Err() != nil {
		return context.Cause(j.Lease)
	}
	return nil
}

func (j Job) attend(g *group, signals <-chan os.Signal) (Exit, error) {
	for {
		if err := j.check(j.Grace); err != nil {
			return Exit{}, err
		}
		if err := g.tend(); err != nil {
			return Exit{}, err
		}
		select {
		case change := <-g.changes:
			if exit, over := g.handle(change); over {
				return exit, j.check(0) // the guard may have killed it while this process was frozen
			}
		case s := <-signals:
			g.forward(s)
		case <-j.Lease.Done():
		case <-time.After(min(tick, j.Grace/4, j.left()-j.Grace)):
		}
	}
}

// stop ends the command, or what it has left running.
func (j Job) stop(g *group) {
	if j.check(0) == nil && g.terminate() {
		await(j.Grace, func() bool { return g.gone() || j.check(0) != nil || g.tend() != nil })
	}
	if !g.gone() {
		g.kill()
		await(reapLimit, g.gone)
	}
}

func await(limit time.Duration, done func() bool) {
	for start := time.Now(); !done() && time.Since(start) < limit; {
		time.Sleep(pollInterval)
	}
}
