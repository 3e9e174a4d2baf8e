package commands

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
)

const scanSyntax = "cursor [MATCH pattern] [COUNT count]"

func keyCommands() []Command {
	const moves = readWrite | acl.Delete
	return []Command{
		{Name: "DEL", Syntax: "key...", Needs: acl.Delete, run: deleteKeys, Summary: "Deletes keys."},
		{Name: "UNLINK", Syntax: "key...", Needs: acl.Delete, run: deleteKeys, Summary: "Deletes keys, as DEL does."},
		{Name: "EXISTS", Syntax: "key...", Kind: Read, run: countExisting, Summary: "Counts the keys that exist."},
		{Name: "TOUCH", Syntax: "key...", Kind: Read, run: countExisting, Summary: "Counts the keys that exist, as EXISTS does."},
		{Name: "TYPE", Syntax: "key", Kind: Read, run: typeOfKey, Summary: "Says what a key holds."},
		{Name: "RENAME", Syntax: "key newkey", Needs: moves, run: rename, Summary: "Renames a key, replacing any of the new name."},
		{Name: "RENAMENX", Syntax: "key newkey", Needs: moves, run: renameIfAbsent, Summary: "Renames a key if the new name is free."},
		{Name: "KEYS", Syntax: "pattern", Kind: Read, run: listKeys, Summary: "Lists the plain keys that match a pattern."},
		{Name: "SCAN", Syntax: scanSyntax + " [TYPE type]", Kind: Read, run: scanKeys, Summary: "Lists plain keys, a page at a time. A cursor is good on every member."},
		{Name: "DBSIZE", Kind: Read, run: countKeys, Summary: "Counts the database's plain keys."},
		{Name: "FLUSHDB", Syntax: "[ASYNC|SYNC]", Flags: Admin, run: flushDatabase, Summary: "Deletes the database's plain keys. Locks and nodes stay."},
		{Name: "FLUSHALL", Syntax: "[ASYNC|SYNC]", Flags: Admin, run: flushDatabases, Summary: "Deletes the plain keys of every database. Locks and nodes stay."},
	}
}

func clockCommands() []Command {
	return []Command{{Name: "TIME", Kind: Read, run: wallTime, Summary: "Gives the Unix time, to the millisecond. In a script or a transaction it is the leader's."}}
}

// remove deletes a key if there is one.
func remove(k *values.Key) error {
	err := checkUnlocked(k)
	if err == nil {
		k.Remove()
	}
	return err
}

func deleteKeys(c *Call) error {
	var deleted int64
	for _, name := range c.Args {
		k := c.key(name)
		if k.Kind != values.None {
			deleted++
		}
		if err := remove(k); err != nil {
			return err
		}
	}
	c.Out.Int(deleted)
	return nil
}

func countExisting(c *Call) error {
	var existing int64
	for _, name := range c.Args {
		if c.key(name).Kind != values.None {
			existing++
		}
	}
	c.Out.Int(existing)
	return nil
}

func typeOfKey(c *Call) error {
	c.Out.Status(c.key(c.Args[0]).Kind.String())
	return nil
}

func rename(c *Call) error {
	c.Out.OK()
	return c.move(c.key(c.Args[0]), c.key(c.Args[1]))
}

func renameIfAbsent(c *Call) error {
	from, to := c.key(c.Args[0]), c.key(c.Args[1])
	if c.Out.Flag(to.Kind == values.None); from.Kind != values.None && to.Kind != values.None {
		return nil
	}
	return c.move(from, to)
}

func (c *Call) move(from, to *values.Key) error {
	if from.Kind == values.None {
		return errNoSuchKey
	}
	err := cmp.Or(checkUnlocked(from), checkUnlocked(to), c.checkDestination(to))
	if err == nil && from.Name != to.Name {
		from.MoveTo(to)
	}
	return err
}

// A scan is what SCAN and its relatives were asked for.
type scan struct {
	values.Page
	pattern string
	kind    string // or "" for any
}

func parseCursor(word string) (scan, error) {
	cursor, err := strconv.ParseUint(word, 10, 64)
	if err != nil {
		return scan{}, redisError("invalid cursor")
	}
	return scan{Page: values.Page{Cursor: cursor, Count: 10}, pattern: "*"}, nil
}

func (s *scan) parseOptions(words []string, takesType bool) (err error) {
	for ; len(words) >= 2; words = words[2:] {
		switch option := strings.ToUpper(words[0]); {
		case option == "MATCH":
			if err := checkPattern(words[1]); err != nil {
				return err
			}
			s.pattern = words[1]
		case option == "TYPE" && takesType:
			s.kind = strings.ToLower(words[1])
		case option != "COUNT":
			return errSyntax
		default:
			if s.Count, err = parseInteger(words[1]); err != nil {
				return err
			}
			if s.Count < 1 {
				return errSyntax
			}
		}
	}
	if len(words) > 0 {
		return errSyntax
	}
	return nil
}

func (c *Call) writePage(next uint64, words []string) {
	c.Out.Array(2)
	c.Out.Bulk(strconv.FormatUint(next, 10))
	c.Out.Strings(words)
}

func (c *Call) matchingKeys(s scan) (next uint64, names []string) {
	next = values.Scan(c.Tx, c.DB, s.Page, func(k values.Key) {
		if (s.kind == "" || s.kind == k.Kind.String()) && glob.Match(s.pattern, k.Name) && c.mayRead(k.Name) {
			names = append(names, k.Name)
		}
	})
	return next, names
}

func listKeys(c *Call) error {
	if err := checkPattern(c.Args[0]); err != nil {
		return err
	}
	_, names := c.matchingKeys(scan{Page: values.Everything(), pattern: c.Args[0]})
	c.Out.Strings(names)
	return nil
}

func scanKeys(c *Call) error {
	s, err := parseCursor(c.Args[0])
	if err != nil {
		return err
	}
	if err := s.parseOptions(c.Args[1:], true); err != nil {
		return err
	}
	c.writePage(c.matchingKeys(s))
	return nil
}

func countKeys(c *Call) error {
	c.Out.Int(values.Count(c.Tx, c.DB))
	return nil
}

func flushDatabase(c *Call) error  { return c.flush(c.DB, c.DB) }
func flushDatabases(c *Call) error { return c.flush(0, Databases-1) }

func (c *Call) flush(first, last uint8) error {
	if len(c.Args) > 1 || (len(c.Args) == 1 && !strings.EqualFold(c.Args[0], "ASYNC") && !strings.EqualFold(c.Args[0], "SYNC")) {
		return errSyntax
	}
	for db := first; db <= last; db++ {
		values.Flush(c.Tx, db)
	}
	c.Tx.Emit(keyspace.Event{Type: keyspace.Flushed})
	c.Out.OK()
	return nil
}
