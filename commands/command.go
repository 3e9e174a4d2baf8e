// Package commands is the one table of commands, with the handlers of those that use
// replicated state. It is deterministic: time and secrets come in as arguments, and
// replies and events go out as values.
package commands

import (
	"strings"

	"github.com/park/park/internal/acl"
)

// A Kind says which path a command takes through a member.
type Kind uint8

// The kinds of command.
const (
	// Write goes through the log, and its handler runs on every member.
	Write Kind = iota
	// Read runs on one member, once that has seen every acknowledged write.
	Read
	// Instant runs on one member at once, leader or not.
	Instant
	// Local has no handler here: it needs the connection or the member, so the server binds it.
	Local
)

// Flags are a command's other properties.
type Flags uint16

// The flags.
const (
	// Grows marks a write that is refused when the stored data is at its limit.
	Grows Flags = 1 << iota
	// Blocks marks a command that may wait even without a WAIT option.
	Blocks
	// Admin marks a command that no category but @admin and @dangerous gives.
	Admin
	// BeforeLogin marks a command that needs no login.
	BeforeLogin
	// Open marks a command that a user has unless a rule takes it away, because client libraries need it to connect.
	Open
	// NoScript marks a command that a script may not call.
	NoScript
	// Scripted marks a write that the leader must rehearse, because it runs Lua.
	Scripted
	// Random marks a write that needs Request.Nonce.
	Random
	// Guarded marks a write that takes SESSION, FENCE, ONCE and FORCE.
	Guarded
	// Internal marks a command that members send and clients cannot.
	Internal
	// Deferred marks a write whose reply may be a placeholder, for FillIn.
	Deferred
)

// A Group is a family of commands: a section of the reference, and a topic of redis-cli's help.
type Group string

// The groups. Those that Redis has too keep its names.
const (
	GroupNodes        Group = "nodes"
	GroupSessions     Group = "sessions"
	GroupLocks        Group = "locks"
	GroupRetries      Group = "retries"
	GroupPubSub       Group = "pubsub"
	GroupTransactions Group = "transactions"
	GroupKeys         Group = "generic"
	GroupStrings      Group = "string"
	GroupHashes       Group = "hash"
	GroupSets         Group = "set"
	GroupSortedSets   Group = "sorted-set"
	GroupLists        Group = "list"
	GroupScripting    Group = "scripting"
	GroupConnection   Group = "connection"
	GroupUsers        Group = "acl"
	GroupServer       Group = "server"
)

// A Command is declared once, and drives dispatch, arity, routing, access control,
// COMMAND DOCS and the reference page.
type Command struct {
	// Name is in upper case. A subcommand's has two words.
	Name string
	// Syntax lists the arguments, in the notation that parseSyntax describes.
	Syntax  string
	Summary string
	// Reply describes the reply of a command that Redis lacks.
	Reply string
	Kind  Kind
	Flags Flags
	// Needs are the rights that the caller must have on each key, domain or lock that
	// the command names. If it is left out, a Write needs acl.Write and the rest acl.Read.
	Needs acl.Rights

	run func(*Call) error
	// topic names the channel whose events may end the wait of a Read.
	topic func(args []string) string
	// rewrite changes the words before they enter the log, to keep a secret out of it.
	rewrite func(words []string) ([]string, error)

	// The table fills in the rest.
	Group Group
	// Index is the command's position in Table.All.
	Index       int
	Subcommands []*Command
	arguments   []argument
	shape       shape
	ruleNames   []string // what an ACL rule can call it
}

// Has reports whether the command has any of these flags.
func (c *Command) Has(flags Flags) bool { return c.Flags&flags != 0 }

// ID is the name that Redis's errors and listings use, such as "client|list".
func (c *Command) ID() string { return strings.ToLower(strings.ReplaceAll(c.Name, " ", "|")) }

// IsPark reports whether this is one of Park's own commands.
func (c *Command) IsPark() bool { return strings.HasPrefix(c.Name, "PARK.") }

// nameWords is 2 for a subcommand, and else 1.
func (c *Command) nameWords() int { return 1 + strings.Count(c.Name, " ") }
