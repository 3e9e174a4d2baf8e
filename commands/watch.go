package commands

import (
	"strconv"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
)

const unchangedCommand = "PARK.UNCHANGED"

// Watch returns the command that, in front of a transaction's own, makes it answer nil
// if the key is no longer as tx shows it. Watching stores nothing.
func Watch(tx *keyspace.Tx, db uint8, key string) []string {
	return []string{
		unchangedCommand, strconv.Itoa(int(db)), key,
		strconv.FormatInt(lookUp(tx, db, key).Changed, 10), strconv.FormatInt(tx.Revision, 10),
	}
}

// checkWatches takes what Watch returned off the front of a transaction.
func (x *Executor) checkWatches(tx *keyspace.Tx, all [][]string) (queued [][]string, unchanged bool) {
	for ; len(all) > 0 && all[0][0] == unchangedCommand; all = all[1:] {
		inv, err := x.table.Parse(all[0])
		if err != nil {
			return nil, false
		}
		db, key, changed, revision := uint8(inv.NumberAt(0)), inv.Args[1], inv.NumberAt(2), inv.NumberAt(3)
		if k := lookUp(tx, db, key); k.Changed != changed || (k.Kind == values.None && values.RemovedSince(tx, db, key, revision)) {
			return nil, false
		}
	}
	return all, true
}

// unwatch serves transactions, whose watches have been checked already.
func unwatch(c *Call) error {
	c.Out.OK()
	return nil
}
