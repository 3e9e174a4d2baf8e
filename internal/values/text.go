package values

import "github.com/park/park/internal/wire"

// A string of up to chunkBytes is in its key's record. A longer one is in chunks, so that
// APPEND or a new TTL neither copies it nor leaves a copy in the undo log. What a chunk
// lacks, if need be all of it, is zeros.
const chunkBytes = 2 << 10

func (k *Key) chunked() bool { return k.Kind == String && k.Len > 0 }

func (k *Key) chunkKey(offset int64) string {
	return k.prefix(byPosition) + wire.Ordered(offset/chunkBytes)
}

// Size returns a string's length.
func (k *Key) Size() int64 {
	if k.chunked() {
		return k.Len
	}
	return int64(len(k.short))
}

// Text returns a string, or "" for any other kind.
func (k *Key) Text() string { return k.Slice(Range{0, k.Size()}) }

// Holds reports whether the key reads as this string.
func (k *Key) Holds(text string) bool {
	return (k.Kind == String || k.Kind == Lock) && k.Size() == int64(len(text)) && k.Text() == text
}

// Slice returns the bytes of a string at these positions.
func (k *Key) Slice(r Range) string {
	if !k.chunked() {
		return k.short[r.From:r.To]
	}
	text := make([]byte, r.Len())
	for at := r.From; at < r.To; at += chunkBytes - at%chunkBytes {
		chunk, _ := k.tx.Get(k.chunkKey(at))
		copy(text[at-r.From:], chunk[min(int(at%chunkBytes), len(chunk)):])
	}
	return wire.Freeze(text)
}

// Patch overwrites a string from offset on, and pads it with zeros up to there.
func (k *Key) Patch(offset int64, text string) {
	size := max(k.Size(), offset+int64(len(text)))
	if size <= chunkBytes {
		k.short = patched(k.short, int(offset), text)
		return
	}
	if k.short != "" {
		k.tx.Put(k.chunkKey(0), k.tx.Record().Rest(k.short))
	}
	for k.short, k.Len = "", size; text != ""; {
		at, within := k.chunkKey(offset), int(offset%chunkBytes)
		part := text[:min(len(text), chunkBytes-within)]
		chunk, _ := k.tx.Get(at)
		k.tx.Put(at, k.tx.Record().Rest(patched(chunk, within, part)))
		offset, text = offset+int64(len(part)), text[len(part):]
	}
}

func patched(old string, offset int, text string) string {
	if offset == 0 && len(text) >= len(old) {
		return text
	}
	result := make([]byte, max(len(old), offset+len(text)))
	copy(result, old)
	copy(result[offset:], text)
	return wire.Freeze(result)
}
