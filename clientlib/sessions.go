package clientlib

import (
	"context"
	"fmt"
	"time"
)

// OpenSession opens a session that the caller must keep alive, and returns its secret
// handle. It takes [TTL] and [Name]. [Client.NewSession] is the easier way.
func (c *Client) OpenSession(ctx context.Context, options ...Option) (handle string, err error) {
	return as[string](c.write(ctx, options, "PARK.SESSION", "OPEN"))
}

// KeepAlive gives a session its full TTL again and returns it, or fails with [ErrNoSession].
func (c *Client) KeepAlive(ctx context.Context, handle string) (time.Duration, error) {
	ttl, err := asInt(c.call(ctx, sessionRequest("KEEPALIVE", handle, parkedAfter)))
	return time.Duration(ttl) * time.Millisecond, err
}

// CloseSession ends a session with all that it holds. One that has ended is no error.
func (c *Client) CloseSession(ctx context.Context, handle string) error {
	return asOK(c.call(ctx, sessionRequest("CLOSE", handle, parkedAfter)))
}

func sessionRequest(verb, handle string, patience time.Duration) *request {
	return &request{words: []any{"PARK.SESSION", verb, handle}, patience: patience}
}

// KillSession ends anyone's session, or fails with [ErrNoSession]. It is for administrators.
func (c *Client) KillSession(ctx context.Context, id int64, options ...Option) error {
	return asOK(c.write(ctx, options, "PARK.SESSION", "KILL", id))
}

// A SessionSummary says whose a session is.
type SessionSummary struct {
	ID        int64
	Name      string
	User      string
	Address   string
	TTL       time.Duration
	Remaining time.Duration
	Age       time.Duration
}

func decodeSession(r record) SessionSummary {
	return SessionSummary{
		ID: r.int("id"), Name: r.text("name"), User: r.text("user"), Address: r.text("address"),
		TTL: r.duration("ttl"), Remaining: r.duration("remaining"), Age: r.duration("age"),
	}
}

// Sessions lists sessions, oldest first. It takes [After] and [Count].
func (c *Client) Sessions(ctx context.Context, options ...Option) ([]SessionSummary, error) {
	reply, err := as[[]any](c.read(ctx, options, "PARK.SESSION", "LIST"))
	return each(reply, decodeSession), err
}

// SessionInfo is a session with what it holds.
type SessionInfo struct {
	SessionSummary
	Nodes  []Path
	Locks  []HeldLock
	Claims []Path
	Waits  []PendingWait
}

// A Path names a node.
type Path struct{ Domain, Name string }

// A HeldLock is a lock that a session holds.
type HeldLock struct {
	Name  string
	DB    int
	Token int64
}

// A PendingWait is a command that waits in a session's name, and the lock or domain that it waits for.
type PendingWait struct{ Command, Name string }

// SessionInfo shows a session, or fails with [ErrNoSession].
func (c *Client) SessionInfo(ctx context.Context, id int64) (SessionInfo, error) {
	r, err := asRecord(c.read(ctx, nil, "PARK.SESSION", "INFO", id))
	if r == nil && err == nil {
		err = fmt.Errorf("%w: %d", ErrNoSession, id)
	}
	path := func(r record) Path { return Path{r.text("domain"), r.text("node")} }
	return SessionInfo{
		SessionSummary: decodeSession(r),
		Nodes:          each(r["nodes"], path),
		Locks:          each(r["locks"], func(r record) HeldLock { return HeldLock{r.text("lock"), int(r.int("db")), r.int("token")} }),
		Claims:         each(r["claims"], path),
		Waits:          each(r["waits"], func(r record) PendingWait { return PendingWait{r.text("command"), r.text("name")} }),
	}, err
}
