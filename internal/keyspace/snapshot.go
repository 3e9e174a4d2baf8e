package keyspace

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/park/park/internal/wire"
)

// A snapshot is snapshotMagic, a version byte, and then frames: the position, blocks
// of records in key order, and an empty one to show that nothing was cut off.
const (
	snapshotMagic   = "PARKSNAP"
	snapshotVersion = 1
	blockBytes      = 64 << 10
	maxBlockBytes   = 1 << 30
)

// A Snapshot is the state at one moment, which stays readable while the store moves on.
type Snapshot struct{ tx *Tx }

// Snapshot takes constant time. The caller must Release it.
func (s *Store) Snapshot() *Snapshot {
	tx := s.beginRead()
	tx.Pause()
	return &Snapshot{tx}
}

// Position returns the moment that the snapshot shows.
func (s *Snapshot) Position() Position { return s.tx.Position }

// View runs read on the snapshot.
func (s *Snapshot) View(read func(*Tx)) {
	defer s.tx.Pause()
	read(s.tx)
}

// Release ends the snapshot.
func (s *Snapshot) Release() { s.tx.endRead() }

// Encode writes the snapshot. Equal states give equal bytes.
func (s *Snapshot) Encode(w io.Writer) error {
	if _, err := w.Write(append([]byte(snapshotMagic), snapshotVersion)); err != nil {
		return err
	}
	p := s.tx.Position
	if _, err := w.Write(wire.NewFrame(nil).Uint(p.Index).Int(p.Revision).Int(p.Now).Int(p.Wall).Seal()); err != nil {
		return err
	}
	if err := s.encodeRecords(w); err != nil {
		return err
	}
	_, err := w.Write(wire.NewFrame(nil).Seal())
	return err
}

// Hash returns a digest of the records, which is the same on every member at one Index.
func (s *Snapshot) Hash() string {
	digest := sha256.New()
	_ = s.encodeRecords(digest) // a hash never fails to write
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func (s *Snapshot) encodeRecords(w io.Writer) error {
	block := wire.NewFrame(nil)
	flush := func() error {
		s.tx.Pause() // the disk may be slow
		if len(block) == wire.FrameHeaderBytes {
			return nil
		}
		_, err := w.Write(block.Seal())
		block = wire.NewFrame(block)
		return err
	}
	for key, value := range s.tx.Scan("", "") {
		if block = block.Text(key).Text(value); len(block) >= blockBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// Restore replaces the state with an encoded snapshot, or changes nothing and says why
// not. It counts as the writer.
func (s *Store) Restore(r io.Reader) error {
	data := newDataset()
	if err := data.load(bufio.NewReaderSize(r, blockBytes)); err != nil {
		data.close()
		return err
	}
	go s.data.Swap(data).close()
	return nil
}

func (d *dataset) load(r *bufio.Reader) error {
	header := make([]byte, len(snapshotMagic)+1)
	if _, err := io.ReadFull(r, header); err != nil || string(header[:len(snapshotMagic)]) != snapshotMagic {
		return errors.New("it is not a Park snapshot")
	}
	if version := header[len(snapshotMagic)]; version != snapshotVersion {
		return fmt.Errorf("it has snapshot format %d, and this release reads format %d", version, snapshotVersion)
	}
	block, err := wire.ReadFrame(r, nil, maxBlockBytes)
	if err == nil {
		fields := wire.Read(string(block))
		d.position = Position{Index: fields.Uint(), Revision: fields.Int(), Now: fields.Int(), Wall: fields.Int()}
		err = fields.End()
	}
	for err == nil && len(block) > 0 {
		if block, err = wire.ReadFrame(r, block, maxBlockBytes); err == nil {
			err = d.loadBlock(block)
		}
	}
	if err != nil {
		return fmt.Errorf("it is damaged or incomplete: %w", err)
	}
	return nil
}

func (d *dataset) loadBlock(block []byte) error {
	bunt, err := d.db.Begin(true)
	must(err)
	defer func() { must(bunt.Commit()) }()
	fields := wire.Read(wire.Freeze(block)) // each record is copied before block is reused
	for fields.More() {
		key, value := fields.Text(), fields.Text()
		if key == "" {
			return wire.ErrMalformed
		}
		both := wire.Freeze(append(append(make([]byte, 0, len(key)+len(value)), key...), value...))
		_, replaced, err := bunt.Set(both[:len(key)], both[len(key):], nil)
		if err != nil || replaced {
			return wire.ErrMalformed
		}
		d.account(key, value, +1)
	}
	return fields.End()
}
