package commands

import (
	"cmp"
	"math"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/values"
)

func stringCommands() []Command {
	const expiry = "EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds"
	return []Command{
		{Name: "GET", Syntax: "key", Kind: Read, run: on(values.String, getString), Summary: "Reads a string."},
		{Name: "MGET", Syntax: "key...", Kind: Read, run: getStrings, Summary: "Reads several strings."},
		{
			Name: "SET", Syntax: "key value [NX|XX|IFEQ expected|IFNE unwanted] [GET] [" + expiry + "|KEEPTTL]", Flags: Grows, run: setString,
			Summary: "Writes a string, if its condition holds.",
		},
		{Name: "SETNX", Syntax: "key value", Flags: Grows, run: setAllIfAbsent, Summary: "Writes a string if the key does not exist."},
		{Name: "SETEX", Syntax: "key seconds value", Flags: Grows, run: setExpiring(seconds), Summary: "Writes a string with a TTL in seconds."},
		{Name: "PSETEX", Syntax: "key milliseconds value", Flags: Grows, run: setExpiring(millis), Summary: "Writes a string with a TTL in milliseconds."},
		{Name: "MSET", Syntax: "(key value)...", Flags: Grows, run: setAll, Summary: "Writes several strings."},
		{Name: "MSETNX", Syntax: "(key value)...", Flags: Grows, run: setAllIfAbsent, Summary: "Writes several strings if none of the keys exists."},
		{Name: "GETSET", Syntax: "key value", Flags: Grows, Needs: readWrite, run: on(values.String, swapString), Summary: "Writes a string and gives the old one."},
		{Name: "GETDEL", Syntax: "key", Needs: acl.Read | acl.Delete, run: on(values.String, takeString), Summary: "Deletes a string and gives it."},
		{Name: "GETEX", Syntax: "key [" + expiry + "|PERSIST]", Needs: readWrite, run: getAndExpire, Summary: "Reads a string and changes its TTL."},
		{
			Name: "DELEX", Syntax: "key [IFEQ expected|IFNE unwanted]", Needs: acl.Delete, run: deleteIf,
			Summary: "Deletes a key, if its condition holds.", Reply: "1 or 0",
		},
		{
			Name: "DELIFEQ", Syntax: "key expected", Needs: acl.Delete, run: deleteIfEqual,
			Summary: "Deletes a string if it has this value.", Reply: "1 or 0",
		},
		{Name: "STRLEN", Syntax: "key", Kind: Read, run: on(values.String, stringLength), Summary: "Gives a string's length."},
		{Name: "APPEND", Syntax: "key value", Flags: Grows, run: on(values.String, appendString), Summary: "Adds to the end of a string."},
		{Name: "GETRANGE", Syntax: "key start end", Kind: Read, run: getRange, Summary: "Reads part of a string."},
		{Name: "SETRANGE", Syntax: "key offset value", Flags: Grows, run: setRange, Summary: "Overwrites part of a string."},
	}
}

// store makes k a string. A key that has this value already keeps its token, so a SETNX
// lock that is renewed with SET stays the same lock.
func (c *Call) store(k *values.Key, value string, expiry values.Expiry) error {
	if err := checkUnlocked(k); err != nil {
		return err
	}
	if err := c.checkValueSize(len(value)); err != nil {
		return err
	}
	if !k.Holds(value) {
		k.Become(values.String, c.User, c.Address)
		k.Patch(0, value)
	}
	k.Expiry = expiry
	k.Save()
	return nil
}

// patch overwrites part of a string, and replies with its new length.
func (c *Call) patch(k *values.Key, offset int64, text string) error {
	end := int(min(offset, int64(math.MaxInt-len(text)))) + len(text)
	if err := c.checkValueSize(end); err != nil {
		return err
	}
	if k.Kind == values.None {
		k.Become(values.String, c.User, c.Address)
	} else if int64(end) > k.Size() || k.Slice(values.Range{From: offset, To: int64(end)}) != text {
		k.Renew(c.User, c.Address)
	}
	k.Patch(offset, text)
	k.Save()
	return stringLength(c, k)
}

func getString(c *Call, k *values.Key) error {
	c.bulkOrNull(k.Text(), k.Kind != values.None)
	return nil
}

func getStrings(c *Call) error {
	weight := c.Out.Weight
	c.Out.Array(len(c.Args))
	for _, name := range c.Args {
		k := c.key(name)
		c.bulkOrNull(k.Text(), k.Kind == values.String || k.Kind == values.Lock)
		if err := checkGathered(c.Out, weight); err != nil {
			return err
		}
	}
	return nil
}

func setString(c *Call) error {
	o, err := parseStringOptions(c.Args[2:])
	if err != nil || o.expiry == "PERSIST" {
		return errSyntax
	}
	expiry, err := c.expiryIn(o)
	if err != nil {
		return err
	}
	k := c.key(c.Args[0])
	holds, err := o.holds(k)
	switch {
	case err != nil:
		return err
	case o.get:
		if err := cmp.Or(c.require(acl.Read, k.Name), checkKind(k, values.String)); err != nil {
			return err
		}
		c.bulkOrNull(k.Text(), k.Kind != values.None)
	case holds:
		c.Out.OK()
	default:
		c.Out.Null()
	}
	switch {
	case !holds:
		return nil
	case o.expiry == "KEEPTTL":
		expiry = k.Expiry
	case expiry.Deadline == past:
		return remove(k)
	}
	return c.store(k, c.Args[1], expiry)
}

func setExpiring(unit timeUnit) func(*Call) error {
	return func(c *Call) error {
		expiry, err := c.parsePositiveExpiry(c.Args[1], unit)
		if err != nil {
			return err
		}
		c.Out.OK()
		return c.store(c.key(c.Args[0]), c.Args[2], expiry)
	}
}

func setAll(c *Call) error {
	c.Out.OK()
	return c.storePairs()
}

func (c *Call) storePairs() error {
	if len(c.Args)%2 != 0 {
		return c.Command.wrongArity()
	}
	for i := 0; i < len(c.Args); i += 2 {
		if err := c.store(c.key(c.Args[i]), c.Args[i+1], values.Expiry{}); err != nil {
			return err
		}
	}
	return nil
}

func setAllIfAbsent(c *Call) error {
	for i := 0; i < len(c.Args) && len(c.Args)%2 == 0; i += 2 {
		if c.key(c.Args[i]).Kind != values.None {
			c.Out.Flag(false)
			return nil
		}
	}
	c.Out.Flag(true)
	return c.storePairs()
}

func swapString(c *Call, k *values.Key) error {
	c.bulkOrNull(k.Text(), k.Kind != values.None)
	return c.store(k, c.Args[1], values.Expiry{})
}

func takeString(c *Call, k *values.Key) error {
	c.bulkOrNull(k.Text(), k.Kind != values.None)
	return remove(k)
}

func getAndExpire(c *Call) error {
	o, err := parseStringOptions(c.Args[1:])
	if err != nil || o.word != "" || o.get || o.expiry == "KEEPTTL" {
		return errSyntax
	}
	k, err := c.keyToRead(c.Args[0], values.String)
	c.bulkOrNull(k.Text(), k.Kind != values.None)
	if err != nil || k.Kind == values.None || o.expiry == "" {
		return err
	}
	expiry, err := c.expiryIn(o)
	if err != nil || (o.expiry == "PERSIST" && k.Expiry == expiry) {
		return err
	}
	return expireAt(k, expiry)
}

func deleteIf(c *Call) error {
	o, err := parseStringOptions(c.Args[1:])
	if err != nil || o.word == "NX" || o.word == "XX" || o.get || o.expiry != "" {
		return errSyntax
	}
	return c.removeIf(o.condition)
}

func deleteIfEqual(c *Call) error { return c.removeIf(condition{"IFEQ", c.Args[1]}) }

func (c *Call) removeIf(cond condition) error {
	k := c.key(c.Args[0])
	holds, err := cond.holds(k)
	c.Out.Flag(holds && k.Kind != values.None)
	if err != nil || !holds {
		return err
	}
	return remove(k)
}

func stringLength(c *Call, k *values.Key) error {
	c.Out.Int(k.Size())
	return nil
}

func appendString(c *Call, k *values.Key) error {
	return c.patch(k, k.Size(), c.Args[1])
}

func getRange(c *Call) error {
	start, end, err := parseIntegers(c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	return c.withKey(values.String, func(k *values.Key) error {
		length := k.Size()
		if start >= 0 || start <= end {
			end = max(end, -length) // unlike a list's, an end before the first byte means that byte
		}
		c.Out.Bulk(k.Slice(values.Between(start, end, length)))
		return nil
	})
}

func setRange(c *Call) error {
	offset, err := parseInteger(c.Args[1])
	if err != nil {
		return err
	}
	if offset < 0 {
		return redisError("offset is out of range")
	}
	return c.withKey(values.String, func(k *values.Key) error {
		if c.Args[2] == "" {
			return stringLength(c, k)
		}
		return c.patch(k, offset, c.Args[2])
	})
}
