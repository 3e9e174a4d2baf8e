package commands

import (
	"cmp"
	"strings"

	"github.com/park/park/internal/values"
)

func rangeCommands() []Command {
	const limit, scores = " [LIMIT offset count]", " [WITHSCORES]"
	return []Command{
		{Name: "ZRANGE", Syntax: "key start stop [BYSCORE|BYLEX] [REV]" + limit + scores, Kind: Read, run: readRange(rangeQuery{open: true}), Summary: "Lists members by position, score or name."},
		{Name: "ZREVRANGE", Syntax: "key start stop" + scores, Kind: Read, run: readRange(rangeQuery{direction: descending}), Summary: "Lists members by position, highest first."},
		{Name: "ZRANGEBYSCORE", Syntax: "key min max" + scores + limit, Kind: Read, run: readRange(rangeQuery{by: byScore}), Summary: "Lists the members between two scores."},
		{Name: "ZREVRANGEBYSCORE", Syntax: "key max min" + scores + limit, Kind: Read, run: readRange(rangeQuery{by: byScore, direction: descending}), Summary: "Lists the members between two scores, highest first."},
		{Name: "ZRANGEBYLEX", Syntax: "key min max" + limit, Kind: Read, run: readRange(rangeQuery{by: byName}), Summary: "Lists the members between two names, if all have one score."},
		{Name: "ZREVRANGEBYLEX", Syntax: "key max min" + limit, Kind: Read, run: readRange(rangeQuery{by: byName, direction: descending}), Summary: "Lists the members between two names, last first."},
		{Name: "ZCOUNT", Syntax: "key min max", Kind: Read, run: countRange(byScore), Summary: "Counts the members between two scores."},
		{Name: "ZLEXCOUNT", Syntax: "key min max", Kind: Read, run: countRange(byName), Summary: "Counts the members between two names."},
		{Name: "ZREMRANGEBYRANK", Syntax: "key start stop", run: removeRange(byPosition), Summary: "Removes the members between two positions."},
		{Name: "ZREMRANGEBYSCORE", Syntax: "key min max", run: removeRange(byScore), Summary: "Removes the members between two scores."},
		{Name: "ZREMRANGEBYLEX", Syntax: "key min max", run: removeRange(byName), Summary: "Removes the members between two names."},
	}
}

// A measure is what the ends of a range are given in.
type measure uint8

const (
	byPosition measure = iota
	byScore
	byName
)

// A bound finds one end of a range, as the number of members before it.
type bound func(*values.Key) int64

func parseScoreBound(word string, upper bool) (bound, error) {
	word, exclusive := strings.CutPrefix(word, "(")
	score, err := parseScore(cmp.Or(strings.TrimLeft(word, " "), word, "0")) // as lenient as Redis is here
	if err != nil {
		return nil, redisError("min or max is not a float")
	}
	return func(k *values.Key) int64 { return k.RankOfScore(score, upper != exclusive) }, nil
}

func parseNameBound(word string, upper bool) (bound, error) {
	switch {
	case word == "-":
		return func(*values.Key) int64 { return 0 }, nil
	case word == "+":
		return func(k *values.Key) int64 { return k.Len }, nil
	case word == "" || (word[0] != '(' && word[0] != '['):
		return nil, redisError("min or max not valid string range item")
	}
	return func(k *values.Key) int64 { return k.RankOfName(word[1:], upper != (word[0] == '(')) }, nil
}

// withRange runs use on the sorted set in the first argument, and the positions from low to high.
func (c *Call) withRange(by measure, low, high string, use func(*values.Key, values.Range)) error {
	if by == byPosition {
		return c.withPositions(values.SortedSet, use)
	}
	parse := parseScoreBound
	if by == byName {
		parse = parseNameBound
	}
	from, lowErr := parse(low, false)
	to, highErr := parse(high, true)
	if err := cmp.Or(lowErr, highErr); err != nil {
		return err
	}
	return c.withKey(values.SortedSet, func(k *values.Key) error {
		use(k, values.Range{From: from(k), To: to(k)})
		return nil
	})
}

// withPositions runs use on the key, start and stop in the first three arguments.
func (c *Call) withPositions(kind values.Kind, use func(*values.Key, values.Range)) error {
	start, stop, err := parseIntegers(c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	return c.withKey(kind, func(k *values.Key) error {
		use(k, values.Between(start, stop, k.Len))
		return nil
	})
}

func countRange(by measure) func(*Call) error {
	return func(c *Call) error {
		return c.withRange(by, c.Args[1], c.Args[2], func(_ *values.Key, r values.Range) { c.Out.Int(r.Len()) })
	}
}

func removeRange(by measure) func(*Call) error {
	return func(c *Call) error {
		return c.withRange(by, c.Args[1], c.Args[2], func(k *values.Key, r values.Range) {
			c.Out.Int(deleteNamed(k, memberNames(k.Ranked(r))))
		})
	}
}

type rangeQuery struct {
	open bool // options may choose by and direction
	by   measure
	direction
	withScores    bool
	offset, count int64 // a negative count is no limit
}

func (q *rangeQuery) parseOptions(words []string) (err error) {
	for q.count = -1; len(words) > 0 && err == nil; words = words[1:] {
		switch option := strings.ToUpper(words[0]); {
		case option == "WITHSCORES":
			q.withScores = true
		case option == "LIMIT" && len(words) > 2:
			q.offset, q.count, err = parseIntegers(words[1], words[2])
			words = words[2:]
		case !q.open:
			return errSyntax
		case option == "REV" && q.direction == ascending:
			q.direction = descending
		case option == "BYSCORE" && q.by == byPosition:
			q.by = byScore
		case option == "BYLEX" && q.by == byPosition:
			q.by = byName
		default:
			return errSyntax
		}
	}
	return cmp.Or(err, q.checkCombination())
}

func (q *rangeQuery) checkCombination() error {
	switch {
	case q.count != -1 && q.by == byPosition:
		return redisError("syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.withScores && q.by == byName:
		return redisError("syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

// limit turns the positions between two scores or names into those to read.
func (q *rangeQuery) limit(r values.Range, length int64) values.Range {
	if q.offset < 0 || q.offset >= r.Len() {
		return values.Range{}
	}
	if q.direction == descending {
		r = r.Mirror(length)
	}
	if r.From += q.offset; q.count >= 0 {
		r.To = r.From + min(q.count, r.Len())
	}
	return r
}

func readRange(preset rangeQuery) func(*Call) error {
	return func(c *Call) error {
		q, low, high := preset, c.Args[1], c.Args[2]
		if err := q.parseOptions(c.Args[3:]); err != nil {
			return err
		}
		if q.direction == descending {
			low, high = high, low
		}
		return c.withRange(q.by, low, high, func(k *values.Key, r values.Range) {
			if q.by != byPosition {
				r = q.limit(r, k.Len)
			}
			if members := q.read(k, r); q.withScores {
				c.writeScored(members, false)
			} else {
				c.Out.Strings(memberNames(members))
			}
		})
	}
}
