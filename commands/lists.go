package commands

import (
	"math"
	"slices"
	"strings"

	"github.com/park/park/internal/values"
)

func redisListCommands() []Command {
	const list, left, right = values.List, values.Left, values.Right
	return []Command{
		{Name: "LPUSH", Syntax: "key element...", Flags: Grows, run: on(list, push(left)), Summary: "Adds elements at the head of a list."},
		{Name: "RPUSH", Syntax: "key element...", Flags: Grows, run: on(list, push(right)), Summary: "Adds elements at the tail of a list."},
		{Name: "LPUSHX", Syntax: "key element...", Flags: Grows, run: on(list, pushIfExists(left)), Summary: "Adds elements at the head of a list that exists."},
		{Name: "RPUSHX", Syntax: "key element...", Flags: Grows, run: on(list, pushIfExists(right)), Summary: "Adds elements at the tail of a list that exists."},
		{Name: "LLEN", Syntax: "key", Kind: Read, run: on(list, countElements), Summary: "Counts a list's elements."},
		{Name: "LINDEX", Syntax: "key index", Kind: Read, run: on(list, getElement), Summary: "Reads the element at a position."},
		{Name: "LSET", Syntax: "key index element", Flags: Grows, run: on(list, setElement), Summary: "Replaces the element at a position."},
		{Name: "LRANGE", Syntax: "key start stop", Kind: Read, run: getElements, Summary: "Reads the elements between two positions."},
		{Name: "LTRIM", Syntax: "key start stop", run: trimList, Summary: "Keeps only the elements between two positions."},
		{Name: "LREM", Syntax: "key count element", run: removeElements, Summary: "Removes copies of an element: from the head, from the tail if count is negative, or all if it is 0."},
		{Name: "LINSERT", Syntax: "key (BEFORE|AFTER) pivot element", Flags: Grows, run: insertElement, Summary: "Adds an element beside another."},
	}
}

func push(end values.End) keyHandler {
	return func(c *Call, k *values.Key) error {
		c.ensure(k, values.List)
		for _, element := range c.Args[1:] {
			k.Push(end, element)
		}
		k.Save()
		return countElements(c, k)
	}
}

func pushIfExists(end values.End) keyHandler {
	return func(c *Call, k *values.Key) error {
		if k.Kind == values.None {
			return countElements(c, k)
		}
		return push(end)(c, k)
	}
}

// parseIndex reads a position in a list, where -1 is the last.
func parseIndex(word string, k *values.Key) (index int64, inRange bool, err error) {
	if index, err = parseInteger(word); index < 0 {
		index += k.Len
	}
	return index, 0 <= index && index < k.Len, err
}

func getElement(c *Call, k *values.Key) error {
	index, inRange, err := parseIndex(c.Args[1], k)
	if err != nil && k.Kind != values.None {
		return err
	}
	c.bulkOrNull(k.Element(index), inRange)
	return nil
}

func setElement(c *Call, k *values.Key) error {
	index, inRange, err := parseIndex(c.Args[1], k)
	switch {
	case k.Kind == values.None:
		return errNoSuchKey
	case err != nil:
		return err
	case !inRange:
		return redisError("index out of range")
	}
	k.SetElement(index, c.Args[2])
	k.Save()
	c.Out.OK()
	return nil
}

func getElements(c *Call) error {
	return c.withPositions(values.List, func(k *values.Key, r values.Range) {
		c.Out.Array(int(r.Len()))
		for i := range r.Len() {
			c.Out.Bulk(k.Element(r.From + i))
		}
	})
}

func trimList(c *Call) error {
	return c.withPositions(values.List, func(k *values.Key, kept values.Range) {
		k.Pop(values.Right, k.Len-kept.To)
		k.Pop(values.Left, kept.From)
		k.Save()
		c.Out.OK()
	})
}

func removeElements(c *Call) error {
	count, err := parseInteger(c.Args[1])
	if err != nil {
		return err
	}
	from := values.Left
	if count < 0 {
		from, count = values.Right, -count
	}
	if count <= 0 { // the lowest integer stays negative
		count = math.MaxInt64
	}
	return c.withKey(values.List, func(k *values.Key) error {
		matches := func(element string) bool { return element == c.Args[2] }
		found, span := k.Find(from, c.Args[2], count)
		k.Splice(span, func(elements []string) []string { return slices.DeleteFunc(elements, matches) })
		saveIf(found > 0, k)
		c.Out.Int(found)
		return nil
	})
}

func insertElement(c *Call) error {
	position := slices.Index([]string{"BEFORE", "AFTER"}, strings.ToUpper(c.Args[1]))
	if position < 0 {
		return errSyntax
	}
	return c.withKey(values.List, func(k *values.Key) error {
		found, span := k.Find(values.Left, c.Args[2], 1)
		if found == 0 && k.Kind != values.None {
			c.Out.Int(-1)
			return nil
		}
		k.Splice(span, func(pivot []string) []string { return slices.Insert(pivot, position, c.Args[3]) })
		k.Save()
		return countElements(c, k)
	})
}
