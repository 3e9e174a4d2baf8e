// Package atomicfile writes files that a crash leaves whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// Write makes or replaces a file that only its owner can read. If it fails, it leaves nothing behind.
func Write(path string, content func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	if err = content(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = Commit(f, path)
	}
	if err != nil {
		_, _ = f.Close(), os.Remove(f.Name()) // the first error says more
	}
	return err
}

// Commit closes f, and moves it to path for good.
func Commit(f *os.File, path string) error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a directory survive a loss of power.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it refuses, and NTFS journals names by itself
	}
	dir, err := os.Open(path) //nolint:gosec // the caller's own
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
