package values

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// Keys, and the named elements of a collection, are stored in the order of their slots,
// which are hashes of their names. So a slot is a cursor that means the same on every member
// whatever comes and goes. It is short enough for clients that keep a cursor in a float.
const slotBytes = 4

// Slot says where a key is stored. Keys are written fastest in the order of their slots.
func Slot(name string) uint32 { return uint32(xxhash.Sum64String(name)) }

func appendSlot(b []byte, slot uint32) []byte { return binary.BigEndian.AppendUint32(b, slot) }

func slotText(slot uint32) string { return string(appendSlot(make([]byte, 0, slotBytes), slot)) }

// A Page is a stretch of slots: about Count names, from Cursor on.
type Page struct {
	Cursor uint64
	Count  int64
}

// Everything is the page that has no end.
func Everything() Page { return Page{Count: math.MaxInt64} }

// walk visits a page, never part of a slot, and returns the next cursor, or 0 at the end.
func (p Page) walk(tx *keyspace.Tx, prefix string, visit func(name, record string)) (next uint64) {
	if p.Cursor > math.MaxUint32 {
		return 0
	}
	last := ""
	for suffix, record := range tx.Scan(prefix, slotText(uint32(p.Cursor))) {
		slot := suffix[:slotBytes]
		if p.Count <= 0 && slot != last {
			return uint64(binary.BigEndian.Uint32([]byte(slot)))
		}
		visit(suffix[slotBytes:], record)
		last = slot
		p.Count--
	}
	return 0
}

// pick returns up to count different names, from a place that looks random but depends
// only on the state and on draw.
func pick(tx *keyspace.Tx, prefix string, draw, count int64) (names []string) {
	start := slotText(Slot(wire.Ordered(tx.Revision) + wire.Ordered(tx.Now) + wire.Ordered(draw)))
	for _, from := range [...]string{start, ""} {
		for suffix := range tx.Scan(prefix, from) {
			if int64(len(names)) == count || (from == "" && suffix >= start) {
				break
			}
			names = append(names, suffix[slotBytes:])
		}
	}
	return names
}

// Scan visits a page of a database's keys, to read only, and returns the next cursor, or 0 at the end.
func Scan(tx *keyspace.Tx, db uint8, page Page, visit func(Key)) (next uint64) {
	return page.walk(tx, databasePrefix(db), func(name, record string) { visit(decode(db, name, record)) })
}

// Names returns, in no order, the names that start with prefix, from prefix+from on.
func Names(tx *keyspace.Tx, db uint8, prefix, from string) (names []string) {
	Everything().walk(tx, databasePrefix(db), func(name, _ string) {
		if suffix, ok := strings.CutPrefix(name, prefix); ok && suffix >= from {
			names = append(names, name)
		}
	})
	return names
}

// Any returns the name of some key.
func Any(tx *keyspace.Tx, db uint8) (name string, ok bool) {
	if names := pick(tx, databasePrefix(db), 0, 1); names != nil {
		return names[0], true
	}
	return "", false
}
