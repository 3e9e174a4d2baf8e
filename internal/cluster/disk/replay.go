package disk

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// Replay checks all that is stored, and passes on the snapshot, if there is one, and
// then each entry after it. Entries near the end may not be committed.
func (d *Dir) Replay(restore func(io.Reader) error, visit func(*raft.Log) error) error {
	snapshot, err := d.restoreSnapshot(restore)
	if err != nil {
		return err
	}
	first, _ := d.Log.FirstIndex()
	last, _ := d.Log.LastIndex()
	if first > snapshot.Index+1 {
		return fmt.Errorf("the snapshot in %s is missing or corrupt", filepath.Join(d.Path, snapshotsDir))
	}
	if err := d.Log.checkEnd(max(last, snapshot.Index)); err != nil {
		return err
	}
	// A crash while installing a snapshot leaves the log that it replaced.
	d.Log.obsolete = last < snapshot.Index
	for index := max(first, 1); index <= last && !d.Log.obsolete; index++ {
		var entry raft.Log
		if err := d.Log.read(index, &entry); err != nil {
			return err
		}
		d.Log.obsolete = index == snapshot.Index && entry.Term != snapshot.Term
		if index > snapshot.Index {
			if err := visit(&entry); err != nil {
				return fmt.Errorf("cannot read entry %d of the log in %s: %w", index, d.Log.path, err)
			}
		}
	}
	return nil
}

func (d *Dir) restoreSnapshot(restore func(io.Reader) error) (*raft.SnapshotMeta, error) {
	all, err := d.Snapshots.List()
	if err != nil || len(all) == 0 {
		return &raft.SnapshotMeta{}, err
	}
	path := filepath.Join(d.Path, snapshotsDir, all[0].ID)
	meta, content, err := d.Snapshots.Open(all[0].ID)
	if err != nil {
		return nil, fmt.Errorf("the snapshot %s is corrupt: %w", path, err)
	}
	defer content.Close()
	if err := restore(content); err != nil {
		return nil, fmt.Errorf("cannot read the snapshot %s: %w", path, err)
	}
	return meta, nil
}
