package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"

	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// DefaultUser is who a connection is until it logs in as someone else.
// Its password is each member's own setting, and is never stored.
const DefaultUser = "default"

// A Grant gives rights on the keys, domains and locks whose names match a pattern.
type Grant struct {
	Rights  Rights
	Pattern string
}

// String returns the grant as a rule.
func (g Grant) String() string {
	if g.Rights == All {
		return "~" + g.Pattern
	}
	return "%" + g.Rights.String() + "~" + g.Pattern
}

// A User is a login and its rights. The zero User may do nothing.
type User struct {
	Name    string
	Enabled bool
	// EnabledAt tells a user that was removed or turned off, and is back, from the one that logged in before.
	EnabledAt  int64
	NoPassword bool
	Hashes     []string
	// Commands are rules such as "+@read" and "-flushall". The last that applies decides.
	Commands []string
	Grants   []Grant
	Channels []string
}

// Record returns a user as it is stored, or "" if it is not.
func Record(tx *keyspace.Tx, name string) string {
	if tx.Empty(keyspace.Users) {
		return ""
	}
	record, _ := tx.Get(keyspace.Users + name)
	return record
}

// Get returns a user. The default user exists, with every right, until it is changed.
func Get(tx *keyspace.Tx, name string) (u User, exists bool) {
	record := Record(tx, name)
	if record == "" && name == DefaultUser {
		return User{Name: name, Enabled: true, Commands: []string{allCommands}, Grants: []Grant{{All, "*"}}, Channels: []string{"*"}}, true
	}
	r := wire.Read(record)
	u = User{Name: name, Enabled: r.Bool(), EnabledAt: r.Int(), NoPassword: r.Bool(), Hashes: r.Texts(nil), Commands: r.Texts(nil), Channels: r.Texts(nil)}
	for range r.Len() {
		u.Grants = append(u.Grants, Grant{Rights(r.Byte()), r.Text()})
	}
	return u, record != ""
}

// Save stores the user.
func (u *User) Save(tx *keyspace.Tx) {
	b := tx.Record().Bool(u.Enabled).Int(u.EnabledAt).Bool(u.NoPassword).Texts(u.Hashes).Texts(u.Commands).Texts(u.Channels).Len(len(u.Grants))
	for _, g := range u.Grants {
		b = b.Byte(byte(g.Rights)).Text(g.Pattern)
	}
	tx.Put(keyspace.Users+u.Name, b)
	tx.Emit(keyspace.Event{Type: keyspace.UserChanged, Name: u.Name})
}

// Remove deletes a user, and reports whether it existed.
func Remove(tx *keyspace.Tx, name string) bool {
	existed := tx.Delete(keyspace.Users + name)
	if existed {
		tx.Emit(keyspace.Event{Type: keyspace.UserChanged, Name: name})
	}
	return existed
}

// Names lists the users, sorted.
func Names(tx *keyspace.Tx) []string {
	names := []string{DefaultUser}
	for name := range tx.Scan(keyspace.Users, "") {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Hash returns a password as it is stored, which is how Redis stores it.
func Hash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

// Accepts reports whether the password logs the user in.
func (u *User) Accepts(password string) bool {
	given := []byte(Hash(password))
	matches := func(hash string) bool { return subtle.ConstantTimeCompare(given, []byte(hash)) == 1 }
	return u.Enabled && (u.NoPassword || slices.ContainsFunc(u.Hashes, matches))
}

// RightsOn returns what the user may do to a key, domain or lock.
func (u *User) RightsOn(name string) (rights Rights) {
	for _, g := range u.Grants {
		if g.Rights&^rights != 0 && glob.Match(g.Pattern, name) {
			rights |= g.Rights
		}
	}
	return rights
}

// HasChannel reports whether the user may publish and listen on an ordinary channel.
func (u *User) HasChannel(channel string) bool {
	return slices.ContainsFunc(u.Channels, func(pattern string) bool { return glob.Match(pattern, channel) })
}

// Allows reports whether the user may run a command. The last rule decides that adds one of
// the names that give the command, or removes one of those that take it away.
func (u *User) Allows(giving, taking []string, otherwise bool) bool {
	for _, rule := range slices.Backward(u.Commands) {
		switch adds := rule[0] == '+'; {
		case rule == allCommands, adds && slices.Contains(giving, rule[1:]):
			return true
		case !adds && slices.Contains(taking, rule[1:]):
			return false
		}
	}
	return otherwise
}

// HasRightsOf reports whether the two differ in nothing but their passwords.
func (u *User) HasRightsOf(other *User) bool {
	return u.Enabled == other.Enabled && slices.Equal(u.Commands, other.Commands) &&
		slices.Equal(u.Grants, other.Grants) && slices.Equal(u.Channels, other.Channels)
}
