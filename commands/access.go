package commands

import (
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
	"github.com/park/park/resp"
)

// An Access is a user's rules, worked out for the table. It never changes, so any
// goroutine may use it. Every path that reaches data asks one.
type Access struct {
	acl.User
	// Admin says that the user has @admin, and so may use FORCE.
	Admin bool

	record    string
	allowed   []bool // by Command.Index
	everyName bool
}

// Access returns what a user may do. One that does not exist may do nothing.
func (t *Table) Access(tx *keyspace.Tx, name string) *Access {
	user, _ := acl.Get(tx, name)
	a := &Access{
		User: user, Admin: user.Enabled && user.Allows(adminCategories(), adminCategories(), false), record: acl.Record(tx, name),
		allowed: make([]bool, len(t.All)), everyName: slices.Contains(user.Grants, acl.Grant{Rights: acl.All, Pattern: "*"}),
	}
	for i, c := range t.All {
		a.allowed[i] = c.Has(BeforeLogin|Internal) || c.isAllowedTo(&user)
	}
	return a
}

// IsCurrent reports whether the user has not changed since.
func (a *Access) IsCurrent(tx *keyspace.Tx) bool { return a.record == acl.Record(tx, a.Name) }

// Has reports whether the user has all these rights on a key, domain or lock.
func (a *Access) Has(rights acl.Rights, name string) bool {
	return a.everyName || a.RightsOn(name)&rights == rights
}

// HasEveryName reports whether the user has every right on every key, domain and lock.
func (a *Access) HasEveryName() bool { return a.everyName }

// MayRun reports whether the user may run the command at all.
func (a *Access) MayRun(c *Command) bool { return a.allowed[c.Index] }

// MayRead reports whether the user may see a key, domain or lock.
func (a *Access) MayRead(name string) bool { return a.Has(acl.Read, name) }

// MayHear reports whether the user may listen on a channel. Park's own go by the right to read.
func (a *Access) MayHear(channel string) bool {
	if domain, ok := strings.CutPrefix(channel, keyspace.DomainChannels); ok {
		return a.MayRead(domain)
	}
	if lock, ok := strings.CutPrefix(channel, keyspace.LockChannels); ok {
		return a.MayRead(lock)
	}
	if path, ok := strings.CutPrefix(channel, keyspace.NodeChannels); ok {
		return a.MayRead(path[:max(strings.LastIndexByte(path, '/'), 0)])
	}
	return IsSentinelChannel(channel) || a.HasChannel(channel)
}

// Check refuses a command that the user may not run with these arguments.
func (a *Access) Check(inv *Invocation) error {
	command, needs := inv.Command, inv.Command.Needs
	switch {
	case !a.allowed[command.Index]:
		return resp.NoPerm.Errorf("User %s has no permissions to run the '%s' command", a.Name, command.ID())
	case inv.Has(OptForce) && !a.Admin:
		return resp.NoPerm.Errorf("User %s is no administrator (@admin), and cannot use FORCE", a.Name)
	case a.everyName || command.Has(Internal):
		return nil
	case inv.Has(OptFence) && !a.MayRead(inv.Text(OptFence)):
		return a.refusal(acl.Read, inv.Text(OptFence))
	case inv.Has(OptPrefix):
		return nil // what it finds is filtered
	case command.createsOrWrites():
		needs &^= acl.Write // Call.checkAccess knows which it is
	}
	for name := range inv.Names() {
		if !a.Has(needs, name) {
			return a.refusal(needs, name)
		}
		if command.createsOrWrites() && a.RightsOn(name)&(acl.Create|acl.Write) == 0 {
			return a.refusal(acl.Write, name)
		}
	}
	return nil
}

// createsOrWrites reports whether the command needs Create for what is absent and Write for what exists.
func (c *Command) createsOrWrites() bool {
	return c.Has(Grows) && c.Needs&acl.Write != 0 && (c.Space() == KeySpace || c.Name == "PARK.SET")
}

func (a *Access) refusal(needs acl.Rights, name string) error {
	return resp.NoPerm.Errorf("User %s has no permissions to access '%s': it lacks %%%s~", a.Name, clip(name), needs&^a.RightsOn(name))
}

// ChannelRefusal is the error for a channel that the user may not use.
func (a *Access) ChannelRefusal(channel string) error {
	return resp.NoPerm.Errorf("User %s has no permissions to access the '%s' channel", a.Name, clip(channel))
}

// accessOf is Table.Access, remembered for as long as the user's record stays the same.
func (x *Executor) accessOf(tx *keyspace.Tx, user string) *Access {
	const maxRemembered = 1024
	a := x.lastAccess
	if a == nil || a.Name != user {
		a = x.accesses[user]
	}
	if a == nil || !a.IsCurrent(tx) {
		if x.accesses == nil || len(x.accesses) >= maxRemembered {
			x.accesses = map[string]*Access{}
		}
		a = x.table.Access(tx, strings.Clone(user))
		x.accesses[a.Name] = a
	}
	x.lastAccess = a
	return a
}

func (c *Call) checkAccess() error {
	c.access = c.x.accessOf(c.Tx, c.User)
	if err := c.access.Check(&c.Invocation); err != nil {
		return err
	}
	if c.access.everyName || c.Command.Space() != KeySpace || !c.Command.createsOrWrites() {
		return nil
	}
	for name := range c.Names() {
		needs := acl.Create
		if values.Exists(c.Tx, c.DB, name) && !c.neverOverwrites() {
			needs = acl.Write
		}
		if err := c.require(needs, name); err != nil {
			return err
		}
	}
	return nil
}

// neverOverwrites reports whether the command leaves a key that exists alone, so that losing a race for it is no refusal.
func (inv *Invocation) neverOverwrites() bool {
	if inv.Command.Name != "SET" {
		return inv.Command.Name == "SETNX" || inv.Command.Name == "MSETNX"
	}
	o, err := parseStringOptions(inv.Args[2:])
	return err == nil && o.word == "NX"
}

// require is for a right that only the handler knows it needs.
func (c *Call) require(rights acl.Rights, name string) error {
	if !c.access.Has(rights, name) {
		return c.access.refusal(rights, name)
	}
	return nil
}

func (c *Call) mayRead(name string) bool { return c.access.MayRead(name) }
