package disk

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/atomicfile"
)

// seedFile is the state that a new cluster starts from. While it is there the rest of
// the directory is void, so a crash at any point of a restore or a recovery does no harm.
const seedFile = "seed"

// SeedIndex is the place of a seed's state in the new log.
const SeedIndex = 1

// CheckEmpty refuses a directory that has anything in it. It need not exist.
func CheckEmpty(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case lockFile, "lost+found": // what a failed restore, and a new file system, leave
		default:
			return fmt.Errorf("the directory %s is not empty: it has %s", path, name)
		}
	}
	return nil
}

// HoldsMember reports whether a server has ever run on the directory.
func HoldsMember(path string) bool { return exists(filepath.Join(path, identityFile)) }

// HoldsSeed reports whether the directory needs Plant.
func HoldsSeed(path string) bool { return exists(filepath.Join(path, seedFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// SeedEmpty puts a seed into a new or empty directory.
func SeedEmpty(path string, write func(io.Writer) error) error {
	d, err := lock(path)
	if err != nil {
		return err
	}
	if err = CheckEmpty(path); err == nil {
		err = d.Seed(write)
	}
	return errors.Join(err, d.Close())
}

// Seed replaces all that the directory holds, as of the next Plant.
func (d *Dir) Seed(write func(io.Writer) error) error {
	return atomicfile.Write(filepath.Join(d.Path, seedFile), write)
}

// A Seedling is the state that grows from a seed.
type Seedling interface {
	// Load reads the seed. Nothing has changed if it fails.
	Load(io.Reader) error
	// Encode writes the new cluster's first snapshot.
	Encode(io.Writer) error
	// Members returns the new cluster's.
	Members(Identity) raft.Configuration
}

// Plant makes a directory with a seed the first member of a new cluster. Names are as for Open.
func Plant(path, name, defaultName string, seedling Seedling) error {
	d, err := lock(path)
	if err != nil {
		return err
	}
	return errors.Join(d.plant(name, defaultName, seedling), d.Close())
}

func (d *Dir) plant(name, defaultName string, seedling Seedling) error {
	seed, err := os.Open(filepath.Join(d.Path, seedFile))
	if err != nil {
		return err
	}
	if err := errors.Join(seedling.Load(seed), seed.Close()); err != nil {
		return fmt.Errorf("cannot start from %s: %w", seed.Name(), err)
	}
	var former Identity
	_ = readDocument(filepath.Join(d.Path, identityFile), &former) // a restore leaves none
	for _, part := range []string{logDir, snapshotsDir} {
		if err := os.RemoveAll(filepath.Join(d.Path, part)); err != nil {
			return err
		}
	}
	if err := d.create(cmp.Or(name, former.Name, defaultName)); err != nil {
		return err
	}
	d.Identity.Cluster, d.Identity.Joined = rand.Text(), true
	if err := errors.Join(d.saveFirstSnapshot(seedling), d.SaveIdentity()); err != nil {
		return fmt.Errorf("cannot store the first snapshot in %s: %w", d.Path, err)
	}
	if err := os.Remove(seed.Name()); err != nil {
		return err
	}
	return atomicfile.SyncDir(d.Path)
}

func (d *Dir) saveFirstSnapshot(seedling Seedling) error {
	snapshots, err := openSnapshots(d.Path, &d.Room)
	if err != nil {
		return err
	}
	_, addressEncoder := raft.NewInmemTransport("") // the store wants no more of a transport
	sink, err := snapshots.Create(raft.SnapshotVersionMax, SeedIndex, 1, seedling.Members(d.Identity), SeedIndex, addressEncoder)
	if err != nil {
		return err
	}
	if err := seedling.Encode(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
