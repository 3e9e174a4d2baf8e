package commands

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/resp"
)

func (t *Table) userCommands() []Command {
	const flags = Admin | NoScript
	return []Command{
		{
			Name: "ACL SETUSER", Syntax: "username [rule...]", Flags: flags, run: setUser, rewrite: t.hidePasswords,
			Summary: "Makes or changes a user, on every member.",
		},
		{Name: "ACL DELUSER", Syntax: "username...", Flags: flags, run: deleteUsers, Summary: "Removes users, and closes their connections."},
		{Name: "ACL GETUSER", Syntax: "username", Kind: Read, Flags: flags, run: getUser, Summary: "Shows a user's rules."},
		{Name: "ACL LIST", Kind: Read, Flags: flags, run: listUsers, Summary: "Shows every user's rules."},
		{Name: "ACL USERS", Kind: Read, Flags: flags, run: listUserNames, Summary: "Lists the users' names."},
		{Name: "ACL WHOAMI", Kind: Instant, Flags: Open | NoScript, run: whoAmI, Summary: "Names the connection's user."},
		{Name: "ACL CAT", Syntax: "[category]", Kind: Instant, Flags: NoScript, run: listCategories, Summary: "Lists the categories, or the commands in one."},
	}
}

func (t *Table) hidePasswords(words []string) ([]string, error) {
	const firstRule = 3
	hidden := slices.Clone(words)
	for i := firstRule; i < len(hidden); i++ {
		hidden[i] = acl.HidePassword(hidden[i])
		// A rule that is wrong may be a password without its >, so it must not reach the log either.
		if err := new(acl.User).Apply(strings.Replace(hidden[i], "!", "#", 1), t.isRuleName); err != nil {
			return nil, ruleError(i-firstRule, err)
		}
	}
	return hidden, nil
}

func ruleError(index int, err error) error {
	return resp.Err.Errorf("Error in ACL SETUSER modifier %d: %v", index+1, err)
}

func setUser(c *Call) error {
	name := c.Args[0]
	if err := cmp.Or(CheckName("user's name", name), c.checkNameSize(name)); err != nil {
		return err
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) {
		return errors.New("a user's name cannot hold spaces or control characters")
	}
	user, _ := acl.Get(c.Tx, name)
	if !user.Enabled {
		user.EnabledAt = c.Tx.Now
	}
	for i, rule := range c.Args[1:] {
		if err := user.Apply(rule, c.x.table.isRuleName); err != nil {
			return ruleError(i, err)
		}
	}
	if name == acl.DefaultUser && (user.NoPassword || len(user.Hashes) > 0) {
		return errors.New("the default user's password comes from PARK_PASSWORD or --password-file on each member")
	}
	user.Save(c.Tx)
	c.Out.OK()
	return c.checkSomeoneManagesUsers()
}

func deleteUsers(c *Call) error {
	var removed int64
	for _, name := range c.Args {
		if name == acl.DefaultUser {
			return resp.Err.Errorf("The 'default' user cannot be removed")
		}
		if acl.Remove(c.Tx, name) {
			removed++
		}
	}
	c.Out.Int(removed)
	return c.checkSomeoneManagesUsers()
}

// checkSomeoneManagesUsers refuses a change that could never be undone.
func (c *Call) checkSomeoneManagesUsers() error {
	setUser := c.x.table.Find("ACL SETUSER")
	manages := func(name string) bool {
		u, _ := acl.Get(c.Tx, name)
		return setUser.isAllowedTo(&u) && (name == acl.DefaultUser || u.NoPassword || len(u.Hashes) > 0)
	}
	if manages(c.User) || slices.ContainsFunc(acl.Names(c.Tx), manages) {
		return nil
	}
	return errors.New("this would leave no user who can log in and run ACL SETUSER")
}

func getUser(c *Call) error {
	user, exists := acl.Get(c.Tx, c.Args[0])
	if !exists {
		c.Out.Null()
		return nil
	}
	c.Out.Map(6)
	c.Out.Bulk("flags")
	c.Out.Strings(user.Flags())
	c.Out.Bulk("passwords")
	c.Out.Strings(user.Hashes)
	c.Out.Field("commands", user.CommandRules())
	c.Out.Field("keys", user.GrantRules())
	c.Out.Field("channels", user.ChannelRules())
	c.Out.Bulk("selectors")
	c.Out.Array(0)
	return nil
}

func listUsers(c *Call) error {
	names := acl.Names(c.Tx)
	c.Out.Array(len(names))
	for _, name := range names {
		user, _ := acl.Get(c.Tx, name)
		c.Out.Bulk(user.String())
	}
	return nil
}

func listUserNames(c *Call) error {
	c.Out.Strings(acl.Names(c.Tx))
	return nil
}

func whoAmI(c *Call) error {
	c.Out.Bulk(c.User)
	return nil
}

func listCategories(c *Call) error {
	var names []string
	for _, command := range c.x.table.All {
		for _, category := range command.Categories() {
			switch {
			case command.Has(Internal):
			case len(c.Args) == 0:
				names = append(names, category[1:])
			case strings.EqualFold(category[1:], strings.TrimPrefix(c.Args[0], "@")):
				names = append(names, command.ID())
			}
		}
	}
	if len(names) == 0 && !isOnlyInRedis("@"+strings.ToLower(c.Args[0])) {
		return fmt.Errorf("unknown category '%s'", clip(c.Args[0]))
	}
	slices.Sort(names)
	c.Out.Strings(slices.Compact(names))
	return nil
}
