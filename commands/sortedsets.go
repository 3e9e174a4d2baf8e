package commands

import (
	"math"
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/values"
	"github.com/park/park/resp"
)

func sortedSetCommands() []Command {
	const sorted = values.SortedSet
	return []Command{
		{Name: "ZADD", Syntax: "key [NX|XX] [GT|LT] [CH] [INCR] (score member)...", Flags: Grows, run: addScored, Summary: "Adds members to a sorted set, or changes their scores."},
		{Name: "ZINCRBY", Syntax: "key increment member", Flags: Grows, Needs: readWrite, run: addScored, Summary: "Adds to a member's score."},
		{Name: "ZREM", Syntax: "key member...", run: on(sorted, deleteMembers), Summary: "Removes members from a sorted set."},
		{Name: "ZCARD", Syntax: "key", Kind: Read, run: on(sorted, countElements), Summary: "Counts a sorted set's members."},
		{Name: "ZSCORE", Syntax: "key member", Kind: Read, run: on(sorted, getScore), Summary: "Gives a member's score."},
		{Name: "ZMSCORE", Syntax: "key member...", Kind: Read, run: on(sorted, getScores), Summary: "Gives several members' scores."},
		{Name: "ZRANK", Syntax: "key member", Kind: Read, run: on(sorted, rankMember(ascending)), Summary: "Gives a member's position from the lowest score."},
		{Name: "ZREVRANK", Syntax: "key member", Kind: Read, run: on(sorted, rankMember(descending)), Summary: "Gives a member's position from the highest score."},
		{Name: "ZPOPMIN", Syntax: "key [count]", Needs: readWrite, run: popScored(ascending), Summary: "Removes the members with the lowest scores and gives them."},
		{Name: "ZPOPMAX", Syntax: "key [count]", Needs: readWrite, run: popScored(descending), Summary: "Removes the members with the highest scores and gives them."},
		{Name: "ZSCAN", Syntax: "key " + scanSyntax, Kind: Read, run: scanMembers(sorted), Summary: "Reads a sorted set, a page at a time."},
	}
}

// A direction is an order in which to read a sorted set.
type direction bool

const (
	ascending  direction = false
	descending direction = true
)

// read returns the members at these positions, which count in this direction.
func (d direction) read(k *values.Key, positions values.Range) []values.Member {
	if d == ascending {
		return k.Ranked(positions)
	}
	members := k.Ranked(positions.Mirror(k.Len))
	slices.Reverse(members)
	return members
}

type addOptions struct {
	updateRules
	countChanged, increment bool
}

func (o *addOptions) take(word string) bool {
	switch strings.ToUpper(word) {
	case "CH":
		o.countChanged = true
	case "INCR":
		o.increment = true
	default:
		return o.updateRules.take(word)
	}
	return true
}

func (o *addOptions) parse(words []string) (members []values.Member, err error) {
	for len(words) > 0 && o.take(words[0]) {
		words = words[1:]
	}
	switch {
	case len(words) == 0 || len(words)%2 != 0:
		return nil, errSyntax
	case o.nx && o.xx:
		return nil, redisError("XX and NX options at the same time are not compatible")
	case countTrue(o.nx, o.gt, o.lt) > 1:
		return nil, redisError("GT, LT, and/or NX options at the same time are not compatible")
	case o.increment && len(words) > 2:
		return nil, redisError("INCR option supports a single increment-element pair")
	}
	members = make([]values.Member, len(words)/2)
	for i := 0; i < len(members) && err == nil; i++ {
		members[i].Name = words[2*i+1]
		members[i].Score, err = parseScore(words[2*i])
	}
	return members, err
}

// allowScore is asked with NaN as the old score of a new member, which no comparison then refuses.
func (o *updateRules) allowScore(old, next float64) bool {
	isNew := math.IsNaN(old)
	refused := (o.nx && !isNew) || (o.xx && isNew) || (o.gt && next <= old) || (o.lt && next >= old)
	return !refused
}

func addScored(c *Call) error {
	o := addOptions{increment: c.Command.Name == "ZINCRBY"}
	members, err := o.parse(c.Args[1:])
	if err != nil {
		return err
	}
	if o.increment {
		if err := c.require(acl.Read, c.Args[0]); err != nil {
			return err
		}
	}
	return c.withKey(values.SortedSet, func(k *values.Key) error {
		if o.increment {
			return c.incrementScore(k, o, members[0])
		}
		before, changed := k.Len, int64(0)
		for _, m := range members {
			if old := scoreOrNaN(k, m.Name); o.allowScore(old, m.Score) && old != m.Score {
				c.ensure(k, values.SortedSet)
				k.Put(m)
				changed++
			}
		}
		if saveIf(changed > 0, k); o.countChanged {
			c.Out.Int(changed)
		} else {
			c.Out.Int(k.Len - before)
		}
		return nil
	})
}

func scoreOrNaN(k *values.Key, name string) float64 {
	if m, exists := k.Member(name); exists {
		return m.Score
	}
	return math.NaN()
}

func (c *Call) incrementScore(k *values.Key, o addOptions, m values.Member) error {
	old := scoreOrNaN(k, m.Name)
	m.Score += zeroIfNaN(old)
	switch {
	case !o.allowScore(old, m.Score):
		c.Out.Null()
		return nil
	case math.IsNaN(m.Score):
		return redisError("resulting score is not a number (NaN)")
	case m.Score != old:
		c.ensure(k, values.SortedSet)
		k.Put(m)
		k.Save()
	}
	c.Out.Double(m.Score)
	return nil
}

func (c *Call) scoreOrNull(m values.Member, exists bool) {
	if exists {
		c.Out.Double(m.Score)
	} else {
		c.Out.Null()
	}
}

func getScore(c *Call, k *values.Key) error {
	c.scoreOrNull(k.Member(c.Args[1]))
	return nil
}

func getScores(c *Call, k *values.Key) error { return c.forEachNamed(k, c.scoreOrNull) }

func rankMember(d direction) keyHandler {
	return func(c *Call, k *values.Key) error {
		switch m, exists := k.Member(c.Args[1]); {
		case !exists:
			c.Out.Null()
		case d == descending:
			c.Out.Int(k.Len - 1 - k.Rank(m))
		default:
			c.Out.Int(k.Rank(m))
		}
		return nil
	}
}

// writeScored writes members with their scores: in pairs in RESP3, unless flat.
func (c *Call) writeScored(members []values.Member, flat bool) {
	if flat = flat || c.Out.Protocol != resp.RESP3; flat {
		c.Out.Array(2 * len(members))
	} else {
		c.Out.Array(len(members))
	}
	for _, m := range members {
		if !flat {
			c.Out.Array(2)
		}
		c.Out.Bulk(m.Name)
		c.Out.Double(m.Score)
	}
}

func popScored(d direction) func(*Call) error {
	return func(c *Call) error {
		count, counted, err := c.popCount()
		if err != nil {
			return err
		}
		return c.withKey(values.SortedSet, func(k *values.Key) error {
			members := d.read(k, values.Range{To: min(count, k.Len)})
			deleteNamed(k, memberNames(members))
			c.writeScored(members, !counted)
			return nil
		})
	}
}
