package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
)

// format is the version of the directory's layout and of its JSON files.
const format = 1

// A document is a small JSON file that is replaced whole.
type document struct {
	Format   int             `json:"format"`
	Checksum uint32          `json:"checksum"`
	Content  json.RawMessage `json:"content"`
}

func readDocument[T Identity | logMeta](path string, content *T) error {
	data, err := os.ReadFile(path) //nolint:gosec // inside the data directory
	if err != nil {
		return err
	}
	var doc document
	err = json.Unmarshal(data, &doc)
	switch {
	case err == nil && doc.Format != format:
		return fmt.Errorf("%s has format %d, and this release reads format %d", path, doc.Format, format)
	case err != nil || crc32.ChecksumIEEE(doc.Content) != doc.Checksum || json.Unmarshal(doc.Content, content) != nil:
		return fmt.Errorf("%s is corrupt", path)
	}
	return nil
}

func writeDocument[T Identity | logMeta](path string, content *T) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	data, err := json.Marshal(document{Format: format, Checksum: crc32.ChecksumIEEE(encoded), Content: encoded})
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) //nolint:gosec // as above
	if err != nil {
		return err
	}
	_, err = f.Write(append(data, '\n'))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it refuses, and NTFS journals names by itself
	}
	dir, err := os.Open(path) //nolint:gosec // as above
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
