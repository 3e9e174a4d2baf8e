package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"sync"

	"github.com/hashicorp/raft-wal/types"
)

const metaFile = "meta.json"

// logMeta is the list of log files, with Raft's term and vote.
type logMeta struct {
	Files  types.PersistentState `json:"files"`
	Stable map[string][]byte     `json:"stable"`
}

// A metaStore stands in for raft-wal's, which panics on a damaged file, deletes the
// whole log if its file is missing, and cannot be created on Windows.
type metaStore struct {
	mu   sync.Mutex
	path string
	meta logMeta
	room *Room
}

func openMetaStore(dir string, mayBeNew bool, room *Room) (*metaStore, error) {
	s := &metaStore{path: filepath.Join(dir, metaFile), meta: logMeta{Stable: map[string][]byte{}}, room: room}
	err := readDocument(s.path, &s.meta)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return s, err
	case mayBeNew:
		return s, nil
	}
	return nil, fmt.Errorf("%s is missing", s.path)
}

func (s *metaStore) save(next logMeta) error {
	if err := writeDocument(s.path, &next, s.room); err != nil {
		return err
	}
	s.meta = next
	return nil
}

func (s *metaStore) Load(string) (types.PersistentState, error) { return s.meta.Files, nil }

func (s *metaStore) CommitState(files types.PersistentState) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.save(logMeta{Files: files, Stable: s.meta.Stable})
}

func (s *metaStore) GetStable(key []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.meta.Stable[string(key)], nil
}

func (s *metaStore) SetStable(key, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes.Equal(s.meta.Stable[string(key)], value) {
		return nil
	}
	stable := maps.Clone(s.meta.Stable)
	stable[string(key)] = bytes.Clone(value)
	return s.save(logMeta{Files: s.meta.Files, Stable: stable})
}

func (s *metaStore) Close() error { return nil }
