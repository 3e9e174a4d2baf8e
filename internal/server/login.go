package server

import (
	"crypto/subtle"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// redisVersion is the release of Redis whose replies Park gives. Clients choose their features by it.
const redisVersion = "7.0.15"

func loginLimit() resp.Limit { return resp.Limit{Bytes: 16 << 10, Name: "the limit before login"} }

// demandLogin returns the connection to how it starts.
func (c *connection) demandLogin() {
	isNew := !c.loggedIn
	c.loggedIn, c.conn.Limit = false, loginLimit()
	_ = c.conn.SetDeadline(time.Now().Add(c.server.config.LoginTimeout)) // a failure shows in the next read
	if !isNew {                                                          // a new one must first be among the clients, or it could miss a change of its user
		c.loginIfFree()
	}
}

func (c *connection) liftLimits() {
	c.conn.Limit = resp.Limit{Bytes: int(c.server.config.CommandBytes), Name: "--max-command"}
	_ = c.conn.SetDeadline(time.Time{})
}

// loginIfFree reports whether the connection is logged in, which with no password takes nothing.
func (c *connection) loginIfFree() bool {
	return c.loggedIn || (c.server.config.Password == "" && c.tryLogin(acl.DefaultUser, ""))
}

func (c *connection) checkLogin(inv *commands.Invocation) error {
	if c.loginIfFree() || inv.Command.Has(commands.BeforeLogin) {
		return nil
	}
	return resp.NoAuth.Errorf("Authentication required.")
}

// tryLogin changes the user inside a read of the state, so that no change of that user can be missed.
func (c *connection) tryLogin(name, password string) (ok bool) {
	s := c.server
	s.node.Store.View(func(tx *keyspace.Tx) {
		access := s.accesses.of(s.table, tx, name)
		if name != acl.DefaultUser {
			ok = access.Accepts(password)
		} else if ok = access.Enabled; s.config.Password != "" {
			ok = ok && subtle.ConstantTimeCompare([]byte(acl.Hash(password)), []byte(acl.Hash(s.config.Password))) == 1
		}
		if ok {
			c.access.Store(access)
			c.caller.User, c.loggedIn = access.Name, true
		}
	})
	if ok {
		c.liftLimits()
	}
	return ok
}

func (c *connection) login(name, password string) error {
	// Most connections are the default user's, so it pays for news only when it is refused.
	before := c.caller.User
	ok := name == acl.DefaultUser && c.tryLogin(name, password)
	if !ok {
		c.catchUpOnUsers()
		ok = c.tryLogin(name, password)
	}
	if !ok {
		// The name stays out of the log: people type their password there.
		c.server.notices.warn("refused a login", "address", c.caller.Address)
		return resp.WrongPass.Errorf("invalid username-password pair or user is disabled.")
	}
	if c.caller.User != before { // what the old user listened to is not the new one's
		c.stopListening()
		c.stopTracking()
	}
	return nil
}

func (c *connection) auth(inv *commands.Invocation) error {
	var err error
	switch args := inv.Args; {
	case len(args) == 2:
		err = c.login(args[0], args[1])
	case len(args) > 2:
		err = errSyntax
	case c.server.config.Password == "":
		err = resp.Err.Errorf("AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	default:
		err = c.login(acl.DefaultUser, args[0])
	}
	if err != nil {
		return err
	}
	return c.ok()
}

func (c *connection) hello(inv *commands.Invocation) error {
	protocol := c.caller.Protocol
	if len(inv.Args) > 0 {
		version, err := strconv.Atoi(inv.Args[0])
		if err != nil {
			return resp.Err.Errorf("Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return resp.NoProto.Errorf("unsupported protocol version")
		}
		if err := c.helloOptions(inv.Args[1:]); err != nil {
			return err
		}
		protocol = resp.Protocol(version)
	}
	if !c.loggedIn {
		return resp.NoAuth.Errorf("HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> option can be used")
	}
	c.useProtocol(protocol)
	c.out.Map(8)
	c.out.Field("server", "redis")
	c.out.Field("version", redisVersion)
	c.out.IntField("proto", int64(protocol))
	c.out.IntField("id", c.id)
	c.out.Field("mode", "standalone")
	c.out.Field("role", "master")
	c.out.Bulk("modules")
	c.out.Array(0)
	c.out.Field("park_version", c.server.config.Version)
	return nil
}

func (c *connection) helloOptions(words []string) (err error) {
	for len(words) > 0 && err == nil {
		switch {
		case strings.EqualFold(words[0], "AUTH") && len(words) >= 3:
			err, words = c.login(words[1], words[2]), words[3:]
		case strings.EqualFold(words[0], "SETNAME") && len(words) >= 2:
			err, words = c.setLabel(&c.labels.name, words[1]), words[2:]
		default:
			err = errors.New("syntax error: HELLO takes AUTH username password and SETNAME name")
		}
	}
	return err
}
