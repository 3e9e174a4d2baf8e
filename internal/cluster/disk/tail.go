package disk

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"

	"github.com/park/park/internal/atomicfile"
)

// A tailFiler notes the log's last file. raft-wal seals a file first and lists it as
// sealed afterwards; after a stop in between, it refuses every write for good.
type tailFiler struct {
	*segment.Filer
	info types.SegmentInfo
	tail types.SegmentWriter // nil for a new log
}

func (f *tailFiler) RecoverTail(info types.SegmentInfo) (types.SegmentWriter, error) {
	tail, err := f.Filer.RecoverTail(info)
	if err == nil {
		f.info, f.tail = info, tail
	}
	return tail, err
}

// unsealTail replaces such a file with a copy that has no seal, which may be torn anyway.
func (l *Log) unsealTail() error {
	if l.filer.tail == nil {
		return nil
	}
	if sealed, _, err := l.filer.tail.Sealed(); !sealed {
		return err
	}
	scratch, name := filepath.Join(l.path, "copy"+unfinishedSuffix), segment.FileName(l.filer.info)
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	if err := errors.Join(l.copyTail(scratch), l.Close()); err != nil {
		return errors.Join(err, os.RemoveAll(scratch))
	}
	if err := os.Rename(filepath.Join(scratch, name), filepath.Join(l.path, name)); err != nil {
		return err
	}
	if err := errors.Join(os.Remove(scratch), atomicfile.SyncDir(l.path)); err != nil {
		return err
	}
	return l.openFiles()
}

func (l *Log) copyTail(dir string) error {
	info, tail := l.filer.info, l.filer.tail
	var entries []types.LogEntry
	for index := info.BaseIndex; index <= tail.LastIndex(); index++ {
		entry := types.LogEntry{Index: index}
		if index >= info.MinIndex { // those that compaction has dropped only hold their places
			stored, err := tail.GetLog(index)
			if err != nil {
				return err
			}
			entry.Data = bytes.Clone(stored.Bs)
			_ = stored.Close() // it only returns the buffer to a pool
		}
		entries = append(entries, entry)
	}
	info.SizeLimit = math.MaxUint32
	unsealed, err := segment.NewFiler(dir, segmentFiles{l.meta.room}).Create(info)
	if err != nil {
		return err
	}
	return errors.Join(unsealed.Append(entries), unsealed.Close())
}
