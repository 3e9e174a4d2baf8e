//go:build unix

package harness

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT
