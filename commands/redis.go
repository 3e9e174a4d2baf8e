package commands

import (
	"cmp"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/values"
	"github.com/park/park/locks"
	"github.com/park/park/resp"
)

// addRedisTypes adds the commands for plain keys.
func (t *Table) addRedisTypes() {
	t.add(GroupKeys, keyCommands())
	t.add(GroupKeys, ttlCommands())
	t.add(GroupStrings, stringCommands())
	t.add(GroupStrings, counterCommands())
	t.add(GroupHashes, hashCommands())
	t.add(GroupSets, setCommands())
	t.add(GroupSortedSets, sortedSetCommands())
	t.add(GroupSortedSets, rangeCommands())
	t.add(GroupSortedSets, combineCommands())
	t.add(GroupLists, redisListCommands())
	t.add(GroupLists, popCommands())
	t.add(GroupServer, clockCommands())
}

// readWrite is what a write needs if its reply shows what was stored.
const readWrite = acl.Read | acl.Write

// lookUp returns what a name holds. Keys and locks share their names, so a Park lock
// comes as a key too: that of its oldest holder.
func lookUp(tx *keyspace.Tx, db uint8, name string) values.Key {
	k := values.Get(tx, db, name)
	if k.Kind != values.None {
		return k
	}
	l := locks.Get(tx, db, name)
	if l.Holders == 0 {
		return k
	}
	h := l.Oldest(tx)
	if h.Deadline == keyspace.Never { // libraries sleep for the PTTL, or repair a lock that has none
		s, _ := sessions.Get(tx, h.Session)
		h.Deadline = s.Deadline
	}
	k.ShowLock(h.Token, h.Deadline)
	return k
}

func (c *Call) key(name string) *values.Key {
	k := lookUp(c.Tx, c.DB, name)
	return &k
}

// checkKind refuses a key that holds another kind. A Park lock reads as a string and as a hash.
func checkKind(k *values.Key, kind values.Kind) error {
	if k.Kind == kind || k.Kind == values.None || (k.Kind == values.Lock && (kind == values.String || kind == values.Hash)) {
		return nil
	}
	return resp.WrongType.Errorf("Operation against a key holding the wrong kind of value")
}

func checkUnlocked(k *values.Key) error {
	if k.Kind == values.Lock {
		return resp.Locked.Errorf("%s is held as a Park lock; PARK.UNLOCK releases it", clip(k.Name))
	}
	return nil
}

// checkDestination is for a command that moves data, and so may make a key although it works in a full store.
func (c *Call) checkDestination(k *values.Key) error {
	if k.Kind != values.None {
		return nil
	}
	return cmp.Or(c.require(acl.Create, k.Name), c.checkNameSize(k.Name))
}

// keyToRead returns a key of this kind, or of none.
func (c *Call) keyToRead(name string, kind values.Kind) (*values.Key, error) {
	k := c.key(name)
	return k, checkKind(k, kind)
}

// keyToChange is keyToRead, but refuses a Park lock.
func (c *Call) keyToChange(name string, kind values.Kind) (*values.Key, error) {
	k := c.key(name)
	if err := checkUnlocked(k); err != nil {
		return nil, err
	}
	return k, checkKind(k, kind)
}

// A keyHandler is a handler that is given the key in its first argument.
type keyHandler func(*Call, *values.Key) error

// on makes a handler for keys of one kind. It is for the commands that Redis has
// check the kind before their other arguments.
func on(kind values.Kind, handle keyHandler) func(*Call) error {
	return func(c *Call) error { return c.withKey(kind, func(k *values.Key) error { return handle(c, k) }) }
}

// withKey runs use on the key in the first argument, if the command may have it as this kind.
func (c *Call) withKey(kind values.Kind, use func(*values.Key) error) error {
	open := c.keyToRead
	if c.Command.Kind == Write {
		open = c.keyToChange
	}
	k, err := open(c.Args[0], kind)
	if err != nil {
		return err
	}
	return use(k)
}

func (c *Call) bulkOrNull(text string, exists bool) {
	if exists {
		c.Out.Bulk(text)
	} else {
		c.Out.Null()
	}
}

func (c *Call) keyHasToken(name string, token int64) bool {
	k := values.Get(c.Tx, c.DB, name)
	return k.Kind != values.None && k.Token == token
}

func tokenOfKey(c *Call) error {
	if k := values.Get(c.Tx, c.DB, c.Args[0]); k.Holds(c.Args[1]) {
		c.Out.Int(k.Token)
	} else {
		c.Out.Null()
	}
	return nil
}
