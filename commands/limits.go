package commands

import (
	"fmt"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// checkLimits refuses a write that is too large, or that there is no room for.
// Names are checked only where they may be new, so lowering the limit strands nothing.
func (c *Call) checkLimits() error {
	for _, arg := range c.Args {
		if err := c.checkValueSize(len(arg)); err != nil {
			return err
		}
	}
	for _, label := range [...]Option{OptOnce, OptOwner, OptName} {
		if err := c.checkNameSize(c.Text(label)); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
	}
	if !c.Command.Has(Grows) {
		return nil
	}
	for name := range c.Names() {
		if err := c.checkNameSize(name); err != nil {
			return err
		}
	}
	return c.checkRoom()
}

func (c *Call) checkNameSize(name string) error { return c.x.Limits.CheckNameSize(name) }

// CheckNameSize refuses a name that is too long.
func (l Limits) CheckNameSize(name string) error {
	if int64(len(name)) > l.NameBytes {
		return fmt.Errorf("a name of %d bytes is over the limit of %d (--max-name)", len(name), l.NameBytes)
	}
	return nil
}

func (c *Call) checkValueSize(size int) error {
	// The words around a value must pass however low the limit is set.
	const longestKeyword = 64
	if limit := c.x.Limits.ValueBytes; int64(size) > max(limit, longestKeyword) {
		return fmt.Errorf("a value of %d bytes is over the limit of %d (--max-value)", size, limit)
	}
	return nil
}

func (c *Call) checkRoom() error {
	// ONCE records have a bound of their own, and go by themselves.
	if c.Tx.StoredBytes()-c.Tx.Usage(keyspace.Onces).Bytes >= c.x.Limits.DataBytes {
		return resp.OOM.Errorf("the stored data has reached its limit of %d bytes (--max-data); deletes still work", c.x.Limits.DataBytes)
	}
	return nil
}

// maxGatheredBytes bounds a reply that can hold the same value any number of times.
const maxGatheredBytes = 64 << 20

// checkGathered refuses to go on with such a reply, which began when out had this weight.
func checkGathered(out *resp.Writer, weight int) error {
	if out.Weight-weight > maxGatheredBytes {
		return fmt.Errorf("the reply is over the limit of %d bytes", maxGatheredBytes)
	}
	return nil
}

// checkPattern bounds the work of matching, which is a pattern's length times a name's.
func checkPattern(pattern string) error {
	const maxPatternBytes = 4 << 10
	if len(pattern) > maxPatternBytes {
		return fmt.Errorf("a pattern of %d bytes is over the limit of %d", len(pattern), maxPatternBytes)
	}
	return nil
}
