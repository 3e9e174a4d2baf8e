package keyspace

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/wire"
)

func filledStore(t testing.TB, records, valueBytes int) *Store {
	s := newStore(t)
	s.Update(func(tx *Tx) {
		tx.Position = Position{Index: 7, Revision: 8, Now: 9, Wall: 10}
		for i := range records {
			tx.Set(fmt.Sprint(Nodes, i), strings.Repeat("v", valueBytes))
		}
	})
	return s
}

func encoded(t testing.TB, s *Store) []byte {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	var b bytes.Buffer
	require.NoError(t, snapshot.Encode(&b))
	return b.Bytes()
}

func hashOf(s *Store) string {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	return snapshot.Hash()
}

// snapshotOf wraps one block in a snapshot with good checksums.
func snapshotOf(block []byte) []byte {
	return slices.Concat([]byte(snapshotMagic), []byte{snapshotVersion}, wire.NewFrame(nil).Uint(1).Int(1).Int(1).Int(1).Seal(),
		append(wire.NewFrame(nil), block...).Seal(), wire.NewFrame(nil).Seal())
}

func TestRestoreReplacesTheWholeState(t *testing.T) {
	for _, size := range []struct{ records, valueBytes int }{{0, 0}, {5000, 50}, {3, 3 << 20}} {
		from, to := filledStore(t, size.records, size.valueBytes), filledStore(t, 6000, 1)
		require.NotEqual(t, hashOf(from), hashOf(to))
		require.NoError(t, to.Restore(bytes.NewReader(encoded(t, from))))
		assert.Equal(t, hashOf(from), hashOf(to))
		assert.Equal(t, from.Position(), to.Position())
		assert.Equal(t, from.data.Load().tables, to.data.Load().tables)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// buntdb's own Save keeps writers out until it ends, and would deadlock here.
func TestWritesGoOnWhileASnapshotIsWritten(t *testing.T) {
	s := filledStore(t, 5000, 50)
	want, snapshot := encoded(t, s), s.Snapshot()
	defer snapshot.Release()
	var got bytes.Buffer
	require.NoError(t, snapshot.Encode(writerFunc(func(p []byte) (int, error) {
		s.Update(func(tx *Tx) {
			for i := range 500 {
				tx.Delete(fmt.Sprint(Nodes, tx.NextRevision()))
				tx.Set(fmt.Sprint(Nodes, 7*i, "new"), "")
			}
		})
		return got.Write(p)
	})))
	assert.True(t, bytes.Equal(want, got.Bytes()))
}

func TestASnapshotOutlivesARestore(t *testing.T) {
	s := filledStore(t, 100, 1)
	want, snapshot := hashOf(s), s.Snapshot()
	defer snapshot.Release()
	require.NoError(t, s.Restore(bytes.NewReader(encoded(t, newStore(t)))))
	assert.Zero(t, s.Position())
	assert.Equal(t, want, snapshot.Hash())
}

func TestEncodeReportsAFailedWrite(t *testing.T) {
	s := filledStore(t, 1, 1)
	for failing := range 4 {
		snapshot, writes := s.Snapshot(), 0
		require.ErrorIs(t, snapshot.Encode(writerFunc(func(p []byte) (int, error) {
			if writes++; writes == failing+1 {
				return 0, io.ErrShortWrite
			}
			return len(p), nil
		})), io.ErrShortWrite)
		snapshot.Release()
	}
}

func TestADamagedSnapshotChangesNothing(t *testing.T) {
	good, s := encoded(t, filledStore(t, 5, 3)), filledStore(t, 2, 1)
	before := encoded(t, s)
	for i := range good {
		require.Error(t, s.Restore(bytes.NewReader(good[:i])), "cut at %d", i)
		require.Error(t, s.Restore(bytes.NewReader(append(good[:i:i], bytes.Repeat([]byte{0}, 64)...))), "zeros from %d", i)
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		require.Error(t, s.Restore(bytes.NewReader(flipped)), "bit flipped at %d", i)
	}
	for input, cause := range map[string]string{
		"REDIS0011":            "not a Park snapshot",
		snapshotMagic + "\x02": "format 2, and this release reads format 1",

		string(snapshotOf(wire.Buf{}.Text("").Text("v"))):                     "damaged",
		string(snapshotOf(wire.Buf{}.Text("n"))):                              "damaged",
		string(snapshotOf(wire.Buf{}.Text("n").Text("").Text("n").Text("v"))): "damaged",
	} {
		require.ErrorContains(t, s.Restore(strings.NewReader(input)), cause)
	}
	assert.Equal(t, before, encoded(t, s))
}

func FuzzRestore(f *testing.F) {
	f.Add(encoded(f, filledStore(f, 3, 2)))
	f.Add([]byte(wire.Buf{}.Text("nb").Text("1").Text("na").Text("")))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The checksums would keep nearly all input from the record decoder.
		for _, input := range [][]byte{data, snapshotOf(data)} {
			first, second := newStore(t), newStore(t)
			if first.Restore(bytes.NewReader(input)) != nil {
				require.Equal(t, encoded(t, second), encoded(t, first))
				continue
			}
			require.NoError(t, second.Restore(bytes.NewReader(encoded(t, first))))
			require.Equal(t, hashOf(first), hashOf(second))
		}
	})
}
