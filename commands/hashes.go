package commands

import (
	"strconv"

	"github.com/park/park/internal/values"
)

func hashCommands() []Command {
	const hash = values.Hash
	return []Command{
		{Name: "HSET", Syntax: "key (field value)...", Flags: Grows, run: setFields, Summary: "Writes fields of a hash."},
		{Name: "HMSET", Syntax: "key (field value)...", Flags: Grows, run: setFields, Summary: "Writes fields of a hash, and answers OK."},
		{Name: "HSETNX", Syntax: "key field value", Flags: Grows, run: on(hash, setFieldIfAbsent), Summary: "Writes a field if it does not exist."},
		{Name: "HGET", Syntax: "key field", Kind: Read, run: on(hash, getField), Summary: "Reads a field."},
		{Name: "HMGET", Syntax: "key field...", Kind: Read, run: on(hash, getFields), Summary: "Reads several fields."},
		{Name: "HGETALL", Syntax: "key", Kind: Read, run: on(hash, getHash), Summary: "Reads all fields with their values."},
		{Name: "HKEYS", Syntax: "key", Kind: Read, run: on(hash, listFields), Summary: "Lists a hash's fields."},
		{Name: "HVALS", Syntax: "key", Kind: Read, run: on(hash, listFieldValues), Summary: "Lists a hash's values."},
		{Name: "HLEN", Syntax: "key", Kind: Read, run: on(hash, countElements), Summary: "Counts a hash's fields."},
		{Name: "HSTRLEN", Syntax: "key field", Kind: Read, run: on(hash, fieldLength), Summary: "Gives the length of a field's value."},
		{Name: "HEXISTS", Syntax: "key field", Kind: Read, run: on(hash, hasMember), Summary: "Says whether a field exists."},
		{Name: "HDEL", Syntax: "key field...", run: on(hash, deleteMembers), Summary: "Deletes fields."},
		{Name: "HINCRBY", Syntax: "key field increment", Flags: Grows, Needs: readWrite, run: addToField, Summary: "Adds to a counter in a field."},
		{Name: "HINCRBYFLOAT", Syntax: "key field increment", Flags: Grows, Needs: readWrite, run: addFractionToField, Summary: "Adds a fraction to a counter in a field."},
		{Name: "HSCAN", Syntax: "key " + scanSyntax, Kind: Read, run: scanMembers(hash), Summary: "Reads a hash, a page at a time."},
	}
}

func setFields(c *Call) error {
	if len(c.Args)%2 == 0 {
		return c.Command.wrongArity()
	}
	return c.withKey(values.Hash, func(k *values.Key) error {
		c.ensure(k, values.Hash)
		before := k.Len
		for pairs := c.Args[1:]; len(pairs) > 0; pairs = pairs[2:] {
			k.Put(values.Member{Name: pairs[0], Value: pairs[1]})
		}
		k.Save()
		if c.Command.Name == "HMSET" {
			c.Out.OK()
		} else {
			c.Out.Int(k.Len - before)
		}
		return nil
	})
}

// storeField writes the field that the second argument names.
func (c *Call) storeField(k *values.Key, value string) {
	c.ensure(k, values.Hash)
	k.Put(values.Member{Name: c.Args[1], Value: value})
	k.Save()
}

func setFieldIfAbsent(c *Call, k *values.Key) error {
	_, exists := k.Member(c.Args[1])
	if !exists {
		c.storeField(k, c.Args[2])
	}
	c.Out.Flag(!exists)
	return nil
}

func getField(c *Call, k *values.Key) error {
	field, exists := k.Member(c.Args[1])
	c.bulkOrNull(field.Value, exists)
	return nil
}

func getFields(c *Call, k *values.Key) error {
	return c.forEachNamed(k, func(field values.Member, exists bool) { c.bulkOrNull(field.Value, exists) })
}

func getHash(c *Call, k *values.Key) error {
	c.Out.Map(int(k.Len))
	for _, field := range k.AllMembers() {
		c.Out.Field(field.Name, field.Value)
	}
	return nil
}

func listFields(c *Call, k *values.Key) error {
	c.Out.Strings(memberNames(k.AllMembers()))
	return nil
}

func listFieldValues(c *Call, k *values.Key) error {
	c.Out.Array(int(k.Len))
	for _, field := range k.AllMembers() {
		c.Out.Bulk(field.Value)
	}
	return nil
}

func fieldLength(c *Call, k *values.Key) error {
	field, _ := k.Member(c.Args[1])
	c.Out.Int(int64(len(field.Value)))
	return nil
}

func fieldCounterText(k *values.Key, name string) string {
	if field, exists := k.Member(name); exists {
		return field.Value
	}
	return "0"
}

func addToField(c *Call) error {
	amount, err := parseInteger(c.Args[2])
	if err != nil {
		return err
	}
	return c.withKey(values.Hash, func(k *values.Key) error {
		n, err := parseInteger(fieldCounterText(k, c.Args[1]))
		if err != nil {
			return redisError("hash value is not an integer")
		}
		if n, err = addIntegers(n, amount); err == nil {
			c.storeField(k, strconv.FormatInt(n, 10))
			c.Out.Int(n)
		}
		return err
	})
}

func addFractionToField(c *Call) error {
	amount, err := parseLongDouble(c.Args[2])
	if err != nil {
		return err
	}
	if amount.IsInf() {
		return redisError("value is NaN or Infinity")
	}
	return c.withKey(values.Hash, func(k *values.Key) error {
		old, err := parseLongDouble(fieldCounterText(k, c.Args[1]))
		if err != nil {
			return redisError("hash value is not a float")
		}
		sum, err := addLongDoubles(old, amount)
		if err == nil {
			c.storeField(k, sum)
			c.Out.Bulk(sum)
		}
		return err
	})
}
