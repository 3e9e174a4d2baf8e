package commands

import (
	"slices"
	"strings"

	"github.com/park/park/resp"
)

// public returns the commands and containers that clients may call.
func (t *Table) public() []*Command {
	return slices.DeleteFunc(slices.Clone(t.roots), func(c *Command) bool { return c.Has(Internal) })
}

// chosen returns the commands that the arguments name, with nil for an unknown one, or all.
func (c *Call) chosen() []*Command {
	if len(c.Args) == 0 {
		return c.x.table.public()
	}
	chosen := make([]*Command, len(c.Args))
	for i, name := range c.Args {
		if command := c.x.table.Find(name); command != nil && !command.Has(Internal) {
			chosen[i] = command
		}
	}
	return chosen
}

func countCommands(c *Call) error {
	c.Out.Int(int64(len(c.x.table.public())))
	return nil
}

func listCommands(c *Call) error {
	var ids []string
	for _, command := range c.x.table.public() {
		ids = append(ids, command.ID())
		for _, sub := range command.Subcommands {
			ids = append(ids, sub.ID())
		}
	}
	c.Out.Strings(ids)
	return nil
}

func describeCommands(c *Call) error {
	describeAll(c.Out, c.chosen())
	return nil
}

func describeAll(out *resp.Writer, all []*Command) {
	out.Array(len(all))
	for _, command := range all {
		if command == nil {
			out.Null()
		} else {
			command.describe(out)
		}
	}
}

// describe writes the ten fields of Redis 7's COMMAND.
func (c *Command) describe(out *resp.Writer) {
	out.Array(10)
	out.Bulk(c.ID())
	out.Int(int64(c.arity()))
	writeStatuses(out, c.flagWords())
	first, last, step := c.KeyPositions()
	out.Int(int64(first))
	out.Int(int64(last))
	out.Int(int64(step))
	writeStatuses(out, c.Categories())
	out.Set(0)   // tips
	out.Array(0) // key specifications
	describeAll(out, c.Subcommands)
}

// KeyPositions says which words are keys, as Redis does. A negative last counts from the end.
func (c *Command) KeyPositions() (first, last, step int) {
	s := &c.shape
	if s.space != KeySpace {
		return 0, 0, 0
	}
	if last = s.last; last >= 0 {
		last += c.nameWords()
	}
	return s.first + c.nameWords(), last, s.step
}

func writeStatuses(out *resp.Writer, words []string) {
	out.Set(len(words))
	for _, word := range words {
		out.Status(word)
	}
}

// arity counts the name too, and is negative for "at least".
func (c *Command) arity() int {
	switch {
	case c.Index < 0:
		return -2
	case c.shape.exact && c.Subcommands == nil:
		return c.shape.fewest + c.nameWords()
	}
	return -c.shape.fewest - c.nameWords()
}

type label struct {
	word    string
	applies bool
}

func labels(all ...label) (words []string) {
	for _, l := range all {
		if l.applies {
			words = append(words, l.word)
		}
	}
	return words
}

func (c *Command) flagWords() []string {
	return labels(
		label{"write", c.Kind == Write && c.Index >= 0}, label{"readonly", c.Kind == Read},
		label{"denyoom", c.Has(Grows)}, label{"admin", c.Has(Admin)}, label{"blocking", c.Has(Blocks)},
		label{"noscript", c.Has(NoScript) || c.Kind == Local}, label{"no_auth", c.Has(BeforeLogin)},
	)
}

func documentCommands(c *Call) error {
	documentAll(c.Out, slices.DeleteFunc(c.chosen(), func(command *Command) bool { return command == nil }))
	return nil
}

// documentAll writes COMMAND DOCS. redis-cli builds its help from it, and aborts on a field of the wrong type.
func documentAll(out *resp.Writer, all []*Command) {
	out.Map(len(all))
	for _, c := range all {
		out.Bulk(c.ID())
		out.Map(3 + countTrue(len(c.arguments) > 0, len(c.Subcommands) > 0))
		out.Field("summary", c.Summary)
		out.Field("since", "1.0.0")
		out.Field("group", string(c.Group))
		if len(c.arguments) > 0 {
			documentArguments(out, c.arguments)
		}
		if len(c.Subcommands) > 0 {
			out.Bulk("subcommands")
			documentAll(out, c.Subcommands)
		}
	}
}

func documentArguments(out *resp.Writer, all []argument) {
	out.Bulk("arguments")
	out.Array(len(all))
	for _, a := range all {
		flags := labels(label{"optional", a.optional}, label{"multiple", a.repeated})
		out.Map(2 + countTrue(a.token != "", len(flags) > 0, len(a.parts) > 0))
		out.Field("name", a.docName())
		out.Field("type", a.docType())
		if a.token != "" {
			out.Field("token", a.token)
		}
		if len(flags) > 0 {
			out.Bulk("flags")
			writeStatuses(out, flags)
		}
		if len(a.parts) > 0 {
			documentArguments(out, a.parts)
		}
	}
}

func (a *argument) docName() string {
	switch {
	case a.name != "":
		return a.name
	case a.token != "":
		return strings.ToLower(a.token)
	}
	return a.parts[0].docName() + "-" + a.docType()
}

func (a *argument) docType() string {
	_, _, isNumber := numberRange(a)
	switch {
	case a.choice:
		return "oneof"
	case len(a.parts) > 0:
		return "block"
	case a.name == "":
		return "pure-token"
	case isNumber:
		return "integer"
	}
	return "string"
}

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
