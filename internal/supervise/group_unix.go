//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func forwardedSignals() []os.Signal {
	return []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH, unix.SIGTSTP}
}

// A processGroup is the id of one.
type processGroup int

// signal has no error to give: the group is gone already, or beyond this user's reach.
func (p processGroup) signal(s syscall.Signal) { _ = unix.Kill(-int(p), s) }

func (p processGroup) kill() { p.signal(unix.SIGKILL) }

// terminate reports whether the processes could be asked to stop.
func (p processGroup) terminate() bool {
	err := unix.Kill(-int(p), unix.SIGTERM)
	p.signal(unix.SIGCONT)
	return err == nil
}

func (p processGroup) gone() bool { return errors.Is(unix.Kill(-int(p), 0), unix.ESRCH) }

// A group is a command's process group, with the guard that kills it if this process cannot.
type group struct {
	processGroup
	guard    *guard
	terminal terminal
	changes  chan unix.WaitStatus // of the command itself

	wantsTerminal bool // it was stopped for using the terminal from the background
	sentInterrupt bool
}

func startGroup(j Job) (*group, error) {
	guard, err := startGuard(j)
	if err != nil {
		return nil, fmt.Errorf("cannot start the command's guard: %w", err)
	}
	g := &group{guard: guard, terminal: openTerminal(), changes: make(chan unix.WaitStatus, 1)}
	if err := g.launch(j); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (g *group) launch(j Job) error {
	// A copy is inherited under its own number. ExtraFiles would overwrite the caller's descriptor 3.
	pipe, err := unix.Dup(g.guard.pipe)
	if err != nil {
		return err
	}
	defer unix.Close(pipe)
	launcher, err := helper(append([]string{launchRole, strconv.Itoa(pipe)}, j.Args...)...)
	if err != nil {
		return err
	}
	launcher.Env = append(os.Environ(), j.Env...)
	launcher.Stdin, launcher.Stdout, launcher.Stderr = os.Stdin, os.Stdout, os.Stderr
	launcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Foreground: g.terminal.isOursAlone(), Ctty: int(g.terminal)}
	if err := launcher.Start(); err != nil {
		return err
	}
	signal.Ignore(unix.SIGTTOU) // or taking the terminal back would stop this process
	g.processGroup = processGroup(launcher.Process.Pid)
	go g.reap()
	return launcher.Process.Release()
}

// reap collects the command and, where this process is a container's first, its orphans.
func (g *group) reap() {
	for target := int(g.processGroup); ; {
		var status unix.WaitStatus
		pid, err := unix.Wait4(target, &status, unix.WUNTRACED, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		if pid != int(g.processGroup) {
			continue
		}
		if !status.Stopped() {
			target = -pid
		}
		select {
		case <-g.changes: // only the latest matters, and nobody reads while the group is being stopped
		default:
		}
		g.changes <- status
	}
}

func (g *group) handle(status unix.WaitStatus) (exit Exit, over bool) {
	switch {
	case status.Exited():
		return Exit{Status: status.ExitStatus()}, true
	case status.Signaled():
		typed := status.Signal() == unix.SIGINT && !g.sentInterrupt && g.terminal.owner() == g.processGroup
		return Exit{Status: 128 + int(status.Signal()), Interrupted: typed}, true
	case status.StopSignal() == unix.SIGTSTP:
		g.signal(unix.SIGCONT) // the shell would go on only if this process stopped too, and let the lease run out
	case status.StopSignal() == unix.SIGTTIN, status.StopSignal() == unix.SIGTTOU:
		g.wantsTerminal = true
	}
	return Exit{}, false
}

func (g *group) forward(s os.Signal) {
	if s == unix.SIGTSTP {
		return
	}
	g.sentInterrupt = g.sentInterrupt || s == unix.SIGINT
	g.signal(s.(syscall.Signal))
	if g.wantsTerminal {
		g.signal(unix.SIGCONT) // a stopped process acts on no signal
	}
}

// tend does what is due from time to time while the group runs.
func (g *group) tend() error {
	if g.wantsTerminal && g.terminal.pass(ownGroup(), g.processGroup) {
		g.wantsTerminal = false
		g.signal(unix.SIGCONT)
	}
	return g.guard.renew()
}

func (g *group) close() {
	g.guard.dismiss()
	g.terminal.pass(g.processGroup, ownGroup())
	g.terminal.close()
}

// PassOnInterrupt ends this process and its group as the Ctrl-C of an Interrupted exit
// would have, so that a script or a loop around it stops too.
func PassOnInterrupt() {
	signal.Reset(unix.SIGINT)
	ownGroup().signal(unix.SIGINT)
	time.Sleep(tick) // another thread may be the one to take it
}
