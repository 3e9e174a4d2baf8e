package main

import (
	"syscall"
	"time"
)

// relaxTimers lets the kernel end this process's sleeps up to a millisecond late. Go's monitor
// thread naps for 20 µs at a time around every disk sync, which costs a tenth of a busy member's CPU.
func relaxTimers() {
	// A build with cgo refuses, and is only slower.
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
