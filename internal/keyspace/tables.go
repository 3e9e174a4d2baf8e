package keyspace

// A Table is the first byte of a key. These bytes are stored in snapshots: never reuse one.
type Table = string

// Every table, with the rest of its key. Numbers are wire.Ordered, a database is one
// byte, and a name with anything after it is wire.Delimited.
const (
	Deadlines Table = "t" // deadline, key of the record that ends then
	Origins   Table = "g" // member

	Sessions Table = "s" // session
	Holdings Table = "h" // session, key of the record that ends with it

	Domains   Table = "d" // name
	DomainIDs Table = "m" // domain id
	Nodes     Table = "n" // domain id, name
	NodeOrder Table = "o" // domain id, the latest created that the block can hold
	Claims    Table = "c" // domain id, created
	Offers    Table = "r" // domain id, created

	Locks   Table = "l" // database, name
	Holders Table = "k" // database, name, token
	Owners  Table = "j" // database, name, session, owner

	Waiters Table = "w" // waiter
	Queues  Table = "q" // queue, waiter
	Tickets Table = "x" // member, boot, number
	Onces   Table = "i" // user, id

	Keys     Table = "v" // database, name
	Elements Table = "e" // owned by package values
	Scripts  Table = "p" // SHA-1
	Users    Table = "u" // name
	Settings Table = "z" // name
)

// TableOf returns the table that key belongs to.
func TableOf(key string) Table { return key[:1] }

// recordOverheadBytes is what buntdb and the allocator add to each record.
const recordOverheadBytes = 80

// Usage is the size of a table, or of all of them.
type Usage struct {
	Records int64
	Bytes   int64
}

func (u *Usage) add(key, value string, sign int64) {
	u.Records += sign
	u.Bytes += sign * int64(len(key)+len(value)+recordOverheadBytes)
}

// Usage returns the size of one table. A long read sees it change.
func (tx *Tx) Usage(table Table) Usage {
	tx.takeTurn()
	return tx.data.tables[table[0]]
}

// StoredBytes estimates the memory that all records take.
func (tx *Tx) StoredBytes() int64 {
	tx.takeTurn()
	return tx.data.total.Bytes
}

// Empty is a quick way to learn that a table has no records. In a long read it is always false.
func (tx *Tx) Empty(table Table) bool { return tx.before == nil && tx.Usage(table).Records == 0 }
