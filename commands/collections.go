package commands

import (
	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/values"
	"github.com/park/park/resp"
)

// ensure starts a collection if there is none.
func (c *Call) ensure(k *values.Key, kind values.Kind) {
	if k.Kind == values.None {
		k.Become(kind, c.User, c.Address)
	}
}

// saveIf saves a collection only if it has changed, since saving fails those who WATCH it.
func saveIf(changed bool, k *values.Key) {
	if changed {
		k.Save()
	}
}

func countElements(c *Call, k *values.Key) error {
	c.Out.Int(k.Len)
	return nil
}

func hasMember(c *Call, k *values.Key) error {
	_, exists := k.Member(c.Args[1])
	c.Out.Flag(exists)
	return nil
}

// forEachNamed replies with what write gives for each member named after the key.
func (c *Call) forEachNamed(k *values.Key, write func(m values.Member, exists bool)) error {
	weight := c.Out.Weight
	c.Out.Array(len(c.Args) - 1)
	for _, name := range c.Args[1:] {
		write(k.Member(name))
		if err := checkGathered(c.Out, weight); err != nil {
			return err
		}
	}
	return nil
}

func deleteMembers(c *Call, k *values.Key) error {
	c.Out.Int(deleteNamed(k, c.Args[1:]))
	return nil
}

func deleteNamed(k *values.Key, names []string) (deleted int64) {
	for _, name := range names {
		if k.Delete(name) {
			deleted++
		}
	}
	saveIf(deleted > 0, k)
	return deleted
}

func memberNames(members []values.Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name
	}
	return names
}

// popCount reads the count that may follow the key of a command that pops.
func (c *Call) popCount() (count int64, given bool, err error) {
	switch {
	case len(c.Args) == 1:
		return 1, false, nil
	case len(c.Args) > 2:
		return 0, true, errSyntax
	}
	if count, err = parseInteger(c.Args[1]); err != nil || count < 0 {
		return 0, true, errNotPositive
	}
	return count, true, nil
}

// writeFirst writes the first of the words, or nil.
func (c *Call) writeFirst(words []string) {
	if len(words) == 0 {
		c.Out.Null()
	} else {
		c.Out.Bulk(words[0])
	}
}

// storeMembers replaces the key in the first argument, and replies with its new size.
func (c *Call) storeMembers(kind values.Kind, members []values.Member) error {
	k := c.key(c.Args[0])
	if err := remove(k); err != nil {
		return err
	}
	for _, m := range members {
		c.ensure(k, kind)
		k.Put(m)
	}
	k.Save()
	return countElements(c, k)
}

func scanMembers(kind values.Kind) func(*Call) error {
	return func(c *Call) error {
		s, err := parseCursor(c.Args[1])
		if err != nil {
			return err
		}
		return c.withKey(kind, func(k *values.Key) error {
			if err := s.parseOptions(c.Args[2:], false); err != nil && k.Kind != values.None {
				return err
			}
			c.writePage(s.members(k, kind))
			return nil
		})
	}
}

func (s *scan) members(k *values.Key, kind values.Kind) (next uint64, words []string) {
	members, next := k.Members(s.Page)
	for _, m := range members {
		switch {
		case !glob.Match(s.pattern, m.Name):
		case kind == values.Hash:
			words = append(words, m.Name, m.Value)
		case kind == values.SortedSet:
			words = append(words, m.Name, resp.FormatDouble(m.Score))
		default:
			words = append(words, m.Name)
		}
	}
	return next, words
}
