package clientlib

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Lock takes a lock and returns its fencing token, or fails with [ErrBusy]. It needs [TTL]
// or [As], and takes [Wait], [Owner], [Shared] and [Permits]. With [ErrHeld] comes the
// token that the session has. Nothing renews this lock: [Session.Mutex] is the easier way.
func (c *Client) Lock(ctx context.Context, name string, options ...Option) (token int64, err error) {
	return c.contend(ctx, name, options, "PARK.LOCK", name)
}

// Campaign is [Client.Lock] for an election, and returns the term. It needs [As], and
// takes [Wait] and [Owner]. [Session.Election] is the easier way.
func (c *Client) Campaign(ctx context.Context, name, value string, options ...Option) (term int64, err error) {
	return c.contend(ctx, name, options, "PARK.CAMPAIGN", name, value)
}

func (c *Client) contend(ctx context.Context, name string, options []Option, words ...any) (token int64, err error) {
	r := c.newRequest(winning, options, words...)
	// A wait needs a connection of its own. Most locks are free, so a busy client first asks in a pipeline.
	if r.waits && r.ownIDs != nil && c.isBusy() {
		first := c.newRequest(winning, options, words...)
		first.waits, first.spare = false, true
		token, err = asInt(c.call(ctx, first))
	}
	if token == 0 && err == nil {
		token, err = asInt(c.call(ctx, r))
	}
	if reply, ok := errors.AsType[*Error](err); ok && reply.Code == "HELD" {
		token, _ = strconv.ParseInt(reply.Message, 10, 64)
	}
	if token == 0 && err == nil {
		err = fmt.Errorf("%w: %s", ErrBusy, name)
	}
	return token, err
}

// Unlock releases a lock, and reports whether the token held it.
func (c *Client) Unlock(ctx context.Context, name string, token int64, options ...Option) (bool, error) {
	return asFlag(c.write(ctx, options, "PARK.UNLOCK", name, token))
}

// Extend makes a lock end ttl from now, and reports whether the token held it.
func (c *Client) Extend(ctx context.Context, name string, token int64, ttl time.Duration, options ...Option) (bool, error) {
	return asFlag(c.write(ctx, options, "PARK.EXTEND", name, token, millis(ttl)))
}

// Check fails with [ErrFenced] unless the token holds the lock.
func (c *Client) Check(ctx context.Context, name string, token int64) error {
	return asOK(c.read(ctx, nil, "PARK.CHECK", name, token))
}

// Token returns a fencing token for a SETNX lock, or [ErrLost] unless the key holds that value.
func (c *Client) Token(ctx context.Context, key, value string) (int64, error) {
	token, err := asInt(c.read(ctx, nil, "PARK.TOKEN", key, value))
	if token == 0 && err == nil {
		err = fmt.Errorf("%w: %s", ErrLost, key)
	}
	return token, err
}

// A Contender holds a lock or waits for it.
type Contender struct {
	Token   int64 // 0 for a waiter
	Owner   string
	User    string
	Address string
	Session int64
	Age     time.Duration
	TTL     time.Duration // of the lock or the wait, or NoTTL
	Mode    string        // exclusive, shared, permits:N, election or key
}

func decodeContender(r record) Contender {
	return Contender{
		Token: r.int("token"), Owner: r.text("owner"), User: r.text("user"), Address: r.text("address"),
		Session: r.int("session"), Age: r.duration("age"), TTL: r.duration("ttl"), Mode: r.text("mode"),
	}
}

// LockInfo lists a lock's holders and waiters, oldest first.
type LockInfo struct {
	Holders []Contender
	Waiters []Contender
}

// LockInfo shows who holds a lock and who waits for it.
func (c *Client) LockInfo(ctx context.Context, name string) (LockInfo, error) {
	r, err := asRecord(c.read(ctx, nil, "PARK.LOCKINFO", name))
	return LockInfo{Holders: each(r["holders"], decodeContender), Waiters: each(r["waiters"], decodeContender)}, err
}

// Locks returns the names of held locks and elections, sorted. It takes [Prefix], [AfterName],
// [Count] and [WithKeys].
func (c *Client) Locks(ctx context.Context, options ...Option) ([]string, error) {
	return asTexts(c.read(ctx, options, "PARK.LOCKS"))
}

// A LockEvent is a change of a lock or an election.
type LockEvent struct {
	Type     string // acquired, released, expired, broken or proclaimed
	Revision int64
	Lock     string
	DB       int
	Token    int64
	Owner    string
	Value    string // of an election
}

// LockHistory returns a lock's latest events, oldest first, as far as one member remembers. It takes [Count].
func (c *Client) LockHistory(ctx context.Context, name string, options ...Option) ([]LockEvent, error) {
	reply, err := as[[]any](c.read(ctx, options, "PARK.LOCKHISTORY", name))
	return each(reply, func(r record) LockEvent {
		return LockEvent{
			Type: r.text("type"), Revision: r.int("revision"), Lock: r.text("lock"), DB: int(r.int("db")),
			Token: r.int("token"), Owner: r.text("owner"), Value: r.text("value"),
		}
	}), err
}

// A Leader is the winner of an election. The zero Leader is nobody.
type Leader struct {
	Value   string
	Term    int64
	Session int64
}

// Leader reads who leads an election, or fails with [ErrNoLeader]. It takes [After] and [Wait].
func (c *Client) Leader(ctx context.Context, name string, options ...Option) (Leader, error) {
	r, err := asRecord(c.read(ctx, options, "PARK.LEADER", name))
	if r == nil && err == nil {
		err = fmt.Errorf("%w: %s", ErrNoLeader, name)
	}
	return Leader{Value: r.text("value"), Term: r.int("term"), Session: r.int("session")}, err
}

// Proclaim changes a leader's value, and reports whether its term still runs.
func (c *Client) Proclaim(ctx context.Context, name string, term int64, value string, options ...Option) (bool, error) {
	return asFlag(c.write(ctx, options, "PARK.PROCLAIM", name, term, value))
}

// Resign ends a term, and reports whether it was still running.
func (c *Client) Resign(ctx context.Context, name string, term int64, options ...Option) (bool, error) {
	return asFlag(c.write(ctx, options, "PARK.RESIGN", name, term))
}
