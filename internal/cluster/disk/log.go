package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/segment"

	"github.com/park/park/internal/wire"
)

const (
	segmentBytes = 16 << 20
	markerBytes  = 12
	trailerBytes = markerBytes + 8 + 4
	// closedAtKey holds the last index at a clean stop, and 0 while running.
	closedAtKey = "ClosedAt"
)

// A Log is raft-wal with what that lacks. It verifies no checksum on read, and takes
// damage anywhere in its last file for a torn write. So each entry gets a trailer: the
// directory's secret marker, the first index of the write that it was part of, and a
// checksum. A marker from a later write than the one at the log's end proves damage.
//
// The trailer travels in Extensions, because raft-wal cannot reopen a log with another codec.
type Log struct {
	*wal.WAL
	// OnFailure is told of a failed read or write, after which the member must stop.
	OnFailure func(error)
	// OnWrite is told of each synced write.
	OnWrite func(bytes int, took time.Duration)

	path         string
	marker       string
	meta         *metaStore
	filer        *tailFiler
	cache        logCache
	writingSince atomic.Pointer[time.Time]
	obsolete     bool
	begun        bool
}

func openLog(path string, id Identity, room *Room) (*Log, error) {
	if id.Boot == 0 {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
	}
	meta, err := openMetaStore(path, id.Boot == 0, room)
	if err != nil {
		return nil, err
	}
	l := &Log{path: path, marker: id.Marker, meta: meta, OnFailure: func(error) {}, OnWrite: func(int, time.Duration) {}}
	if id.Boot > 0 && l.lastSegment() == "" {
		return nil, fmt.Errorf("the log files in %s are missing", path)
	}
	if err := l.openFiles(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Log) openFiles() error {
	l.filer = &tailFiler{Filer: segment.NewFiler(l.path, segmentFiles{l.meta.room})}
	opened, err := wal.Open(l.path, wal.WithMetaStore(l.meta), wal.WithSegmentSize(segmentBytes),
		wal.WithSegmentFiler(l.filer), wal.WithLogger(hclog.NewNullLogger()))
	if err != nil {
		return fmt.Errorf("the log in %s is corrupt: %w", l.path, err)
	}
	l.WAL = opened
	return nil
}

// lastSegment returns the newest file. They are named FIRSTINDEX-ID.wal, and ids rise.
func (l *Log) lastSegment() (name string) {
	names, _ := segmentFiles{}.ListDir(l.path)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".wal") })
	if len(names) == 0 {
		return ""
	}
	id := func(name string) string { return name[strings.IndexByte(name, '-')+1:] }
	return slices.MaxFunc(names, func(a, b string) int { return strings.Compare(id(a), id(b)) })
}

// checkEnd fails if entries after last were once safely stored.
func (l *Log) checkEnd(last uint64) error {
	path := filepath.Join(l.path, l.lastSegment())
	data, err := os.ReadFile(path) //nolint:gosec // inside the data directory
	if err != nil {
		return err
	}
	stored, _ := l.GetUint64([]byte(closedAtKey))
	for _, trailer := range bytes.Split(data, []byte(l.marker))[1:] {
		if len(trailer) >= 8 {
			stored = max(stored, max(binary.BigEndian.Uint64(trailer), 1)-1)
		}
	}
	if stored > last {
		return fmt.Errorf("the log file %s is corrupt: it ends at entry %d, but entry %d was stored", path, last, stored)
	}
	return nil
}

func (l *Log) begin() error {
	if err := l.unsealTail(); err != nil {
		return fmt.Errorf("cannot repair the log in %s: %w", l.path, err)
	}
	if first, _ := l.FirstIndex(); l.obsolete && first > 0 {
		last, _ := l.LastIndex()
		if err := l.WAL.DeleteRange(first, last); err != nil {
			return err
		}
	}
	l.begun = true
	return l.SetUint64([]byte(closedAtKey), 0)
}

func (l *Log) close() error {
	var err error
	if last, _ := l.LastIndex(); l.begun {
		err = l.SetUint64([]byte(closedAtKey), last)
	}
	return errors.Join(err, l.Close())
}

func checksum(entry *raft.Log) uint32 {
	header := make(wire.Buf, 0, 24).Uint(entry.Index).Uint(entry.Term).Byte(byte(entry.Type))
	return crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, entry.Data)
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs returns once the entries are synced.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	began, size := time.Now(), 0
	l.writingSince.Store(&began)
	defer l.writingSince.Store(nil)
	sealed := make([]*raft.Log, len(entries))
	for i, e := range entries {
		trailer := append(make([]byte, 0, trailerBytes), l.marker...)
		trailer = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(trailer, entries[0].Index), checksum(e))
		sealed[i] = &raft.Log{Index: e.Index, Term: e.Term, Type: e.Type, Data: e.Data, Extensions: trailer}
		size += len(e.Data)
	}
	if err := l.WAL.StoreLogs(sealed); err != nil {
		// After a failed sync, nothing is known of what the file holds.
		return l.failed(fmt.Errorf("cannot write the log in %s: %w", l.path, err))
	}
	l.cache.add(entries)
	l.OnWrite(size, time.Since(began))
	return nil
}

// Stalled reports whether a write has been under way for longer than limit.
func (l *Log) Stalled(limit time.Duration) bool {
	since := l.writingSince.Load()
	return since != nil && time.Since(*since) > limit
}

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	if l.cache.get(index, entry) {
		return nil
	}
	err := l.read(index, entry)
	if err == nil {
		return nil
	}
	// Compaction can take an entry, and its file, in the middle of a read.
	if first, _ := l.FirstIndex(); errors.Is(err, raft.ErrLogNotFound) || index < first || first == 0 {
		return raft.ErrLogNotFound
	}
	return l.failed(err)
}

func (l *Log) read(index uint64, entry *raft.Log) (err error) {
	defer func() {
		if recover() != nil { // raft-wal's decoder trusts the lengths that it reads
			err = wire.ErrMalformed
		}
		if err != nil {
			err = fmt.Errorf("the log in %s is corrupt at entry %d: %w", l.path, index, err)
		}
	}()
	if err := l.WAL.GetLog(index, entry); err != nil {
		return err
	}
	trailer := entry.Extensions
	if entry.Index != index || len(trailer) != trailerBytes || binary.BigEndian.Uint32(trailer[trailerBytes-4:]) != checksum(entry) {
		return wire.ErrChecksum
	}
	entry.Extensions = nil
	return nil
}

// DeleteRange implements raft.LogStore.
func (l *Log) DeleteRange(first, last uint64) error {
	l.cache.forget(first, last)
	if err := l.WAL.DeleteRange(first, last); err != nil {
		return l.failed(fmt.Errorf("cannot trim the log in %s: %w", l.path, err))
	}
	return nil
}

func (l *Log) failed(err error) error {
	l.OnFailure(err)
	return err
}
