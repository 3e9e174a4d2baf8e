//go:build unix

package disk

import (
	"errors"
	"syscall"
)

func freeBytes(path string) (free int64, known bool) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(path, &stat)
	// A file system with no set size reports no blocks.
	return int64(stat.Bavail) * int64(stat.Bsize), err == nil && stat.Blocks > 0 //nolint:unconvert // the types differ by system
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
