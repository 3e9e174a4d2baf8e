package server

import (
	"strings"
	"sync"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
)

// evictionGrace lets a connection whose user has gone send the replies that it has earned.
const evictionGrace = time.Second

// accesses lets all of a user's connections share one Access.
type accesses struct {
	mu     sync.Mutex
	byUser map[string]*commands.Access
}

func (a *accesses) of(table *commands.Table, tx *keyspace.Tx, user string) *commands.Access {
	a.mu.Lock()
	defer a.mu.Unlock()
	access := a.byUser[user]
	if access != nil && access.IsCurrent(tx) {
		return access
	}
	if a.byUser == nil {
		a.byUser = map[string]*commands.Access{}
	}
	delete(a.byUser, user)
	if access = table.Access(tx, strings.Clone(user)); access.Enabled {
		a.byUser[access.Name] = access
	}
	return access
}

// refreshUsers gives open connections their users' new rights. It closes those that
// may no longer log in, and those whose events or invalidations could otherwise have gaps.
func (s *Server) refreshUsers(changed func(name string) bool) {
	for _, c := range s.clients.all() {
		old := c.access.Load()
		if old == nil || !changed(old.Name) {
			continue
		}
		var access *commands.Access
		s.node.Store.View(func(tx *keyspace.Tx) { access = s.accesses.of(s.table, tx, old.Name) })
		if !c.access.CompareAndSwap(old, access) {
			continue // it has logged in again
		}
		channels, patterns := c.subscriber.Counts()
		switch gone := !access.Enabled || access.EnabledAt != old.EnabledAt; {
		case !gone && access.HasRightsOf(&old.User):
		case channels+patterns > 0:
			c.outbox.Close()
		case gone || c.tracker.Load() != nil:
			c.evict()
		}
	}
}

// evict closes the connection. A busy one may be waiting for the reply to this very change, or parked for ever.
func (c *connection) evict() {
	if c.evicted.Store(true); c.busy.Load() {
		time.AfterFunc(evictionGrace, c.outbox.Close)
	} else {
		c.outbox.Close()
	}
}

// catchUpOnUsers learns of changes made a moment ago on another member. With no leader, what this one knows must do.
func (c *connection) catchUpOnUsers() {
	if c.server.node.Status().Leader != "" {
		_ = c.catchUp()
	}
}

// authorize keeps what a user may not do out of the log. The state machine checks again, in log order.
func (c *connection) authorize(inv *commands.Invocation) error {
	// Nothing checks a local command again, and the right may have been taken a moment ago.
	switch command := inv.Command; {
	case command.Kind != commands.Local:
	case command.Has(commands.Admin):
		c.catchUpOnUsers()
	case command.IsPark() && command.Space() != commands.NoSpace:
		if err := c.catchUp(); err != nil {
			return err
		}
	}
	access := c.access.Load()
	if inv.Command.Has(commands.BeforeLogin) || access.Check(inv) == nil {
		return nil
	}
	c.commit()
	if err := c.catchUp(); err != nil { // the right may have been given a moment ago
		return err
	}
	err := c.access.Load().Check(inv)
	if err != nil {
		c.server.notices.report([]commands.Notice{{Caller: c.caller, Command: inv.Command.Name, Name: inv.FirstName(), Err: err}})
	}
	return err
}

// MayHear implements pubsub.Permissions.
func (c *connection) MayHear(channel string) bool { return c.access.Load().MayHear(channel) }

// MayRead implements pubsub.Permissions.
func (c *connection) MayRead(name string) bool { return c.access.Load().MayRead(name) }

// userName is for any goroutine.
func (c *connection) userName() string {
	if access := c.access.Load(); access != nil {
		return access.Name
	}
	return acl.DefaultUser
}
