package values

import (
	"math"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A Range is the positions From up to, but without, To.
type Range struct{ From, To int64 }

// Len counts the positions.
func (r Range) Len() int64 { return max(r.To-r.From, 0) }

// Between turns Redis's inclusive indexes, where -1 is the last, into a Range within length.
func Between(start, stop, length int64) Range {
	if start < 0 {
		start = max(start+length, 0)
	}
	if stop < 0 {
		stop += length
	}
	if stop = min(stop, length-1); start > stop {
		return Range{}
	}
	return Range{start, stop + 1}
}

// Mirror returns the same stretch counted from the other end.
func (r Range) Mirror(length int64) Range { return Range{length - r.To, length - r.From} }

// scoreBits maps scores to numbers in the same order.
func scoreBits(score float64) int64 {
	if score < 0 {
		return ^int64(math.Float64bits(score))
	}
	return int64(math.Float64bits(score)) | math.MinInt64 // which makes -0 and 0 the same
}

func encodeScore(score float64) string { return wire.Ordered(scoreBits(score)) }

func decodeScore(encoded string) float64 {
	bits := wire.ParseOrdered(encoded)
	if bits >= 0 {
		return math.Float64frombits(uint64(^bits))
	}
	return math.Float64frombits(uint64(bits & math.MaxInt64))
}

func (m Member) sortKey() string { return encodeScore(m.Score) + m.Name }

func (k *Key) ranking() ranking { return ranking{k.tx, k.prefix(byScore)} }

// Rank counts the members of a sorted set that come before m, which need not be one.
func (k *Key) Rank(m Member) int64 { return k.ranking().rank(m.sortKey()) }

// RankOfScore counts the members with a lower score, and with orEqual those with this one too.
func (k *Key) RankOfScore(score float64, orEqual bool) int64 {
	bits := scoreBits(score)
	if orEqual {
		bits++
	}
	return k.ranking().rank(wire.Ordered(bits))
}

// RankOfName is RankOfScore for the names in a sorted set whose scores are all the same.
func (k *Key) RankOfName(name string, orEqual bool) int64 {
	if k.Len == 0 {
		return 0
	}
	if orEqual {
		name = keyspace.After(name)
	}
	return k.Rank(Member{Name: name, Score: k.Ranked(Range{0, 1})[0].Score})
}

// Ranked returns the members of a sorted set at these positions, lowest first.
func (k *Key) Ranked(r Range) []Member {
	if r.Len() == 0 {
		return nil
	}
	members, index := make([]Member, 0, r.Len()), k.ranking()
	for entry := range index.scan(0, index.at(r.From)) {
		members = append(members, Member{Name: entry[wire.OrderedSize:], Score: decodeScore(entry)})
		if int64(len(members)) == r.Len() {
			break
		}
	}
	return members
}
