package disk

import (
	"os"
	"syscall"
)

// syncData skips the timestamps, and so the journal unless the file has grown.
func syncData(f *os.File) error { return syscall.Fdatasync(int(f.Fd())) }
