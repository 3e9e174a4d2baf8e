//go:build unix

package supervise

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The program is started again in two roles, each named by its first argument.
const (
	guardRole  = "--as-guard"
	launchRole = "--as-launcher"
)

// RunHelper plays the role that args name, if any. A program that runs a Job calls it first.
func RunHelper(args []string) (isHelper bool, err error) {
	switch {
	case len(args) == 1 && args[0] == guardRole:
		standGuard()
		return true, nil
	case len(args) > 2 && args[0] == launchRole:
		return true, StartError{launch(args[1], args[2:])}
	}
	return false, nil
}

// helper's name differs from the program's, so that killing that by name spares the guard.
func helper(args ...string) (*exec.Cmd, error) {
	path := "/proc/self/exe" // it outlasts an upgrade that replaces the file
	if runtime.GOOS != "linux" {
		var err error
		if path, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return &exec.Cmd{Path: path, Args: append([]string{"lease"}, args...)}, nil
}

// A guard is a process that kills the group when the deadline passes or its pipe closes,
// which is when this process is frozen or dead. It reads lines of a word and a number.
type guard struct {
	job     Job
	process *exec.Cmd
	pipe    int
}

func startGuard(j Job) (*guard, error) {
	process, err := helper(guardRole)
	if err != nil {
		return nil, err
	}
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	input := os.NewFile(uintptr(ends[0]), "guard")
	defer input.Close()
	process.Stdin = input
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of signals for our group or terminal

	g := &guard{job: j, process: process, pipe: ends[1]}
	if err := errors.Join(unix.SetNonblock(g.pipe, true), g.renew()); err != nil {
		return nil, errors.Join(err, unix.Close(g.pipe))
	}
	if err := process.Start(); err != nil {
		return nil, errors.Join(err, unix.Close(g.pipe))
	}
	return g, nil
}

func tell(pipe int, word string, number int64) error {
	if _, err := unix.Write(pipe, fmt.Appendln(nil, word, number)); err != nil {
		return fmt.Errorf("the command cannot run without its guard process: %w", err)
	}
	return nil
}

// uptime is a monotonic clock that all processes share.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

func (g *guard) renew() error {
	now := uptime() // read first, so that a pause here only makes the deadline earlier
	return tell(g.pipe, "deadline", int64(now+g.job.left()))
}

func (g *guard) dismiss() {
	_ = g.process.Process.Kill()
	_ = g.process.Wait()
	_ = unix.Close(g.pipe)
}

// launch becomes the command, having told the guard of its group: it is never unguarded.
func launch(descriptor string, args []string) error {
	pipe, err := strconv.Atoi(descriptor)
	if err != nil {
		return err
	}
	if err := tell(pipe, "group", int64(os.Getpid())); err != nil {
		return err
	}
	unix.CloseOnExec(pipe)
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", args[0], syscall.Exec(path, args, os.Environ())) //nolint:gosec // the user named it
}

// standGuard gives no grace when the pipe closes: the program may have been killed
// as the command of another Job, whose lease is about to end.
func standGuard() {
	signal.Ignore(forwardedSignals()...) // a service manager signals every process of a service
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	var group processGroup
	var deadline time.Duration
	for standing := true; standing; {
		var expired <-chan time.Time
		if group > 1 {
			expired = time.After(deadline - uptime())
		}
		var line string
		select {
		case line, standing = <-lines:
		case <-expired:
			standing = false
		}
		word, text, _ := strings.Cut(line, " ")
		switch number, _ := strconv.ParseInt(text, 10, 64); word {
		case "group":
			group = processGroup(number)
		case "deadline":
			deadline = time.Duration(number)
		}
	}
	if group > 1 { // to kill, 0 means the caller's group and 1 every process
		group.kill()
	}
}
