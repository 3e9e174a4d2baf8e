package disk

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

// replayed is what a directory gave at a start.
type replayed struct {
	snapshot string
	indexes  []uint64
}

// start does what a member does, and closes the directory if that fails.
func start(t *testing.T, path string) (d *Dir, got replayed, err error) {
	if d, err = Open(path, "", "n1"); err != nil {
		return nil, got, err
	}
	err = d.Replay(func(r io.Reader) error {
		content, err := io.ReadAll(r)
		got.snapshot = string(content)
		return err
	}, func(entry *raft.Log) error {
		require.True(t, bytes.HasPrefix(entry.Data, payload(entry.Index)))
		got.indexes = append(got.indexes, entry.Index)
		return nil
	})
	if err == nil {
		err = d.Begin()
	}
	if err != nil {
		require.NoError(t, d.Close())
		return nil, got, err
	}
	t.Cleanup(func() { _ = d.lock.Close(); _ = d.Log.Close() })
	return d, got, nil
}

func mustStart(t *testing.T, path string) (*Dir, replayed) {
	d, got, err := start(t, path)
	require.NoError(t, err)
	return d, got
}

func payload(index uint64) []byte { return fmt.Appendf(nil, "<the payload of entry %d>", index) }

// store writes the entries in one write.
func store(t *testing.T, d *Dir, indexes ...uint64) {
	var entries []*raft.Log
	for _, index := range indexes {
		entries = append(entries, &raft.Log{Index: index, Term: 1, Data: payload(index)})
	}
	require.NoError(t, d.Log.StoreLogs(entries))
}

// withLog returns a directory in use, whose writes were 1, 2, and 3 with 4.
func withLog(t *testing.T) *Dir {
	d, _ := mustStart(t, t.TempDir())
	store(t, d, 1)
	store(t, d, 2)
	store(t, d, 3, 4)
	return d
}

func newSnapshot(t *testing.T, d *Dir, index, term uint64) raft.SnapshotSink {
	sink, err := d.Snapshots.Create(raft.SnapshotVersionMax, index, term, raft.Configuration{}, 1, nil)
	require.NoError(t, err)
	_, err = io.WriteString(sink, "the state")
	require.NoError(t, err)
	return sink
}

// crash lets go of the directory without marking a clean stop.
func crash(t *testing.T, d *Dir) {
	d.Log.begun = false
	require.NoError(t, d.Close())
}

func only(t *testing.T, d *Dir, pattern string) string {
	paths, err := filepath.Glob(filepath.Join(d.Path, pattern))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	return paths[0]
}

// edit changes a file from where text first comes in it.
func edit(t *testing.T, path string, text []byte, change func(rest []byte)) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	at := bytes.Index(data, text)
	require.GreaterOrEqual(t, at, 0)
	change(data[at:])
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func flip(rest []byte) { rest[0] ^= 1 }
func zero(rest []byte) { clear(rest) }

func contents(t *testing.T, path string) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(name)
			all[name] = strings.TrimRight(string(data), "\x00")
		}
		return err
	}))
	return all
}

