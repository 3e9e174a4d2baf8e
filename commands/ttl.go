package commands

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
)

func ttlCommands() []Command {
	const when = " [NX|XX|GT|LT]"
	return []Command{
		{Name: "EXPIRE", Syntax: "key seconds" + when, run: expireKey(seconds), Summary: "Sets a key's TTL in seconds."},
		{Name: "PEXPIRE", Syntax: "key milliseconds" + when, run: expireKey(millis), Summary: "Sets a key's TTL in milliseconds."},
		{Name: "EXPIREAT", Syntax: "key unix-time-seconds" + when, run: expireKey(unixSeconds), Summary: "Makes a key end at a Unix time in seconds."},
		{Name: "PEXPIREAT", Syntax: "key unix-time-milliseconds" + when, run: expireKey(unixMillis), Summary: "Makes a key end at a Unix time in milliseconds."},
		{Name: "TTL", Syntax: "key", Kind: Read, run: reportExpiry(seconds), Summary: "Gives the seconds that a key has left."},
		{Name: "PTTL", Syntax: "key", Kind: Read, run: reportExpiry(millis), Summary: "Gives the milliseconds that a key has left."},
		{Name: "EXPIRETIME", Syntax: "key", Kind: Read, run: reportExpiry(unixSeconds), Summary: "Gives the Unix time in seconds at which a key ends."},
		{Name: "PEXPIRETIME", Syntax: "key", Kind: Read, run: reportExpiry(unixMillis), Summary: "Gives the Unix time in milliseconds at which a key ends."},
		{Name: "PERSIST", Syntax: "key", run: persistKey, Summary: "Removes a key's TTL."},
	}
}

// A timeUnit is one of the ways to say when a key ends.
type timeUnit uint8

const (
	millis timeUnit = iota
	seconds
	unixMillis
	unixSeconds
)

func (u timeUnit) absolute() bool { return u == unixMillis || u == unixSeconds }

func (u timeUnit) scale() int64 {
	if u == seconds || u == unixSeconds {
		return 1000
	}
	return 1
}

// past is the deadline of an expiry that has come already.
const past = -1

func (c *Call) invalidExpiry() error {
	return fmt.Errorf("invalid expire time in '%s' command", c.Command.ID())
}

// parseExpiry puts a Unix time on the cluster clock once, by the leader's wall clock.
func (c *Call) parseExpiry(word string, unit timeUnit) (values.Expiry, error) {
	n, err := parseInteger(word)
	if err != nil {
		return values.Expiry{}, err
	}
	unix := n * unit.scale()
	overflows := unix/unit.scale() != n
	if !unit.absolute() {
		unix, err = addIntegers(unix, c.Tx.Wall)
	}
	switch {
	case overflows || err != nil:
		return values.Expiry{}, c.invalidExpiry()
	case unix <= c.Tx.Wall:
		return values.Expiry{Deadline: past, Unix: unix}, nil
	}
	return values.Expiry{Deadline: c.Tx.Now + min(unix-c.Tx.Wall, math.MaxInt64-c.Tx.Now), Unix: unix}, nil
}

func (c *Call) parsePositiveExpiry(word string, unit timeUnit) (values.Expiry, error) {
	expiry, err := c.parseExpiry(word, unit)
	if err == nil && (word == "0" || word[0] == '-') {
		err = c.invalidExpiry()
	}
	return expiry, err
}

// expireAt changes the expiry of a key that exists.
func expireAt(k *values.Key, expiry values.Expiry) error {
	if err := checkUnlocked(k); err != nil {
		return err
	}
	if expiry.Deadline == past {
		k.Remove()
	} else {
		k.Expiry = expiry
		k.Save()
	}
	return nil
}

func parseExpireOptions(words []string) (o updateRules, err error) {
	for _, word := range words {
		if !o.take(word) {
			return o, redisError("Unsupported option " + clip(word))
		}
	}
	switch {
	case o.nx && (o.xx || o.gt || o.lt):
		err = redisError("NX and XX, GT or LT options at the same time are not compatible")
	case o.gt && o.lt:
		err = redisError("GT and LT options at the same time are not compatible")
	}
	return o, err
}

// allowExpiry compares on the clock that the caller used, since the two clocks drift apart.
func (o *updateRules) allowExpiry(old, next values.Expiry, unit timeUnit) bool {
	if old.Deadline == keyspace.Never {
		return !o.xx && !o.gt
	}
	order := cmp.Compare(next.Deadline, old.Deadline)
	if unit.absolute() {
		order = cmp.Compare(next.Unix, old.Unix)
	}
	return !o.nx && (!o.gt || order > 0) && (!o.lt || order < 0)
}

func expireKey(unit timeUnit) func(*Call) error {
	return func(c *Call) error {
		o, err := parseExpireOptions(c.Args[2:])
		if err != nil {
			return err
		}
		expiry, err := c.parseExpiry(c.Args[1], unit)
		if err != nil {
			return err
		}
		k := c.key(c.Args[0])
		applies := k.Kind != values.None && o.allowExpiry(k.Expiry, expiry, unit)
		if c.Out.Flag(applies); !applies {
			return nil
		}
		return expireAt(k, expiry)
	}
}

func reportExpiry(unit timeUnit) func(*Call) error {
	return func(c *Call) error {
		k := c.key(c.Args[0])
		n := c.Tx.TTL(k.Deadline)
		if unit.absolute() {
			n = k.Unix
		}
		switch {
		case k.Kind == values.None:
			c.Out.Int(-2)
		case k.Deadline == keyspace.Never:
			c.Out.Int(-1)
		default:
			c.Out.Int(n/unit.scale() + n%unit.scale()*2/unit.scale()) // to the nearest
		}
		return nil
	}
}

func persistKey(c *Call) error {
	k := c.key(c.Args[0])
	if c.Out.Flag(k.Deadline != keyspace.Never); k.Deadline == keyspace.Never {
		return nil
	}
	return expireAt(k, values.Expiry{})
}

func wallTime(c *Call) error {
	c.Out.Strings([]string{strconv.FormatInt(c.Tx.Wall/1000, 10), strconv.FormatInt(c.Tx.Wall%1000*1000, 10)})
	return nil
}
