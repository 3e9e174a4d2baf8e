package commands

import (
	"errors"
	"strconv"

	"github.com/park/park/resp"
)

// Databases is how many databases SELECT chooses from.
const Databases = 16

func connectionCommands() []Command {
	return []Command{
		{
			Name: "HELLO", Syntax: "[protover [AUTH username password] [SETNAME clientname]]", Kind: Local, Flags: BeforeLogin,
			Summary: "Chooses RESP2 or RESP3, and may log in.",
		},
		{Name: "AUTH", Syntax: "[username] password", Kind: Local, Flags: BeforeLogin, Summary: "Logs in."},
		{Name: "PING", Syntax: "[message]", Kind: Instant, Flags: Open, run: ping, Summary: "Answers PONG, or the message."},
		{Name: "ECHO", Syntax: "message", Kind: Instant, Flags: Open, run: echo, Summary: "Answers the message."},
		{Name: "QUIT", Kind: Local, Flags: BeforeLogin, Summary: "Closes the connection."},
		{Name: "RESET", Kind: Local, Flags: BeforeLogin, Summary: "Returns the connection to its first state."},
		{Name: "SELECT", Syntax: "index", Kind: Local, Flags: Open, run: selectDB, Summary: "Chooses database 0 to 15 for keys and locks. Domains belong to none."},
		{Name: "CLIENT ID", Kind: Local, Flags: Open, Summary: "Gives the connection's id on this member."},
		{Name: "CLIENT SETNAME", Syntax: "connection-name", Kind: Local, Flags: Open, Summary: "Names the connection."},
		{Name: "CLIENT GETNAME", Kind: Local, Flags: Open, Summary: "Gives the connection's name."},
		{Name: "CLIENT SETINFO", Syntax: "(LIB-NAME libname|LIB-VER libver)", Kind: Local, Flags: Open, Summary: "Notes which library made the connection."},
		{Name: "CLIENT INFO", Kind: Local, Flags: Open, Summary: "Describes the connection."},
		{Name: "CLIENT LIST", Kind: Local, Flags: Admin, Summary: "Describes this member's connections."},
		{Name: "CLIENT KILL", Syntax: "(ID client-id|ADDR address|USER username)", Kind: Local, Flags: Admin, Summary: "Closes other connections of this member."},
		{
			Name: "CLIENT TRACKING", Syntax: "(ON|OFF) [REDIRECT client-id] [PREFIX prefix]... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]", Kind: Local, Flags: Open,
			Summary: "Asks to be told when plain keys that the connection has read change.",
		},
		{Name: "CLIENT CACHING", Syntax: "(YES|NO)", Kind: Local, Flags: Open, Summary: "Says whether the next command's keys are tracked."},
		{Name: "CLIENT NO-EVICT", Syntax: "(ON|OFF)", Kind: Instant, Flags: Open, run: answerOK, Summary: "Answers OK: no client is evicted."},
		{Name: "CLIENT NO-TOUCH", Syntax: "(ON|OFF)", Kind: Instant, Flags: Open, run: answerOK, Summary: "Answers OK: no key is evicted."},
	}
}

func serverCommands() []Command {
	return []Command{
		{Name: "INFO", Syntax: "[section...]", Kind: Local, Flags: Open, Summary: "Describes this member. INFO raft gives its role, leader, term and revision."},
		{Name: "COMMAND", Kind: Instant, Flags: Open, run: describeCommands, Summary: "Describes every command."},
		{Name: "COMMAND INFO", Syntax: "[command-name...]", Kind: Instant, Flags: Open, run: describeCommands, Summary: "Describes commands."},
		{Name: "COMMAND DOCS", Syntax: "[command-name...]", Kind: Instant, Flags: Open, run: documentCommands, Summary: "Gives the help for commands."},
		{Name: "COMMAND COUNT", Kind: Instant, Flags: Open, run: countCommands, Summary: "Counts the commands."},
		{Name: "COMMAND LIST", Kind: Instant, Flags: Open, run: listCommands, Summary: "Lists the commands' names."},
	}
}

func ping(c *Call) error {
	switch len(c.Args) {
	case 0:
		c.Out.Status("PONG")
		return nil
	case 1:
		return echo(c)
	}
	return c.Command.wrongArity()
}

func echo(c *Call) error {
	c.Out.Bulk(c.Args[0])
	return nil
}

func answerOK(c *Call) error {
	c.Out.OK()
	return nil
}

func answerNone(c *Call) error {
	c.Out.Array(0)
	return nil
}

func refuseCluster(*Call) error {
	return resp.Err.Errorf("This instance has cluster support disabled")
}

// ParseDatabase reads SELECT's argument.
func ParseDatabase(word string) (uint8, error) {
	db, err := strconv.Atoi(word)
	switch {
	case err != nil:
		return 0, errNotInteger
	case db < 0 || db >= Databases:
		return 0, errors.New("DB index is out of range")
	}
	return uint8(db), nil
}

// selectDB serves transactions and scripts; the server handles a connection's own SELECT.
func selectDB(c *Call) error {
	db, err := ParseDatabase(c.Args[0])
	if err == nil {
		c.DB = db
		c.Out.OK()
	}
	return err
}

// RunsInTransaction reports whether MULTI can queue the command.
func (c *Command) RunsInTransaction() bool { return c.run != nil }
