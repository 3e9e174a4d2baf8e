package keyspace

import (
	"iter"
	"slices"
	"strings"
)

const maxChunkRecords = 256

type record struct{ key, value string }

// Scan yields in order the records whose keys start with prefix, from prefix+from on.
// It yields keys without the prefix. The loop may change records, but those ahead of it
// may then be yielded as they were.
func (tx *Tx) Scan(prefix, from string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		tx.scan(span{prefix: prefix, start: prefix + from}, yield)
	}
}

// ScanBack is Scan in reverse, from the last key before prefix+before, or from the
// last of all if before is empty.
func (tx *Tx) ScanBack(prefix, before string) iter.Seq2[string, string] {
	start := prefix + before
	if before == "" {
		start = prefixEnd(prefix)
	}
	return func(yield func(string, string) bool) {
		tx.scan(span{prefix: prefix, start: start, skipStart: true, backward: true}, yield)
	}
}

// First returns the first record that Scan would yield.
func (tx *Tx) First(prefix, from string) (suffix, value string, ok bool) {
	if tx.Empty(TableOf(prefix)) {
		return "", "", false
	}
	for suffix, value := range tx.Scan(prefix, from) {
		return suffix, value, true
	}
	return "", "", false
}

// After returns the from that makes Scan start just past suffix.
func After(suffix string) string { return suffix + "\x00" }

// prefixEnd returns the first key after all that start with prefix. No table is 0xff.
func prefixEnd(prefix string) string {
	end := []byte(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return string(end)
}

// A span is what remains of a scan.
type span struct {
	prefix, start       string
	skipStart, backward bool
}

func (s span) compare(a, b string) int {
	if s.backward {
		a, b = b, a
	}
	return strings.Compare(a, b)
}

// scan reads in chunks because buntdb allows no write, and no pause, while it iterates.
// They start at one record, since many scans want only that.
func (tx *Tx) scan(s span, yield func(string, string) bool) {
	var chunk []record
	for size := 1; ; size = min(size*4, maxChunkRecords) {
		tx.takeTurn()
		chunk = tx.readChunk(s, size, chunk[:0])
		last := ""
		if len(chunk) == size {
			last = chunk[size-1].key
		}
		if tx.before != nil {
			chunk = tx.before.correct(chunk, s, last)
		}
		for _, r := range chunk {
			if !yield(r.key[len(s.prefix):], r.value) {
				return
			}
		}
		if last == "" {
			return
		}
		s.start, s.skipStart = last, true
	}
}

func (tx *Tx) readChunk(s span, size int, chunk []record) []record {
	if strings.HasPrefix(tx.hot.key, s.prefix) {
		tx.cool()
	}
	visit := func(key, value string) bool {
		if s.skipStart && key == s.start {
			return true
		}
		if !strings.HasPrefix(key, s.prefix) {
			return false
		}
		chunk = append(chunk, record{key, value})
		tx.work += 1 + (len(key)+len(value))/readBytesPerWork
		return len(chunk) < size
	}
	if s.backward {
		must(tx.bunt.DescendLessOrEqual("", s.start, visit))
	} else {
		must(tx.bunt.AscendGreaterOrEqual("", s.start, visit))
	}
	return chunk
}

// correct turns chunk, which covers s as far as last (or all of it), into what it was.
func (o *overlay) correct(chunk []record, s span, last string) []record {
	var restored []record
	changed := false
	visit := func(key string, was slot) bool {
		if s.skipStart && key == s.start {
			return true
		}
		if !strings.HasPrefix(key, s.prefix) || (last != "" && s.compare(key, last) > 0) {
			return false
		}
		if changed = true; was.exists {
			restored = append(restored, record{key, was.value})
		}
		return true
	}
	if s.backward {
		o.Descend(s.start, visit)
	} else {
		o.Ascend(s.start, visit)
	}
	if !changed {
		return chunk
	}
	chunk = slices.DeleteFunc(chunk, func(r record) bool {
		_, stale := o.Get(r.key)
		return stale
	})
	chunk = append(chunk, restored...)
	slices.SortFunc(chunk, func(a, b record) int { return s.compare(a.key, b.key) })
	return chunk
}
