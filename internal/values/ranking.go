package values

import (
	"iter"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// Each level holds about one in 32 of the entries below it, so the top one has a few
// dozen when a sorted set fills the store.
const (
	topLevel     = 4
	bitsPerLevel = 5
)

// A ranking is a skip list kept in records, which goes between an entry and its position
// in logarithmic time. Level 0 has every entry. A record's weight counts the entries from
// it up to the next record of its level; a record named "" weighs those before the first.
type ranking struct {
	tx     *keyspace.Tx
	prefix string
}

func heightOf(entry string) int {
	return bits.TrailingZeros64(xxhash.Sum64String(entry)) / bitsPerLevel
}

func (r ranking) level(level int) string { return r.prefix + string([]byte{byte(level)}) }

func weightOf(record string) int64 {
	fields := wire.Read(record)
	return fields.Int()
}

func (r ranking) set(level int, entry string, weight int64) {
	r.tx.Put(r.level(level)+entry, r.tx.Record().Int(weight))
}

func (r ranking) scan(level int, from string) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for entry, record := range r.tx.Scan(r.level(level), from) {
			if !yield(entry, weightOf(record)) {
				return
			}
		}
	}
}

func (r ranking) previous(level int, entry string) (previous string, weight int64) {
	for previous, record := range r.tx.ScanBack(r.level(level), entry) {
		return previous, weightOf(record)
	}
	return "", 0
}

// weigh adds up a level's records from one entry up to, but without, another.
func (r ranking) weigh(level int, from, to string) (total int64) {
	for entry, weight := range r.scan(level, from) {
		if entry >= to {
			break
		}
		total += weight
	}
	return total
}

func (r ranking) add(entry string) {
	r.set(0, entry, 1)
	for level, height := 1, heightOf(entry); level <= topLevel; level++ {
		previous, weight := r.previous(level, entry)
		weight++
		if level <= height {
			kept := r.weigh(level-1, previous, entry)
			r.set(level, entry, weight-kept)
			weight = kept
		}
		r.set(level, previous, weight)
	}
}

func (r ranking) remove(entry string) {
	r.tx.Delete(r.level(0) + entry)
	for level, height := 1, heightOf(entry); level <= topLevel; level++ {
		previous, weight := r.previous(level, entry)
		if level <= height {
			record, _ := r.tx.Get(r.level(level) + entry)
			r.tx.Delete(r.level(level) + entry)
			weight += weightOf(record)
		}
		r.set(level, previous, weight-1)
	}
}

// rank counts the entries before this one.
func (r ranking) rank(entry string) (rank int64) {
	from := ""
	for level := topLevel; level > 0; level-- {
		previous, _ := r.previous(level, entry)
		rank += r.weigh(level, from, previous)
		from = previous
	}
	return rank + r.weigh(0, from, entry)
}

// at returns the entry with this rank.
func (r ranking) at(rank int64) (found string) {
	for level := topLevel; level >= 0; level-- {
		for entry, weight := range r.scan(level, found) {
			if found = entry; rank < weight {
				break
			}
			rank -= weight
		}
	}
	return found
}
