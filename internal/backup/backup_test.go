package backup

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

func encode(t testing.TB, store *keyspace.Store) []byte {
	snapshot := store.Snapshot()
	defer snapshot.Release()
	var encoded bytes.Buffer
	require.NoError(t, snapshot.Encode(&encoded))
	return encoded.Bytes()
}

func pack(t testing.TB, snapshot []byte) []byte {
	var file bytes.Buffer
	require.NoError(t, Write(&file, func(w io.Writer) error {
		_, err := w.Write(snapshot)
		return err
	}))
	return file.Bytes()
}

func sample(t testing.TB, records, valueBytes int) []byte {
	store := keyspace.New()
	defer store.Close()
	store.Update(func(tx *keyspace.Tx) {
		for range records {
			tx.Set(fmt.Sprint(keyspace.Scripts, tx.NextRevision()), strings.Repeat("v", valueBytes))
		}
	})
	return encode(t, store)
}

// read returns the snapshot that a file holds.
func read(t testing.TB, file []byte) ([]byte, error) {
	store, err := Read(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return encode(t, store), nil
}

func TestNoChangedOrMissingByteGoesUnnoticed(t *testing.T) {
	snapshot := sample(t, 20, 10)
	file := pack(t, snapshot)
	restored, err := read(t, file)
	require.NoError(t, err)
	require.Equal(t, snapshot, restored)
	for i := range file {
		_, err := read(t, file[:i])
		require.Error(t, err, "cut to %d bytes", i)

		changed := slices.Clone(file)
		changed[i] ^= 0x10
		if restored, err := read(t, changed); err == nil { // gzip's header has fields that mean nothing
			require.Equal(t, snapshot, restored, "byte %d changed", i)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	snapshot := sample(t, 1, 1)
	newer := slices.Clone(snapshot)
	newer[len("PARKSNAP")]++
	for cause, file := range map[string][]byte{
		"not a Park backup":     []byte("REDIS0011 and so on"),
		"not a Park snapshot":   pack(t, []byte("some other archive")),
		"has snapshot format 2": pack(t, newer),
		"more after its end":    pack(t, append(slices.Clone(snapshot), 0)),
		"damaged or incomplete": append(pack(t, snapshot), "and more than that"...),
	} {
		_, err := read(t, file)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzRead(f *testing.F) {
	empty := sample(f, 0, 0)
	f.Add(pack(f, sample(f, 3, 5)))
	f.Add(sample(f, 3, 5))
	f.Add([]byte(wire.Buf(nil).Text("pa").Text("value").Text("pb").Text("")))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The data is tried at each depth, since checksums keep it from reaching the next.
		end := len(empty) - wire.FrameHeaderBytes
		asBlock := slices.Concat(empty[:end], append(wire.NewFrame(nil), data...).Seal(), empty[end:])
		for _, file := range [][]byte{data, pack(t, data), pack(t, asBlock)} {
			if snapshot, err := read(t, file); err == nil {
				again, err := read(t, pack(t, snapshot))
				require.NoError(t, err)
				require.Equal(t, snapshot, again)
			}
		}
	})
}
