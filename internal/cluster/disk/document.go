package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/park/park/internal/atomicfile"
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

func writeDocument[T Identity | logMeta](path string, content *T, room *Room) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	data, err := json.Marshal(document{Format: format, Checksum: crc32.ChecksumIEEE(encoded), Content: encoded})
	if err != nil {
		return err
	}
	data = append(data, '\n')
	// The spare file holds space for the next version, so that a member can start and vote on a full disk.
	spare := path + ".spare"
	var f *os.File
	err = room.insist(func() (err error) {
		f, err = overwrite(spare, data)
		return err
	})
	if err != nil {
		return err
	}
	if err := atomicfile.Commit(f, path); err != nil {
		return err
	}
	_ = os.WriteFile(spare, data, 0o600) // nothing reads it
	return nil
}

// overwrite keeps the space that the file has.
func overwrite(path string, data []byte) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600) //nolint:gosec // as above
	if err != nil {
		return nil, err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
