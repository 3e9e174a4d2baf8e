package commands

import (
	"fmt"

	"github.com/park/park/internal/values"
)

func setCommands() []Command {
	const set = values.Set
	return []Command{
		{Name: "SADD", Syntax: "key member...", Flags: Grows, run: on(set, addToSet), Summary: "Adds members to a set."},
		{Name: "SREM", Syntax: "key member...", run: on(set, deleteMembers), Summary: "Removes members from a set."},
		{Name: "SCARD", Syntax: "key", Kind: Read, run: on(set, countElements), Summary: "Counts a set's members."},
		{Name: "SISMEMBER", Syntax: "key member", Kind: Read, run: on(set, hasMember), Summary: "Says whether a set has a member."},
		{Name: "SMISMEMBER", Syntax: "key member...", Kind: Read, run: on(set, hasMembers), Summary: "Says which of these members a set has."},
		{Name: "SMEMBERS", Syntax: "key", Kind: Read, run: on(set, listSet), Summary: "Lists a set's members."},
		{Name: "SPOP", Syntax: "key [count]", Needs: readWrite, run: popFromSet, Summary: "Removes some members and gives them."},
		{Name: "SRANDMEMBER", Syntax: "key [count]", Kind: Read, run: sampleSet, Summary: "Gives some members."},
		{Name: "SMOVE", Syntax: "source destination member", Needs: readWrite, run: moveMember, Summary: "Moves a member to another set."},
		{Name: "SSCAN", Syntax: "key " + scanSyntax, Kind: Read, run: scanMembers(set), Summary: "Lists a set, a page at a time."},
		{Name: "SINTER", Syntax: "key...", Kind: Read, run: combineSets(intersection), Summary: "Lists the members that all the sets have."},
		{Name: "SUNION", Syntax: "key...", Kind: Read, run: combineSets(union), Summary: "Lists the members that any of the sets has."},
		{Name: "SDIFF", Syntax: "key...", Kind: Read, run: combineSets(difference), Summary: "Lists the members that only the first set has."},
	}
}

func addToSet(c *Call, k *values.Key) error {
	c.ensure(k, values.Set)
	before := k.Len
	for _, name := range c.Args[1:] {
		k.Put(values.Member{Name: name})
	}
	saveIf(k.Len > before, k)
	c.Out.Int(k.Len - before)
	return nil
}

func hasMembers(c *Call, k *values.Key) error {
	return c.forEachNamed(k, func(_ values.Member, exists bool) { c.Out.Flag(exists) })
}

func (c *Call) writeSet(names []string) {
	c.Out.Set(len(names))
	for _, name := range names {
		c.Out.Bulk(name)
	}
}

func listSet(c *Call, k *values.Key) error {
	c.writeSet(memberNames(k.AllMembers()))
	return nil
}

func popFromSet(c *Call) error {
	count, counted, err := c.popCount()
	if err != nil {
		return err
	}
	return c.withKey(values.Set, func(k *values.Key) error {
		names := k.Pick(0, count)
		if deleteNamed(k, names); counted {
			c.writeSet(names)
		} else {
			c.writeFirst(names)
		}
		return nil
	})
}

// maxRepeatedBytes bounds SRANDMEMBER with a negative count, whose reply nothing else does.
const maxRepeatedBytes = 16 << 20

func sampleSet(c *Call) (err error) {
	count := int64(1)
	if len(c.Args) > 2 {
		return errSyntax
	}
	if len(c.Args) == 2 {
		if count, err = parseSignedCount(c.Args[1]); err != nil {
			return err
		}
	}
	return c.withKey(values.Set, func(k *values.Key) error {
		switch {
		case len(c.Args) == 1:
			c.writeFirst(k.Pick(0, 1))
		case count >= 0 || k.Len == 0:
			c.Out.Strings(k.Pick(0, max(count, 0)))
		default:
			return c.sampleWithRepeats(k, -count)
		}
		return nil
	})
}

func (c *Call) sampleWithRepeats(k *values.Key, count int64) error {
	const overheadBytes = 64
	var names []string
	for draw, bytes := int64(0), 0; draw < count; draw++ {
		names = append(names, k.Pick(draw, 1)...)
		if bytes += len(names[draw]) + overheadBytes; bytes > maxRepeatedBytes {
			return fmt.Errorf("a sample of %d members is over the limit of %d bytes", count, maxRepeatedBytes)
		}
	}
	c.Out.Strings(names)
	return nil
}

func moveMember(c *Call) error {
	from, err := c.keyToChange(c.Args[0], values.Set)
	if err != nil {
		return err
	}
	to, err := c.keyToChange(c.Args[1], values.Set)
	if err != nil && from.Kind != values.None {
		return err
	}
	m, exists := from.Member(c.Args[2])
	if c.Out.Flag(exists); !exists || from.Name == to.Name {
		return nil
	}
	if err := c.checkDestination(to); err != nil {
		return err
	}
	deleteNamed(from, c.Args[2:])
	c.ensure(to, values.Set)
	saveIf(to.Put(m), to)
	return nil
}

func combineSets(combine combination) func(*Call) error {
	return func(c *Call) error {
		inputs := make([]input, len(c.Args))
		for i, name := range c.Args {
			k, err := c.keyToRead(name, values.Set)
			if err != nil {
				return err
			}
			inputs[i].Key = k
		}
		c.writeSet(memberNames(combine(inputs, addScores)))
		return nil
	}
}
