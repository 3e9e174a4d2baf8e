package commands

import (
	"fmt"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/locks"
)

func electionCommands() []Command {
	return []Command{
		{
			Name: "PARK.CAMPAIGN", Syntax: "name value SESSION handle [WAIT ms] [OWNER label]", Flags: Guarded | Grows, run: campaign,
			Summary: "Stands for election. An election is an exclusive lock with a value, and its term is a fencing token.",
			Reply:   "the term, or nil",
		},
		{
			Name: "PARK.LEADER", Syntax: "name [AFTER term] [WAIT ms]", Kind: Read, run: leader,
			topic:   func(args []string) string { return keyspace.LockChannels + args[0] },
			Summary: "Reads who leads an election; with AFTER, only a leader of a later term.",
			Reply:   "value, term and session, or nil",
		},
		{
			Name: "PARK.PROCLAIM", Syntax: "name term value", Flags: Guarded | Grows, run: proclaim,
			Summary: "Changes the leader's value within its term.",
			Reply:   "1, or 0 if that term has ended",
		},
		{
			Name: "PARK.RESIGN", Syntax: "name term", Flags: Guarded, run: unlock,
			Summary: "Ends a term, and elects the next candidate.",
			Reply:   "1, or 0 if that term has ended",
		},
	}
}

func campaign(c *Call) error { return c.acquire(locks.Holder{Elected: true, Value: c.Args[1]}) }

func leader(c *Call) error {
	l := locks.Lock{DB: c.DB, Name: c.Args[0]}
	first := l.Oldest(c.Tx)
	if !first.Elected || first.Token <= c.Number(OptAfter) {
		return c.nothingNew()
	}
	c.Out.Map(3)
	c.Out.Field("value", first.Value)
	c.Out.IntField("term", first.Token)
	c.Out.IntField("session", first.Session)
	return nil
}

func proclaim(c *Call) error {
	return c.asHolder(func(l *locks.Lock, h *locks.Holder) error {
		if !h.Elected {
			return fmt.Errorf("%s was taken with PARK.LOCK, so it has no value to proclaim", l.Name)
		}
		l.Proclaim(c.Tx, h, c.Args[2])
		return nil
	})
}
