// Package backup is the format of a backup file: a keyspace snapshot, in gzip. The
// snapshot has the version and a checksum for each block, and gzip one for the whole.
package backup

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/park/park/internal/keyspace"
)

// readBytes is enough that Restore adds no buffer of its own, which would hide what follows the snapshot.
const readBytes = 1 << 20

// Write makes a backup of the snapshot that stream writes.
func Write(w io.Writer, stream func(io.Writer) error) error {
	// The server keeps old values until the stream ends, so speed matters more than size.
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	if err := stream(packed); err != nil {
		return err
	}
	return packed.Close()
}

// Read returns a store with the backup's state, which the caller closes.
func Read(r io.Reader) (*keyspace.Store, error) {
	unpacked, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is not a Park backup")
	}
	if err != nil {
		return nil, err
	}
	store, snapshot := keyspace.New(), bufio.NewReaderSize(unpacked, readBytes)
	if err := store.Restore(snapshot); err != nil {
		store.Close()
		return nil, err
	}
	// Only a read that reaches the end compares the checksum.
	if _, err := snapshot.ReadByte(); !errors.Is(err, io.EOF) {
		store.Close()
		return nil, fmt.Errorf("it is damaged or incomplete: %w", cmp.Or(err, errors.New("there is more after its end")))
	}
	return store, nil
}
