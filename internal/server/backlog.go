package server

import (
	"time"

	"github.com/park/park/resp"
)

const (
	// quietTime without input shows that a client has stopped pipelining, and waits for replies.
	quietTime = 100 * time.Millisecond
	// maxRefusalTime ends a connection that never pauses, which is then free to come back.
	maxRefusalTime = time.Second
	peekTime       = 10 * time.Millisecond
)

var (
	errBehindFailure = resp.TryAgain.Errorf("an earlier command of this pipeline failed, so this one was not applied")
	errStopping      = resp.TryAgain.Errorf("this member is stopping, and nothing was applied")
)

// A backlog keeps the promise that nothing pipelined behind a TRYAGAIN is applied. Clients
// send all of it again, and some of it may not have reached the member yet.
type backlog struct {
	arrived time.Time // when the present pipeline did
	since   time.Time // zero unless refusing
}

func (b *backlog) refusing() bool { return !b.since.IsZero() }

func (b *backlog) refuse() {
	if !b.refusing() {
		b.since = time.Now()
	}
}

// checkBacklog keeps the errors back until the client has gone quiet, so whatever
// arrives meanwhile was sent without seeing them, and whatever follows them is served.
func (c *connection) checkBacklog() {
	b := &c.backlog
	if !b.refusing() || c.server.draining.Load() {
		return
	}
	for !c.hasMoreInput() {
		if time.Since(b.arrived) >= quietTime {
			b.since = time.Time{}
			return
		}
	}
	c.closing = c.closing || time.Since(b.since) > maxRefusalTime
}

func (c *connection) hasMoreInput() bool {
	if !c.conn.HasInput() {
		_, stop := c.conn.WatchForClose()
		time.Sleep(peekTime)
		stop()
	}
	return c.conn.HasInput()
}

// mayUseLeader returns the TRYAGAIN for a command that must not even be tried.
func (c *connection) mayUseLeader() error {
	switch {
	case c.server.draining.Load():
		return errStopping
	case c.backlog.refusing():
		return errBehindFailure
	}
	return nil
}
