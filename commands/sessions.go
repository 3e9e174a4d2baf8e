package commands

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/locks"
	"github.com/park/park/resp"
)

const (
	defaultSessionMillis = 10_000
	minSessionMillis     = 200
	secretLength         = 32
)

func sessionCommands() []Command {
	return []Command{
		{
			Name: "PARK.SESSION OPEN", Syntax: "[TTL ms] [NAME text]", Flags: Guarded | Grows | Random, run: openSession,
			Summary: "Opens a session, which belongs to no connection. Its TTL is 10 s by default, and at least 200 ms.",
			Reply:   "a handle, ID-SECRET; only the id is ever shown to others",
		},
		{
			Name: "PARK.SESSION KEEPALIVE", Syntax: "handle", Flags: Guarded, run: keepSessionAlive,
			Summary: "Gives a session its full TTL again.",
			Reply:   "the TTL, or NOSESSION",
		},
		{
			Name: "PARK.SESSION CLOSE", Syntax: "handle", Flags: Guarded, run: closeSession,
			Summary: "Ends a session. Its heartbeat nodes, locks, waits and claims go in the same step.",
			Reply:   "OK, also if it had ended",
		},
		{
			Name: "PARK.SESSION LIST", Syntax: "[AFTER session] [COUNT n]", Kind: Read, run: listSessions,
			Summary: "Lists sessions, oldest first: all for an administrator, and else the user's own.",
			Reply:   "records of id, name, user, address, ttl, remaining and age",
		},
		{
			Name: "PARK.SESSION INFO", Syntax: "session", Kind: Read, run: describeSession,
			Summary: "Shows a session, by its id, and what it holds.",
			Reply:   "the fields of PARK.SESSION LIST with nodes, locks, claims and waits, or nil",
		},
		{
			Name: "PARK.SESSION KILL", Syntax: "session", Flags: Guarded | Admin, run: killSession,
			Summary: "Ends anyone's session, by its id.",
			Reply:   "OK, or NOSESSION",
		},
	}
}

func openSession(c *Call) error {
	s := sessions.Session{TTL: defaultSessionMillis, Opened: c.Tx.Now, Name: c.Text(OptName), User: c.User, Address: c.Address}
	if c.Has(OptTTL) {
		s.TTL = c.Number(OptTTL)
	}
	if s.TTL < minSessionMillis {
		return fmt.Errorf("a session's TTL must be at least %d, not %d", minSessionMillis, s.TTL)
	}
	s.ID = c.Tx.NextRevision()
	digest := sha256.Sum256([]byte(c.Nonce + wire.Ordered(s.ID)))
	s.Secret = hex.EncodeToString(digest[:secretLength/2])
	sessions.Renew(c.Tx, &s)
	c.Out.Bulk(s.Handle())
	return nil
}

func keepSessionAlive(c *Call) error {
	s, err := sessions.Resolve(c.Tx, c.Args[0], c.User)
	if err != nil {
		return err
	}
	sessions.Renew(c.Tx, &s)
	c.Out.Int(s.TTL)
	return nil
}

func closeSession(c *Call) error {
	id, _, err := sessions.ParseHandle(c.Args[0])
	if err != nil {
		return err
	}
	if _, live := sessions.Get(c.Tx, id); live {
		s, err := sessions.Resolve(c.Tx, c.Args[0], c.User)
		if err != nil {
			return err
		}
		c.x.endSession(c.Tx, &s, keyspace.LockReleased)
	}
	c.Out.OK()
	return nil
}

func killSession(c *Call) error {
	s, live := sessions.Get(c.Tx, c.NumberAt(0))
	if !live {
		return resp.NoSession.Errorf("session %d has ended", c.NumberAt(0))
	}
	c.actor.Force = true // so that it is logged
	c.x.endSession(c.Tx, &s, keyspace.LockBroken)
	c.Out.OK()
	return nil
}

func listSessions(c *Call) error {
	var page []sessions.Session
	count := c.Count()
	for s := range sessions.After(c.Tx, c.Number(OptAfter)) {
		if !c.maySee(&s) {
			continue
		}
		if page = append(page, s); len(page) == count {
			break
		}
	}
	c.Tx.Pause()
	c.Out.Array(len(page))
	for i := range page {
		c.writeSession(&page[i], 0)
		c.spill()
	}
	return nil
}

func (c *Call) maySee(s *sessions.Session) bool { return c.access.Admin || s.User == c.User }

func (c *Call) writeSession(s *sessions.Session, moreFields int) {
	c.Out.Map(7 + moreFields)
	c.Out.IntField("id", s.ID)
	c.Out.Field("name", s.Name)
	c.Out.Field("user", s.User)
	c.Out.Field("address", s.Address)
	c.Out.IntField("ttl", s.TTL)
	c.Out.IntField("remaining", c.Tx.TTL(s.Deadline))
	c.Out.IntField("age", c.Tx.Now-s.Opened)
}

func describeSession(c *Call) error {
	s, live := sessions.Get(c.Tx, c.NumberAt(0))
	if !live || !c.maySee(&s) {
		c.Out.Null()
		return nil
	}
	c.writeSession(&s, 4)
	c.writeHoldings("nodes", s.ID, keyspace.Nodes, func(key string) { c.writeNodeName(nodes.At(c.Tx, key)) })
	c.writeHoldings("locks", s.ID, keyspace.Holders, func(key string) {
		lock, holder, _ := locks.At(c.Tx, key)
		c.Out.Map(3)
		c.Out.Field("lock", lock.Name)
		c.Out.IntField("db", int64(lock.DB))
		c.Out.IntField("token", holder.Token)
	})
	c.writeHoldings("claims", s.ID, keyspace.Claims, func(key string) { c.writeNodeName(nodes.ClaimedAt(c.Tx, key)) })
	c.writeHoldings("waits", s.ID, keyspace.Waiters, func(key string) {
		w, _ := waits.At(c.Tx, key)
		inv, _ := c.x.table.Parse(w.Words)
		c.Out.Map(2)
		c.Out.Field("command", inv.Command.Name)
		c.Out.Field("name", inv.Args[0])
	})
	return nil
}

func (c *Call) writeHoldings(field string, session int64, table keyspace.Table, write func(key string)) {
	keys := slices.Collect(sessions.Holdings(c.Tx, session, table))
	if table == keyspace.Nodes || table == keyspace.Claims {
		keys = slices.DeleteFunc(keys, func(key string) bool { return nodes.Dropped(c.Tx, key) })
	}
	c.Out.Bulk(field)
	c.Out.Array(len(keys))
	for _, key := range keys {
		write(key)
	}
}

func (c *Call) writeNodeName(n nodes.Node) {
	c.Out.Map(2)
	c.Out.Field("domain", n.Domain)
	c.Out.Field("node", n.Name)
}
