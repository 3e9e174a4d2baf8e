package server

import (
	"time"

	"github.com/park/park/resp"
)

const (
	// quietTime without input shows that a client has stopped pipelining and read its errors.
	quietTime = 100 * time.Millisecond
	// maxRefusalTime ends a connection that never pauses, which is then free to come back.
	maxRefusalTime = time.Second
	peekTime       = time.Millisecond
)

var (
	errBehindFailure = resp.TryAgain.Errorf("an earlier command of this pipeline failed, so this one was not applied")
	errStopping      = resp.TryAgain.Errorf("this member is stopping, and nothing was applied")
)

// A backlog keeps the promise that nothing pipelined behind a TRYAGAIN is applied. Clients
// send all of it again, and some of it may not have reached the member yet.
type backlog struct {
	commands int       // in the present pipeline
	since    time.Time // zero unless refusing
	answered time.Time
}

func (b *backlog) refusing() bool { return !b.since.IsZero() }

func (b *backlog) refuse() {
	if !b.refusing() {
		b.since, b.answered = time.Now(), time.Time{}
	}
}

func (b *backlog) begin(now time.Time, commands int) {
	if b.commands = commands; b.refusing() && now.Sub(b.answered) >= quietTime {
		b.since = time.Time{}
	}
}

// checkBacklog runs before the replies go out, so whatever has arrived was sent without seeing them.
func (c *connection) checkBacklog() {
	b := &c.backlog
	if !b.refusing() {
		return
	}
	if b.answered.IsZero() && b.commands == 1 && !c.hasMoreInput() {
		b.since = time.Time{} // it sends one command at a time
		return
	}
	b.answered = time.Now()
	c.closing = c.closing || (b.answered.Sub(b.since) > maxRefusalTime && c.hasMoreInput())
}

func (c *connection) hasMoreInput() bool {
	_, stop := c.conn.WatchForClose()
	time.Sleep(peekTime)
	stop()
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