func TestATornLastWriteIsDroppedWhole(t *testing.T) {
	for name, tear := range map[string]func(t *testing.T, segment string){
		"its end is missing": func(t *testing.T, segment string) { edit(t, segment, payload(4), zero) },
		"its start is wrong": func(t *testing.T, segment string) { edit(t, segment, payload(3), flip) },
		"the file is cut short": func(t *testing.T, segment string) {
			data, err := os.ReadFile(segment)
			require.NoError(t, err)
			require.NoError(t, os.Truncate(segment, int64(bytes.Index(data, payload(4)))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := withLog(t)
			crash(t, d)
			tear(t, only(t, d, "log/*.wal"))

			d, got := mustStart(t, d.Path)
			require.Equal(t, []uint64{1, 2}, got.indexes)
			store(t, d, 3)
			crash(t, d)
			_, got = mustStart(t, d.Path)
			require.Equal(t, []uint64{1, 2, 3}, got.indexes)
		})
	}
}

func TestDamageIsRefusedAndLeftAsItIs(t *testing.T) {
	remove := func(pattern string) func(*testing.T, *Dir) {
		return func(t *testing.T, d *Dir) { require.NoError(t, os.RemoveAll(only(t, d, pattern))) }
	}
	change := func(pattern string, text []byte, how func([]byte)) func(*testing.T, *Dir) {
		return func(t *testing.T, d *Dir) { edit(t, only(t, d, pattern), text, how) }
	}
	for name, c := range map[string]struct {
		damage    func(*testing.T, *Dir)
		cleanStop bool
		want      string
	}{
		// raft-wal verifies no checksum on read.
		"a changed entry": {damage: change("log/*.wal", payload(2), flip), want: "corrupt at entry 2"},
		// It takes a gap for the end of the log.
		"a gap in the log":              {damage: change("log/*.wal", payload(2), func(rest []byte) { clear(rest[:100]) }), want: "entry 2 was stored"},
		"a lost end after a clean stop": {damage: change("log/*.wal", payload(4), zero), cleanStop: true, want: "entry 4 was stored"},
		// It would start again with an empty log.
		"no log file":          {damage: remove("log/*.wal"), want: "log files in"},
		"no list of log files": {damage: remove("log/meta.json"), want: "meta.json is missing"},
		// Its own store panics.
		"a changed list of log files": {damage: change("log/meta.json", []byte("BaseIndex"), flip), want: "meta.json is corrupt"},
		"a changed identity":          {damage: change("park.json", []byte("n1"), flip), want: "park.json is corrupt"},
		"no identity":                 {damage: remove("park.json"), want: "has log but no park.json"},
		"an unknown format": {
			damage: change("park.json", []byte(`1,"checksum"`), func(rest []byte) { rest[0] = '2' }),
			want:   "has format 2, and this release reads format 1",
		},
		"a changed snapshot": {damage: change("snapshots/*/state.bin", []byte("state"), flip), want: "is corrupt"},
		"no snapshot":        {damage: remove("snapshots/*"), want: "missing or corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := withLog(t)
			require.NoError(t, newSnapshot(t, d, 1, 1).Close())
			require.NoError(t, d.Log.DeleteRange(1, 1))
			d.Log.begun = c.cleanStop
			require.NoError(t, d.Close())
			c.damage(t, d)

			before := contents(t, d.Path)
			_, _, err := start(t, d.Path)
			require.ErrorContains(t, err, c.want)
			require.Equal(t, before, contents(t, d.Path))
		})
	}
}

// This reaches the lengths that raft-wal trusts, too.
func TestNoChangedByteBeforeTheLastWriteLosesAnEntry(t *testing.T) {
	d := withLog(t)
	crash(t, d)
	segment := only(t, d, "log/*.wal")
	sound := []byte(contents(t, d.Path)[segment] + strings.Repeat("\x00", 64))
	for at := range bytes.Index(sound, payload(2)) + len(payload(2)) {
		changed := bytes.Clone(sound)
		changed[at] ^= 0x81
		require.NoError(t, os.WriteFile(segment, changed, 0o600))
		d, err := Open(d.Path, "", "")
		if err != nil {
			continue
		}
		var all []byte
		if d.Replay(nil, func(entry *raft.Log) error { all = append(all, entry.Data...); return nil }) == nil {
			require.Equal(t, bytes.Join([][]byte{payload(1), payload(2), payload(3), payload(4)}, nil), all, "byte %d", at)
		}
		require.NoError(t, d.Close())
	}
}

func TestDamageFoundWhileRunningStopsTheMember(t *testing.T) {
	d := withLog(t)
	var failure error
	d.Log.OnFailure = func(err error) { failure = err }
	d.Log.cache.forget(1, 4)
	edit(t, only(t, d, "log/*.wal"), payload(2), flip)

	require.ErrorIs(t, d.Log.GetLog(5, &raft.Log{}), raft.ErrLogNotFound)
	require.NoError(t, failure)
	require.Error(t, d.Log.GetLog(2, &raft.Log{}))
	require.ErrorContains(t, failure, "corrupt at entry 2")
}

// On raft-wal's own lock, the second would hang.
func TestASecondOpenFailsAtOnce(t *testing.T) {
	d := withLog(t)
	_, err := Open(d.Path, "", "")
	require.ErrorContains(t, err, "in use by another park process")
	require.NoError(t, d.Close())
	_, err = Open(d.Path, "n2", "")
	require.ErrorContains(t, err, "belongs to member n1, not n2")
}

