package commands

import (
	"math"
	"strings"

	"github.com/park/park/internal/values"
)

func popCommands() []Command {
	const left, right, ends = values.Left, values.Right, "source destination (LEFT|RIGHT) (LEFT|RIGHT)"
	return []Command{
		{Name: "LPOP", Syntax: "key [count]", Needs: readWrite, run: pop(left), Summary: "Takes elements from the head of a list."},
		{Name: "RPOP", Syntax: "key [count]", Needs: readWrite, run: pop(right), Summary: "Takes elements from the tail of a list."},
		{Name: "BLPOP", Syntax: "key... timeout", Flags: Blocks | NoScript, Needs: readWrite, run: popOrWait(left, "LPUSH"), Summary: "Takes the head of the first list that has one, or waits, for seconds or with 0 for ever."},
		{Name: "BRPOP", Syntax: "key... timeout", Flags: Blocks | NoScript, Needs: readWrite, run: popOrWait(right, "RPUSH"), Summary: "Takes the tail of the first list that has one, or waits."},
		{Name: "LMOVE", Syntax: ends, Needs: readWrite, run: moveBetweenEnds, Summary: "Moves an element from one list to another."},
		{Name: "BLMOVE", Syntax: ends + " timeout", Flags: Blocks | NoScript, Needs: readWrite, run: moveBetweenEnds, Summary: "Moves an element from one list to another, or waits for one."},
		{Name: "RPOPLPUSH", Syntax: "source destination", Needs: readWrite, run: moveTailToHead, Summary: "Moves the tail of one list to the head of another."},
		{Name: "BRPOPLPUSH", Syntax: "source destination timeout", Flags: Blocks | NoScript, Needs: readWrite, run: moveTailToHead, Summary: "Moves the tail of one list to the head of another, or waits for one."},
	}
}

func pop(end values.End) func(*Call) error {
	return func(c *Call) error {
		if len(c.Args) > 2 {
			return c.Command.wrongArity()
		}
		count, counted, err := c.popCount()
		if err != nil {
			return err
		}
		return c.withKey(values.List, func(k *values.Key) error {
			popped := k.Pop(end, count)
			switch {
			case !counted:
				c.writeFirst(popped)
			case k.Kind == values.None:
				c.Out.NullArray()
			default:
				c.Out.Strings(popped)
			}
			saveIf(len(popped) > 0, k)
			return nil
		})
	}
}

// timeout returns the last argument of a blocking command in milliseconds, rounded up.
func (c *Call) timeout() (int64, error) {
	if !c.Command.Has(Blocks) {
		return 0, nil
	}
	seconds, err := parseScore(c.Args[len(c.Args)-1])
	switch {
	case err != nil:
		return 0, redisError("timeout is not a float or out of range")
	case seconds < 0:
		return 0, redisError("timeout is negative")
	}
	return int64(min(math.Ceil(seconds*1000), maxMillis)), nil
}

// listToPop returns a list, and whether the command may take from it now. A command that
// is waiting keeps its turn, and goes on waiting if the name comes to hold something else.
func (c *Call) listToPop(name string) (k *values.Key, ready bool, err error) {
	k, err = c.keyToChange(name, values.List)
	if ready = err == nil && k.Len > 0; c.waiter != nil {
		return k, ready && c.isFirstIn(popQueue(c.DB, name)), nil
	}
	return k, ready, err
}

// waitForLists is wait, for any of these lists to get an element.
func (c *Call) waitForLists(timeout int64, names []string) error {
	queues := make([]string, len(names))
	for i, name := range names {
		if err := c.checkNameSize(name); err != nil {
			return err
		}
		queues[i] = popQueue(c.DB, name)
	}
	return c.wait(timeout, queues...)
}

func popOrWait(end values.End, undo string) func(*Call) error {
	return func(c *Call) error {
		timeout, err := c.timeout()
		if err != nil {
			return err
		}
		names := c.Args[:len(c.Args)-1]
		for _, name := range names {
			k, ready, err := c.listToPop(name)
			if err != nil {
				return err
			}
			if ready {
				element := k.Pop(end, 1)[0]
				k.Save()
				c.giveBack = []string{undo, name, element}
				c.Out.Strings([]string{name, element})
				return nil
			}
		}
		if err := c.waitForLists(timeout, names); err != nil {
			return err
		}
		c.Out.NullArray()
		return nil
	}
}

func parseEnd(word string) (end values.End, ok bool) {
	return values.End(strings.EqualFold(word, "RIGHT")), strings.EqualFold(word, "RIGHT") || strings.EqualFold(word, "LEFT")
}

func moveBetweenEnds(c *Call) error {
	from, fromOK := parseEnd(c.Args[2])
	to, toOK := parseEnd(c.Args[3])
	if !fromOK || !toOK {
		return errSyntax
	}
	return c.moveElement(from, to)
}

func moveTailToHead(c *Call) error { return c.moveElement(values.Right, values.Left) }

func (c *Call) moveElement(from, to values.End) error {
	timeout, err := c.timeout()
	if err != nil {
		return err
	}
	source, ready, err := c.listToPop(c.Args[0])
	if err != nil {
		return err
	}
	if !ready {
		return c.nothingToMove(timeout)
	}
	element, destination := source.Pop(from, 1)[0], source
	if c.Args[1] != source.Name {
		source.Save()
		if destination, err = c.keyToChange(c.Args[1], values.List); err != nil {
			return err
		}
	}
	if err := c.checkDestination(destination); err != nil {
		return err
	}
	c.ensure(destination, values.List)
	destination.Push(to, element)
	destination.Save()
	c.Out.Bulk(element)
	return nil
}

func (c *Call) nothingToMove(timeout int64) error {
	if c.Command.Has(Blocks) {
		if err := c.waitForLists(timeout, c.Args[:1]); err != nil {
			return err
		}
	}
	if c.waiter != nil {
		c.Out.NullArray() // Redis's reply to a timeout, whatever the command
	} else {
		c.Out.Null()
	}
	return nil
}
