package commands

import (
	"errors"
	"slices"
	"strconv"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
	"github.com/park/park/internal/waits"
	"github.com/park/park/locks"
	"github.com/park/park/resp"
)

func lockCommands() []Command {
	return []Command{
		{
			Name: "PARK.LOCK", Syntax: "name [TTL ms] [SESSION handle] [WAIT ms] [OWNER label] [SHARED|PERMITS n]",
			Flags: Guarded | Grows, run: lock,
			Summary: "Takes a lock until its TTL or its session ends; it needs one of them. WAIT queues for it, and WAIT 0 for ever.",
			Reply:   "the fencing token, nil, or HELD and the token if the session holds it already",
		},
		{
			Name: "PARK.UNLOCK", Syntax: "name token", Flags: Guarded, run: unlock,
			Summary: "Releases a lock and grants it to the next in line. FORCE breaks another user's, or deletes the plain key with that token.",
			Reply:   "1, or 0 if that token no longer holds it",
		},
		{
			Name: "PARK.EXTEND", Syntax: "name token ms", Flags: Guarded, run: extend,
			Summary: "Makes a lock's TTL end this long from now.",
			Reply:   "1, or 0 if that token no longer holds it",
		},
		{
			Name: "PARK.CHECK", Syntax: "name token [ONCE id]", Kind: Read, run: check,
			Summary: "Checks that a token holds a lock. Inside MULTI it guards the whole transaction.",
			Reply:   "OK, or FENCED",
		},
		{
			Name: "PARK.TOKEN", Syntax: "key value", Kind: Read, run: tokenOfKey,
			Summary: "Gives a SETNX lock a fencing token, good for FENCE and PARK.CHECK.",
			Reply:   "the revision at which the key took that value, or nil if it holds another",
		},
		{
			Name: "PARK.LOCKINFO", Syntax: "name", Kind: Read, run: describeLock,
			Summary: "Shows who holds a lock and who waits for it, in order. A plain key of that name is a holder in mode key.",
			Reply:   "holders and waiters, each with token, owner, user, address, session, age, ttl and mode",
		},
		{
			Name: "PARK.LOCKS", Syntax: "[PREFIX prefix] [AFTER last] [COUNT n] [KEYS]", Kind: Read, run: listLocks,
			Summary: "Lists the locks and elections that are held, and with KEYS the plain keys too.",
			Reply:   "names, sorted",
		},
		{
			Name: "PARK.LOCKHISTORY", Syntax: "name [COUNT n]", Kind: Local,
			Summary: "Reads a lock's latest events, as far as this member's history reaches.",
			Reply:   "events, oldest first",
		},
	}
}

func (inv *Invocation) lockMode() locks.Mode {
	if inv.Has(OptShared) {
		return locks.Shared
	}
	return locks.Mode(inv.Number(OptPermits))
}

func lock(c *Call) error {
	if !c.Has(OptTTL) && !c.Has(OptSession) {
		return errors.New("PARK.LOCK needs TTL or SESSION, so that a crashed holder cannot keep the lock for ever")
	}
	return c.acquire(locks.Holder{})
}

// acquire grants the lock to h if there is room and no one has waited longer.
// A reader does not pass a waiting writer, so readers cannot starve it.
func (c *Call) acquire(h locks.Holder) error {
	l, mode := locks.Get(c.Tx, c.DB, c.Args[0]), c.lockMode()
	if l.Holders > 0 {
		if err := mode.CheckMix(l.Name, l.Mode); err != nil {
			return err
		}
	}
	if token, held := l.HeldBy(c.Tx, c.actor.Session, c.Text(OptOwner)); held {
		return resp.Held.Errorf("%d", token)
	}
	queue := lockQueue(l.DB, l.Name)
	if !l.HasRoom(mode) || !c.isFirstIn(queue) || values.Exists(c.Tx, l.DB, l.Name) {
		return c.waitOrNull(queue)
	}
	h.Session, h.Owner, h.User, h.Address = c.actor.Session, c.Text(OptOwner), c.User, c.Address
	if c.Has(OptTTL) {
		h.Deadline = c.Tx.Now + c.Number(OptTTL)
	}
	l.Grant(c.Tx, mode, &h)
	if c.waiter != nil || c.Has(OptOnce) {
		c.giveBack = []string{"PARK.UNLOCK", l.Name, strconv.FormatInt(h.Token, 10)}
	}
	c.Out.Int(h.Token)
	return nil
}