// raft-wal by itself opens such a log, and refuses every write to it.
func TestACrashWhileSealingALogFile(t *testing.T) {
	fill := func(t *testing.T, d *Dir) {
		require.NoError(t, d.Log.StoreLog(&raft.Log{Index: 5, Term: 1, Data: append(payload(5), make([]byte, segmentBytes)...)}))
		store(t, d, 6)
	}
	for name, c := range map[string]struct {
		seal func(*testing.T, *Dir)
		torn []byte
		want []uint64
	}{
		"it is full":         {seal: fill, want: []uint64{2, 3, 4, 5}},
		"that write is torn": {seal: fill, torn: payload(5), want: []uint64{2, 3, 4}},
		"it is being cut short": {
			seal: func(t *testing.T, d *Dir) { require.NoError(t, d.Log.DeleteRange(4, 4)) }, want: []uint64{2, 3, 4},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := withLog(t)
			require.NoError(t, newSnapshot(t, d, 1, 1).Close())
			require.NoError(t, d.Log.DeleteRange(1, 1))
			meta := filepath.Join(d.Path, logDir, metaFile)
			sealed, listed := only(t, d, "log/*.wal"), contents(t, d.Path)[meta]
			c.seal(t, d)
			crash(t, d)
			require.NoError(t, os.Remove(filepath.Join(d.Path, logDir, d.Log.lastSegment())))
			require.NoError(t, os.WriteFile(meta, []byte(listed), 0o600))
			if c.torn != nil {
				edit(t, sealed, c.torn, flip)
			}
			for want := c.want; len(want) < len(c.want)+3; want = append(want, want[len(want)-1]+1) {
				d, got := mustStart(t, d.Path)
				require.Equal(t, want, got.indexes)
				store(t, d, want[len(want)-1]+1)
				crash(t, d)
			}
		})
	}
}

func TestAShortenedLogIsNotTakenForADamagedOne(t *testing.T) {
	d := withLog(t)
	require.NoError(t, d.Log.DeleteRange(2, 4))
	crash(t, d)
	_, got := mustStart(t, d.Path)
	require.Equal(t, []uint64{1}, got.indexes)
}

func TestACrashWhileInstallingASnapshotDropsTheOldLog(t *testing.T) {
	for _, index := range []uint64{2, 9} {
		d := withLog(t)
		require.NoError(t, newSnapshot(t, d, index, 2).Close())
		unfinished := newSnapshot(t, d, 10, 2)
		t.Cleanup(func() { _ = unfinished.Cancel() })
		crash(t, d)

		d, got := mustStart(t, d.Path)
		require.Equal(t, replayed{snapshot: "the state"}, got)
		require.NotContains(t, only(t, d, "snapshots/*"), unfinishedSuffix)
		store(t, d, index+1)
	}
}

func TestTheVoteSurvivesACrash(t *testing.T) {
	d := withLog(t)
	require.NoError(t, d.Log.Set([]byte("vote"), []byte("a candidate with a long name")))
	require.NoError(t, d.Log.Set([]byte("vote"), []byte("n2")))
	crash(t, d)
	d, _ = mustStart(t, d.Path)
	vote, err := d.Log.Get([]byte("vote"))
	require.NoError(t, err)
	require.Equal(t, "n2", string(vote))
	require.EqualValues(t, 2, d.Identity.Boot)
}

// textSeedling keeps its seed as it is, and fails once it has been told to.
type textSeedling struct {
	bytes.Buffer
	encodeErr error
}

func (s *textSeedling) Members(Identity) raft.Configuration { return raft.Configuration{} }

func (s *textSeedling) Load(r io.Reader) error {
	_, err := s.ReadFrom(r)
	return err
}

func (s *textSeedling) Encode(w io.Writer) error {
	if s.encodeErr != nil {
		return s.encodeErr
	}
	_, err := s.WriteTo(w)
	return err
}

func TestPlantingCanBeRepeatedUntilItSucceeds(t *testing.T) {
	d := withLog(t)
	former := d.Identity
	require.NoError(t, d.Seed((&textSeedling{Buffer: *bytes.NewBufferString("the seed")}).Encode))
	require.NoError(t, d.Close())
	_, err := Open(d.Path, "", "")
	require.ErrorContains(t, err, "restored or recovered already")

	require.ErrorIs(t, Plant(d.Path, "", "other", &textSeedling{encodeErr: io.ErrShortWrite}), io.ErrShortWrite)
	require.NoError(t, Plant(d.Path, "", "other", &textSeedling{}))
	d, got := mustStart(t, d.Path)
	require.Equal(t, replayed{snapshot: "the seed"}, got)
	require.Equal(t, former.Name, d.Identity.Name)
	require.NotEqual(t, former.Random, d.Identity.Random)
	require.NotEmpty(t, d.Identity.Cluster)
}
