//go:build unix

package supervise

import (
	"os"

	"github.com/mattn/go-isatty"
	"golang.org/x/sys/unix"
)

// A terminal is a descriptor of the controlling terminal, or -1, on which every call fails.
type terminal int

func openTerminal() terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return terminal(fd)
}

func (t terminal) close() { _ = unix.Close(int(t)) }

func ownGroup() processGroup {
	id, _ := unix.Getpgid(0) // it cannot fail for the caller
	return processGroup(id)
}

// owner returns the group in the foreground, or -1.
func (t terminal) owner() processGroup {
	id, err := unix.IoctlGetInt(int(t), unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return processGroup(id)
}

// isOursAlone is false in a pipeline, where a pager may need the terminal.
// There the command gets it only once it tries to use it.
func (t terminal) isOursAlone() bool {
	return t.owner() == ownGroup() && isatty.IsTerminal(os.Stdin.Fd()) && isatty.IsTerminal(os.Stdout.Fd())
}

// pass brings a group to the foreground, and reports false unless the other was there.
func (t terminal) pass(from, to processGroup) bool {
	return t.owner() == from && unix.IoctlSetPointerInt(int(t), unix.TIOCSPGRP, int(to)) == nil
}