func (c *Call) isFirstIn(queue string) bool {
	head, queued := waits.Head(c.Tx, queue)
	return !queued || (c.waiter != nil && c.waiter.ID == head)
}

// asHolder runs change if the token in the second argument holds the lock in the first, and replies 1 or 0.
func (c *Call) asHolder(change func(*locks.Lock, *locks.Holder) error) error {
	l := locks.Get(c.Tx, c.DB, c.Args[0])
	h, holds := l.Holder(c.Tx, c.NumberAt(1))
	c.Out.Flag(holds)
	switch {
	case !holds:
		return nil
	case h.User != c.User && !c.actor.Force: // tokens are public, so they prove nothing
		return resp.Denied.Errorf("lock %s was taken by another user", l.Name)
	}
	return change(&l, &h)
}

func unlock(c *Call) error {
	if c.actor.Force && c.keyHasToken(c.Args[0], c.NumberAt(1)) {
		k := values.Get(c.Tx, c.DB, c.Args[0])
		c.Out.Flag(k.Remove())
		return nil
	}
	return c.asHolder(func(l *locks.Lock, h *locks.Holder) error {
		how := keyspace.LockReleased
		if c.actor.Force {
			how = keyspace.LockBroken
		}
		l.Release(c.Tx, h, how)
		return nil
	})
}

func extend(c *Call) error {
	return c.asHolder(func(l *locks.Lock, h *locks.Holder) error {
		l.Extend(c.Tx, h, c.NumberAt(2))
		return nil
	})
}

func check(c *Call) error {
	c.Out.OK()
	return c.checkFence(c.Args[0], c.NumberAt(1))
}

func (c *Call) checkFence(name string, token int64) error {
	l := locks.Lock{DB: c.DB, Name: name}
	if _, holds := l.Holder(c.Tx, token); !holds && !c.keyHasToken(name, token) {
		return resp.Fenced.Errorf("token %d does not hold lock %s", token, clip(name))
	}
	return nil
}

func listLocks(c *Call) error {
	c.Out.Strings(c.page(func(prefix, from string, yield func(string) bool) {
		names := locks.Names(c.Tx, c.DB, prefix, from)
		if c.Has(OptKeys) {
			all := slices.AppendSeq(values.Names(c.Tx, c.DB, prefix, from), names)
			c.Tx.Pause()
			slices.Sort(all)
			names = slices.Values(all)
		}
		names(yield)
	}))
	return nil
}

func describeLock(c *Call) error {
	l := locks.Get(c.Tx, c.DB, c.Args[0])
	holders := slices.Collect(l.AllHolders(c.Tx))
	waiters := slices.Collect(waits.In(c.Tx, lockQueue(l.DB, l.Name)))
	c.Out.Map(2)
	c.Out.Bulk("holders")
	if k := values.Get(c.Tx, l.DB, l.Name); k.Kind == values.None {
		c.Out.Array(len(holders))
	} else {
		// Its value is left out: whoever knows that can release a SETNX lock.
		c.Out.Array(1)
		c.writeContender(locks.Holder{Token: k.Token, User: k.User, Address: k.Address, Since: k.Since, Deadline: k.Deadline}, "key")
	}
	for _, h := range holders {
		c.writeContender(h, modeName(l.Mode, h.Elected))
	}
	c.Out.Bulk("waiters")
	c.Out.Array(len(waiters))
	for _, w := range waiters {
		inv, _ := c.x.table.Parse(w.Words)
		c.writeContender(locks.Holder{
			Owner: inv.Text(OptOwner), User: w.Caller.User, Address: w.Caller.Address,
			Session: w.Session, Since: w.Since, Deadline: w.Timeout,
		}, modeName(inv.lockMode(), inv.Command.Name == "PARK.CAMPAIGN"))
	}
	return nil
}

func modeName(mode locks.Mode, election bool) string {
	switch {
	case election:
		return "election"
	case mode > 0:
		return "permits:" + strconv.FormatInt(int64(mode), 10)
	}
	return mode.String()
}

// writeContender writes a holder, or a waiter, whose token is 0 and whose ttl is its wait's.
func (c *Call) writeContender(h locks.Holder, mode string) {
	c.Out.Map(8)
	c.Out.IntField("token", h.Token)
	c.Out.Field("owner", h.Owner)
	c.Out.Field("user", h.User)
	c.Out.Field("address", h.Address)
	c.Out.IntField("session", h.Session)
	c.Out.IntField("age", c.Tx.Now-h.Since)
	c.Out.IntField("ttl", c.Tx.TTL(h.Deadline))
	c.Out.Field("mode", mode)
}
