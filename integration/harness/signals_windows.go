package harness

import "syscall"

// Windows cannot send these, so a test that freezes a member fails there and says so.
const freezeSignal, thawSignal = syscall.Signal(0x13), syscall.Signal(0x12)
