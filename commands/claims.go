package commands

import (
	"strconv"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/nodes"
)

func claimCommands() []Command {
	return []Command{
		{
			Name: "PARK.CLAIM", Syntax: "domain SESSION handle [TTL ms] [WAIT ms]",
			Flags: Guarded, Needs: acl.Read | acl.Write, run: claim,
			Summary: "Takes the oldest unclaimed node of a work queue. It is offered again when the session or the TTL ends; PARK.DEL acknowledges it.",
			Reply:   "a node with attempts, or nil",
		},
		{
			Name: "PARK.UNCLAIM", Syntax: "domain node SESSION handle [DELAY ms] [IFCREATED created] [IFATTEMPTS n]",
			Flags: Guarded, run: unclaim,
			Summary: "Offers a claimed node again, at once or after DELAY. IFCREATED and IFATTEMPTS name one claim, should the session have claimed a node of that name again since.",
			Reply:   "1, or 0 if this session has no claim on it",
		},
	}
}

func claim(c *Call) error {
	d := nodes.GetDomain(c.Tx, c.Args[0])
	n, attempts, ok := d.Claim(c.Tx, c.actor.Session, c.Number(OptTTL))
	if !ok {
		return c.waitOrNull(claimQueue(d.Name))
	}
	c.giveBack = []string{
		"PARK.UNCLAIM", d.Name, n.Name, "SESSION", c.Text(OptSession),
		"IFCREATED", strconv.FormatInt(n.Created, 10), "IFATTEMPTS", strconv.FormatInt(attempts, 10),
	}
	c.writeNode(&n, 1)
	c.Out.IntField("attempts", attempts)
	return nil
}

func unclaim(c *Call) error {
	d := nodes.GetDomain(c.Tx, c.Args[0])
	n, _ := d.Get(c.Tx, c.Args[1])
	current := (!c.Has(OptIfCreated) || c.Number(OptIfCreated) == n.Created) &&
		(!c.Has(OptIfAttempts) || c.Number(OptIfAttempts) == d.Attempts(c.Tx, &n))
	c.Out.Flag(current && d.Unclaim(c.Tx, c.actor, c.Args[1], c.Number(OptDelay)))
	return nil
}
