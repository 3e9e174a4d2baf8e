package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

const (
	allCommands = "+@all"
	noCommands  = "-@all"
)

// HidePassword turns a rule that holds a password into the same rule with its hash.
func HidePassword(rule string) string {
	if password, ok := strings.CutPrefix(rule, ">"); ok {
		return "#" + Hash(password)
	}
	if password, ok := strings.CutPrefix(rule, "<"); ok {
		return "!" + Hash(password)
	}
	return rule
}

// Apply changes the user by one rule of ACL SETUSER. known reports whether a command
// or @category exists. The errors never quote the rule, which may be a mistyped password.
func (u *User) Apply(rule string, known func(name string) bool) error {
	switch word := strings.ToLower(rule); word {
	case "":
	case "on", "off":
		u.Enabled = word == "on"
	case "nopass", "resetpass":
		u.NoPassword, u.Hashes = word == "nopass", nil
	case "allkeys":
		u.Grants = []Grant{{All, "*"}}
	case "resetkeys":
		u.Grants = nil
	case "allchannels":
		u.Channels = []string{"*"}
	case "resetchannels":
		u.Channels = nil
	case "allcommands", allCommands:
		u.Commands = []string{allCommands}
	case "nocommands", noCommands:
		u.Commands = nil
	case "reset":
		*u = User{Name: u.Name}
	case "sanitize-payload", "skip-sanitize-payload", "clearselectors": // Redis's; Park has no RESTORE and no selectors
	default:
		return u.applyWithValue(HidePassword(rule), known)
	}
	return nil
}

func (u *User) applyWithValue(rule string, known func(string) bool) error {
	switch sign, value := rule[0], rule[1:]; sign {
	case '#', '!':
		return u.changePassword(sign == '#', strings.ToLower(value))
	case '+', '-':
		name := strings.ToLower(value)
		if !known(name) {
			return errors.New("unknown command, subcommand or category; a rule cannot name a command's arguments")
		}
		u.Commands = append(slices.DeleteFunc(u.Commands, func(old string) bool { return old[1:] == name }), string(sign)+name)
	case '&':
		u.Channels = added(u.Channels, value)
	case '~':
		u.Grants = added(u.Grants, Grant{All, value})
	case '%':
		letters, pattern, found := strings.Cut(value, "~")
		rights, ok := parseRights(letters)
		if !found || !ok {
			return errors.New("write rights as %LETTERS~pattern, with the letters R, W, C, U, D and A")
		}
		u.Grants = added(u.Grants, Grant{rights, pattern})
	case '(':
		return errors.New("selectors are not supported; make a user for each set of rules")
	default:
		return errors.New("syntax error; a password starts with >, a name pattern with ~ and a command with + or -")
	}
	if strings.ContainsAny(rule, " \t\r\n") {
		return errors.New("a pattern cannot hold white space; ? matches it")
	}
	return nil
}

func added[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (u *User) changePassword(add bool, hash string) error {
	if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
		return errors.New("a password's hash must be 64 hexadecimal digits")
	}
	switch i := slices.Index(u.Hashes, hash); {
	case add:
		u.NoPassword, u.Hashes = false, added(u.Hashes, hash)
	case i < 0:
		return errors.New("the user has no such password")
	default:
		u.Hashes = slices.Delete(u.Hashes, i, i+1)
	}
	return nil
}

// Flags returns the user's switches, as rules.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.Enabled {
		flags[0] = "on"
	}
	if u.NoPassword {
		flags = append(flags, "nopass")
	}
	return flags
}

// CommandRules returns the rules that give the user its commands.
func (u *User) CommandRules() string {
	if len(u.Commands) > 0 && u.Commands[0] == allCommands {
		return strings.Join(u.Commands, " ")
	}
	return strings.Join(append([]string{noCommands}, u.Commands...), " ")
}

// GrantRules returns the rules that give the user its names.
func (u *User) GrantRules() string { return joinRules(u.Grants, Grant.String) }

// ChannelRules returns the rules that give the user its channels.
func (u *User) ChannelRules() string {
	return joinRules(u.Channels, func(pattern string) string { return "&" + pattern })
}

// String is the user's line in ACL LIST.
func (u *User) String() string {
	hashes := joinRules(u.Hashes, func(hash string) string { return "#" + hash })
	parts := slices.Concat([]string{"user", u.Name}, u.Flags(), []string{hashes, u.GrantRules(), u.ChannelRules(), u.CommandRules()})
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func joinRules[T string | Grant](items []T, rule func(T) string) string {
	rules := make([]string, len(items))
	for i, item := range items {
		rules[i] = rule(item)
	}
	return strings.Join(rules, " ")
}
