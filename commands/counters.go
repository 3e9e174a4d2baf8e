package commands

import (
	"math"
	"strconv"

	"github.com/park/park/internal/values"
)

func counterCommands() []Command {
	return []Command{
		{Name: "INCR", Syntax: "key", Flags: Grows, Needs: readWrite, run: addToCounter(+1), Summary: "Adds 1 to a counter."},
		{Name: "DECR", Syntax: "key", Flags: Grows, Needs: readWrite, run: addToCounter(-1), Summary: "Takes 1 from a counter."},
		{Name: "INCRBY", Syntax: "key increment", Flags: Grows, Needs: readWrite, run: addToCounter(+1), Summary: "Adds to a counter."},
		{Name: "DECRBY", Syntax: "key decrement", Flags: Grows, Needs: readWrite, run: addToCounter(-1), Summary: "Takes from a counter."},
		{Name: "INCRBYFLOAT", Syntax: "key increment", Flags: Grows, Needs: readWrite, run: on(values.String, addFraction), Summary: "Adds a fraction to a counter."},
	}
}

func counterText(k *values.Key) string {
	if k.Kind == values.None {
		return "0"
	}
	return k.Text()
}

func addToCounter(sign int64) func(*Call) error {
	return func(c *Call) (err error) {
		amount := int64(1)
		if len(c.Args) > 1 {
			if amount, err = parseInteger(c.Args[1]); err != nil {
				return err
			}
		}
		if sign < 0 && amount == math.MinInt64 {
			return redisError("decrement would overflow")
		}
		return c.withKey(values.String, func(k *values.Key) error {
			n, err := parseInteger(counterText(k))
			if err != nil {
				return err
			}
			if n, err = addIntegers(n, sign*amount); err != nil {
				return err
			}
			c.Out.Int(n)
			return c.store(k, strconv.FormatInt(n, 10), k.Expiry)
		})
	}
}

func addFraction(c *Call, k *values.Key) error {
	old, err := parseLongDouble(counterText(k))
	if err != nil {
		return err
	}
	amount, err := parseLongDouble(c.Args[1])
	if err != nil {
		return err
	}
	sum, err := addLongDoubles(old, amount)
	if err != nil {
		return err
	}
	c.Out.Bulk(sum)
	return c.store(k, sum, k.Expiry)
}
