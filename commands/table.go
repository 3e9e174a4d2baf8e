package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
)

// A Table holds every command. It does not change, so any goroutine may use it.
type Table struct {
	// All lists the commands that can run, subcommands too, by group.
	All []*Command

	byName map[string]*Command // one-word commands, and the containers of subcommands
	roots  []*Command

	unrestricted *Access
}

// NewTable returns the table.
func NewTable() *Table {
	t := &Table{byName: map[string]*Command{}, unrestricted: &Access{everyName: true}}
	t.add(GroupNodes, nodeCommands())
	t.add(GroupNodes, claimCommands())
	t.add(GroupSessions, sessionCommands())
	t.add(GroupLocks, lockCommands())
	t.add(GroupLocks, electionCommands())
	t.add(GroupRetries, onceCommands())
	t.add(GroupPubSub, pubSubCommands())
	t.add(GroupTransactions, transactionCommands())
	t.addRedisTypes()
	t.add(GroupScripting, scriptCommands())
	t.add(GroupConnection, connectionCommands())
	t.add(GroupUsers, t.userCommands())
	t.add(GroupServer, serverCommands())
	t.add(GroupServer, memberCommands())
	t.add(GroupServer, cutoverCommands())
	t.add(GroupServer, sentinelCommands())
	t.add(GroupServer, probeCommands())
	return t
}

func (t *Table) add(group Group, family []Command) {
	for i := range family {
		c := &family[i]
		c.Group, c.Index, c.arguments = group, len(t.All), parseSyntax(c.Syntax)
		if c.Has(Guarded) {
			c.arguments = withGuards(c.arguments)
		}
		c.shape = shapeOf(c)
		if c.Needs == 0 {
			if c.Needs = acl.Read; c.Kind == Write {
				c.Needs = acl.Write
			}
		}
		container, _, _ := strings.Cut(c.ID(), "|")
		c.ruleNames = append(c.Categories(), c.ID(), container)
		t.All = append(t.All, c)

		root := c
		if name, _, isSubcommand := strings.Cut(c.Name, " "); isSubcommand {
			if root = t.byName[name]; root == nil {
				root = &Command{Name: name, Group: group, Index: -1, Summary: "A container for subcommands."}
			}
			root.Subcommands = append(root.Subcommands, c)
		}
		if t.byName[root.Name] == nil {
			t.byName[root.Name] = root
			t.roots = append(t.roots, root)
		}
	}
}

const guardSyntax = "[SESSION handle] [FENCE lock token] [ONCE id] [FORCE]"

// withGuards adds the options of every write, but for those that the command spells out.
func withGuards(arguments []argument) []argument {
	for _, guard := range parseSyntax(guardSyntax) {
		if !slices.ContainsFunc(arguments, func(a argument) bool { return a.token == guard.token }) {
			arguments = append(arguments, guard)
		}
	}
	return arguments
}

// Find returns the command or container with this name or ID, in any letter case, or nil.
func (t *Table) Find(name string) *Command {
	first, second, isSubcommand := strings.Cut(strings.ReplaceAll(name, "|", " "), " ")
	c := t.root(first)
	if c != nil && isSubcommand {
		return c.subcommand(second)
	}
	return c
}

func (t *Table) root(name string) *Command {
	var upper [24]byte
	if len(name) > len(upper) {
		return nil
	}
	for i, b := range []byte(name) {
		if 'a' <= b && b <= 'z' {
			b -= 'a' - 'A'
		}
		upper[i] = b
	}
	return t.byName[string(upper[:len(name)])]
}

func (c *Command) subcommand(name string) *Command {
	for _, sub := range c.Subcommands {
		if strings.EqualFold(sub.Name[len(c.Name)+1:], name) {
			return sub
		}
	}
	return nil
}

// resolve finds the command that words start with. Its errors are worded as Redis's,
// because client libraries match on them.
func (t *Table) resolve(words []string) (*Command, error) {
	c := t.root(words[0])
	switch {
	case c == nil:
		return nil, UnknownCommand(words)
	case c.Subcommands == nil || (len(words) == 1 && c.Index >= 0):
		return c, nil
	case len(words) == 1:
		return nil, c.wrongArity()
	}
	if sub := c.subcommand(words[1]); sub != nil {
		return sub, nil
	}
	if strings.EqualFold(words[1], "HELP") {
		names := make([]string, len(c.Subcommands))
		for i, sub := range c.Subcommands {
			names[i] = sub.Name[len(c.Name)+1:]
		}
		return nil, fmt.Errorf("%s takes %s; COMMAND DOCS %s describes them", c.Name, strings.Join(names, ", "), c.Name)
	}
	return nil, fmt.Errorf("unknown subcommand '%s'. Try %s HELP.", clip(words[1]), c.Name) //nolint:revive,staticcheck // Redis's text
}

// UnknownCommand is the error for words that name no command.
func UnknownCommand(words []string) error {
	var args strings.Builder
	for _, word := range words[1:] {
		room := maxQuotedBytes - args.Len()
		if room <= 0 {
			break
		}
		args.WriteString("'" + word[:min(len(word), room)] + "' ")
	}
	return fmt.Errorf("unknown command '%s', with args beginning with: %s", clip(words[0]), args.String())
}

func (c *Command) wrongArity() error {
	if c.IsPark() && c.Syntax != "" {
		return fmt.Errorf("wrong number of arguments for '%s' command: it takes %s", c.ID(), c.Syntax)
	}
	return fmt.Errorf("wrong number of arguments for '%s' command", c.ID())
}

const maxQuotedBytes = 128

// clip shortens a user's word for an error.
func clip(word string) string { return word[:min(len(word), maxQuotedBytes)] }
