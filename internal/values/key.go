// Package values stores Redis's data types. A key is one record, and so is each element
// of a collection, so that an operation on one element never costs the whole collection.
package values

import (
	"strconv"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A Kind is what a key holds. The numbers are stored.
type Kind uint8

// The kinds.
const (
	None Kind = iota
	String
	Hash
	Set
	SortedSet
	List
	// Lock is never stored: it is how a name that a Park lock holds looks to Redis commands.
	Lock
)

// String returns TYPE's word for the kind.
func (k Kind) String() string {
	return [...]string{"none", "string", "hash", "set", "zset", "list", "string"}[k]
}

// An Expiry is when a key ends. The zero Expiry is never.
type Expiry struct {
	Deadline int64 // on the cluster clock, which alone decides
	Unix     int64 // the same moment by the wall clock when it was set, to report
}

// A Key is a name in a database with what it holds, which may be nothing. Its methods
// change elements at once, and Save must follow them.
type Key struct {
	DB   uint8
	Name string
	Kind Kind
	Expiry

	// Changed is the revision of its last change of any sort.
	Changed int64

	// When and from whom it took its value, or became a collection.
	Token   int64 // a revision
	Since   int64
	User    string
	Address string

	Len int64 // of a collection, or of a string in chunks

	short string // a string that is not in chunks
	id    int64  // under which its elements are stored, so that a rename moves none
	head  int64  // the position of a list's first element; a hash's count of fields ever added

	tx        *keyspace.Tx
	at        string // the record's key
	scheduled int64  // the stored deadline
	stored    bool   // the record exists
	revised   bool   // this change has its revision already
}

func databasePrefix(db uint8) string { return keyspace.Keys + string([]byte{db}) }

// Get returns a key, of kind None if it does not exist.
func Get(tx *keyspace.Tx, db uint8, name string) Key {
	at := append(make([]byte, 0, 2+slotBytes+len(name)), keyspace.Keys[0], db)
	return At(tx, wire.Freeze(append(appendSlot(at, Slot(name)), name...)))
}

// Exists reports whether there is such a key. It is quickest when there are none.
func Exists(tx *keyspace.Tx, db uint8, name string) bool {
	return !tx.Empty(keyspace.Keys) && Get(tx, db, name).Kind != None
}

// At returns the key whose record is at.
func At(tx *keyspace.Tx, at string) Key {
	record, _ := tx.Get(at)
	k := decode(at[1], at[2+slotBytes:], record)
	k.tx, k.at = tx, at
	return k
}

func decode(db uint8, name, record string) Key {
	if record == "" {
		return Key{DB: db, Name: name}
	}
	r := wire.Read(record)
	k := Key{
		DB: db, Name: name, Kind: Kind(r.Byte()), Expiry: Expiry{r.Int(), r.Int()}, Changed: r.Int(), stored: true,
		Token: r.Int(), Since: r.Int(), User: r.Text(), Address: r.Text(),
		Len: r.Int(), id: r.Int(), head: r.Int(), short: r.Rest(),
	}
	k.scheduled = k.Deadline
	return k
}

// Become gives the key a new, empty value and a new token. It keeps its expiry.
func (k *Key) Become(kind Kind, user, address string) {
	k.dropElements()
	k.Renew(user, address)
	k.Kind, k.short, k.Len, k.id, k.head = kind, "", 0, k.Token, 0
}

// Renew gives the key a new token, for a value that is about to differ.
func (k *Key) Renew(user, address string) {
	k.Token, k.Since, k.User, k.Address, k.revised = k.tx.NextRevision(), k.tx.Now, user, address, true
}

// ShowLock makes a key of kind None read as the Park lock with this token and deadline.
func (k *Key) ShowLock(token, deadline int64) {
	k.Kind, k.Len, k.Changed, k.short = Lock, 1, token, "park-lock:"+strconv.FormatInt(token, 10)
	k.Expiry = Expiry{deadline, k.tx.Wall + k.tx.TTL(deadline)}
}

// Save stores the key, or removes it if it is an empty collection, and emits KeyChanged.
func (k *Key) Save() {
	if k.Kind != String && k.Len == 0 {
		k.Remove()
		return
	}
	k.noteChange()
	k.tx.Put(k.at, k.tx.Record().Byte(byte(k.Kind)).Int(k.Deadline).Int(k.Unix).Int(k.Changed).
		Int(k.Token).Int(k.Since).Text(k.User).Text(k.Address).Int(k.Len).Int(k.id).Int(k.head).Rest(k.short))
	if !k.stored {
		k.stored = true
		addToCount(k.tx, k.DB, +1)
	}
}

// Remove deletes the key, emits KeyChanged, and reports whether there was one.
func (k *Key) Remove() bool {
	k.dropElements()
	k.Kind, k.Expiry, k.short, k.Len = None, Expiry{}, "", 0
	if !k.stored {
		return false
	}
	k.stored = false
	k.tx.Delete(k.at)
	k.noteChange()
	addToCount(k.tx, k.DB, -1)
	noteRemoval(k.tx, k.DB, k.Name)
	return true
}

// MoveTo replaces another key with this one. Its token is new, since a name's tokens only rise.
func (k *Key) MoveTo(to *Key) {
	moved := *k
	k.Kind = None // so that Remove leaves its elements
	k.Remove()
	to.Become(moved.Kind, moved.User, moved.Address)
	to.Expiry, to.short, to.Len, to.id, to.head = moved.Expiry, moved.short, moved.Len, moved.id, moved.head
	to.Save()
}

// farthestDeadline, in 139 years, keeps the index within what a time.Duration holds.
// Redis takes TTLs of millions of years.
const farthestDeadline = 1 << 42

func (k *Key) noteChange() {
	k.tx.Reschedule(k.at, min(k.scheduled, farthestDeadline), min(k.Deadline, farthestDeadline))
	if !k.revised {
		k.tx.NextRevision()
	}
	k.Changed, k.scheduled, k.revised = k.tx.Revision, k.Deadline, false
	k.tx.Emit(keyspace.Event{Type: keyspace.KeyChanged, DB: k.DB, Name: k.Name})
}

// An area is one part of a collection's records.
type area = string

const (
	byName     area = "n" // slot, name
	byPosition area = "p" // position in a list, or of a chunk
	byScore    area = "s" // level, score, name

	// These belong to id 0, which no collection has.
	counts   area = "c" // database
	removals area = "r" // bucket
)

func areaPrefix(id int64, a area) string { return keyspace.Elements + wire.Ordered(id) + a }

func (k *Key) prefix(a area) string { return areaPrefix(k.id, a) }

func (k *Key) dropElements() {
	if k.Kind == None || k.Kind == Lock || (k.Kind == String && !k.chunked()) {
		return
	}
	prefix := k.prefix("")
	for suffix := range k.tx.Scan(prefix, "") {
		k.tx.Delete(prefix + suffix)
	}
}

// Flush removes every key of a database.
func Flush(tx *keyspace.Tx, db uint8) {
	prefix := databasePrefix(db)
	for suffix := range tx.Scan(prefix, "") {
		k := At(tx, prefix+suffix)
		k.Remove()
	}
}
