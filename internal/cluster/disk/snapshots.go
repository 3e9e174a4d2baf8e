package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// snapshotMarginBytes is what a snapshot leaves free for the log.
const snapshotMarginBytes = 1 << 20

var errNoRoomForSnapshot = errors.New("the disk has no room for it")

// Snapshots is Raft's store, made to stop short of filling the disk: once a write has
// failed, Raft's own cannot cancel the snapshot, and leaves it there.
type Snapshots struct {
	*raft.FileSnapshotStore
	room *Room
}

func openSnapshots(path string, room *Room) (*Snapshots, error) {
	// One snapshot is kept: the log does not reach back to an older one.
	store, err := raft.NewFileSnapshotStoreWithLogger(path, 1, hclog.NewNullLogger())
	return &Snapshots{store, room}, err
}

// Create implements raft.SnapshotStore.
func (s *Snapshots) Create(
	version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	if s.room.Measure() < snapshotMarginBytes {
		return nil, errNoRoomForSnapshot
	}
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	return snapshotSink{sink, s.room}, nil
}

// removeUnfinished clears what a crash left.
func (s *Snapshots) removeUnfinished() error {
	unfinished, _ := fs.Glob(os.DirFS(s.room.path), snapshotsDir+"/*"+unfinishedSuffix)
	for _, name := range unfinished {
		if err := os.RemoveAll(filepath.Join(s.room.path, name)); err != nil {
			return err
		}
	}
	return nil
}

type snapshotSink struct {
	raft.SnapshotSink
	room *Room
}

func (s snapshotSink) Write(data []byte) (int, error) {
	if s.room.Measure()-int64(len(data)) < snapshotMarginBytes {
		return 0, errNoRoomForSnapshot
	}
	return s.SnapshotSink.Write(data)
}

// Cancel covers for another program having taken the margin.
func (s snapshotSink) Cancel() error {
	if s.SnapshotSink.Cancel() == nil {
		return nil
	}
	return os.RemoveAll(filepath.Join(s.room.path, snapshotsDir, s.ID()+unfinishedSuffix))
}
