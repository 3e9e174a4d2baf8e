package disk

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft-wal/types"

	"github.com/park/park/internal/atomicfile"
)

const (
	zeroAheadBytes = 1 << 20
	// zeroPieceBytes keeps the kernel from caching the zeros in huge pages, which are slower to sync.
	zeroPieceBytes = 16 << 10
	// largeWriteBytes is where writing twice starts to cost more than the journal does.
	largeWriteBytes = 64 << 10
)

// segmentFiles gives raft-wal files that sync about three times as fast as its own.
// It preallocates, and a write to such space makes the file system commit its journal
// as well; a write over real zeros does not.
type segmentFiles struct{ room *Room }

func (segmentFiles) ListDir(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (s segmentFiles) Create(dir, name string, _ uint64) (types.WritableFile, error) {
	var f *os.File
	err := s.room.insist(func() (err error) {
		f, err = os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600) //nolint:gosec // inside the data directory
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := atomicfile.SyncDir(dir); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &segmentFile{File: f, room: s.room}, nil
}

// Delete needs no sync: raft-wal deletes unlisted files again when it opens.
func (segmentFiles) Delete(dir, name string) error { return os.Remove(filepath.Join(dir, name)) }

func (segmentFiles) OpenReader(dir, name string) (types.ReadableFile, error) {
	return os.Open(filepath.Join(dir, name)) //nolint:gosec // as above
}

func (s segmentFiles) OpenWriter(dir, name string) (types.WritableFile, error) {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0o600) //nolint:gosec // as above
	if err != nil {
		return nil, err
	}
	// A killed process may have left a write in the page cache, which now counts as stored.
	info, err := f.Stat()
	if err := errors.Join(err, f.Sync()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &segmentFile{File: f, size: info.Size(), room: s.room}, nil
}

type segmentFile struct {
	*os.File
	size int64
	room *Room
}

func (f *segmentFile) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.room.insist(func() error {
		n, err = f.File.WriteAt(data, offset)
		return err
	})
	if end := offset + int64(n); err == nil && end > f.size {
		f.size = end
		if f.room.Measure() > 2*zeroAheadBytes && len(data) < largeWriteBytes {
			f.zeroAhead()
		}
	}
	return n, err
}

func (f *segmentFile) zeroAhead() {
	zeros := make([]byte, zeroPieceBytes)
	for range zeroAheadBytes / zeroPieceBytes {
		written, _ := f.File.WriteAt(zeros, f.size) // only an optimisation
		f.size += int64(written)
	}
}

func (f *segmentFile) Sync() error { return syncData(f.File) }
