// Package disk is a member's data directory: its identity, Raft log and snapshots.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	identityFile = "park.json"
	lockFile     = "lock"
	logDir       = "log"
	snapshotsDir = "snapshots" // Raft's choice

	unfinishedSuffix = ".tmp" // Raft's choice too
)

// An Identity is lost with the disk, so a member that has forgotten its votes and its
// log can never be taken for the one that had them.
type Identity struct {
	Name    string `json:"name"`
	Random  string `json:"random"`
	Cluster string `json:"cluster"`          // empty until it has founded or found one
	Joined  bool   `json:"joined"`           // it has been a full member, so it never asks to be added again
	Alone   bool   `json:"alone"`            // it founded its cluster on an empty directory, with no one to ask
	Barred  string `json:"barred,omitempty"` // why it must not serve again
	Boot    int64  `json:"boot"`             // counts its starts
	Marker  string `json:"marker"`           // see Log
}

// A Dir is an open data directory, which no other process can open.
type Dir struct {
	Path      string
	Identity  Identity
	Log       *Log
	Snapshots *Snapshots
	Room      Room

	lock *flock.Flock
}

// Open opens or makes the directory. An empty name takes the stored one, or else
// defaultName. If the directory holds data, nothing in it changes before Begin.
func Open(path, name, defaultName string) (*Dir, error) {
	d, err := lock(path)
	if err != nil {
		return nil, err
	}
	if err := d.load(name, defaultName); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w", err)
	}
	d := &Dir{Path: path, Room: Room{path: path}, lock: flock.New(filepath.Join(path, lockFile))}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("the data directory %s is in use by another park process", path)
	}
	d.Room.Measure()
	return d, nil
}

func (d *Dir) load(name, defaultName string) error {
	if HoldsSeed(d.Path) {
		return fmt.Errorf("the data directory %s has been restored or recovered already: start it with park serve", d.Path)
	}
	err := readDocument(filepath.Join(d.Path, identityFile), &d.Identity)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if name == "" {
			name = defaultName
		}
		err = d.create(name)
	case err == nil && name != "" && name != d.Identity.Name:
		err = fmt.Errorf("the data directory %s belongs to member %s, not %s", d.Path, d.Identity.Name, name)
	}
	if err != nil {
		return err
	}
	if d.Log, err = openLog(filepath.Join(d.Path, logDir), d.Identity, &d.Room); err != nil {
		return err
	}
	d.Snapshots, err = openSnapshots(d.Path, &d.Room)
	return err
}

func (d *Dir) create(name string) error {
	for _, part := range []string{logDir, snapshotsDir} {
		if exists(filepath.Join(d.Path, part)) {
			return fmt.Errorf("the data directory %s has %s but no %s", d.Path, part, identityFile)
		}
	}
	d.Identity = Identity{Name: name, Random: strings.ToLower(rand.Text()[:8]), Marker: rand.Text()[:markerBytes]}
	// A mounted volume may belong to another user; the directories inside it are private anyway.
	if err := os.Chmod(d.Path, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) { //nolint:gosec // a directory
		return err
	}
	if err := d.SaveIdentity(); err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(d.Path, snapshotsDir), 0o700)
}

// SaveIdentity stores d.Identity.
func (d *Dir) SaveIdentity() error {
	return writeDocument(filepath.Join(d.Path, identityFile), &d.Identity, &d.Room)
}

// Begin counts a start, once Replay has found the data sound, and clears what a crash left.
func (d *Dir) Begin() error {
	if err := d.Snapshots.removeUnfinished(); err != nil {
		return err
	}
	if err := d.Log.begin(); err != nil {
		return err
	}
	d.Identity.Boot++
	return d.SaveIdentity()
}

// Close releases the directory.
func (d *Dir) Close() error {
	var err error
	if d.Log != nil {
		err = d.Log.close()
	}
	return errors.Join(err, d.lock.Close())
}
