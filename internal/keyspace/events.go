package keyspace

// An EventType says what happened. Those of nodes and locks are the words that clients see.
type EventType uint8

// The types of event. The comments name the fields that each one sets.
const (
	NodeCreated EventType = iota + 1 // Revision, Name (the domain), Node, Version, Value (part of the stored record)
	NodeUpdated                      // the same
	NodeDeleted                      // the same, with Reason in place of Value

	LockAcquired   // Revision, DB, Name, Token, Owner, and an election's Value
	LockReleased   // the same
	LockExpired    // the same
	LockBroken     // the same
	LockProclaimed // the same

	Published   // Name (the channel), Value
	NodeOffered // Name (the domain): a claim was given up
	QueueMoved  // Name (the queue): a waiter left it
	KeyChanged  // DB, Name: a plain key was written, deleted or expired
	KeyRead     // DB, Name, Token (the client): a client that caches read it
	Flushed     // a database was emptied
	UserChanged // Name

	DomainDropped // Revision (the last), Name, Version (how many nodes), Token (the domain's id); it stands for a NodeDeleted of each
)

// String returns the word for a node or lock event.
func (t EventType) String() string {
	return [...]string{
		NodeCreated: "created", NodeUpdated: "updated", NodeDeleted: "deleted",
		LockAcquired: "acquired", LockReleased: "released", LockExpired: "expired",
		LockBroken: "broken", LockProclaimed: "proclaimed", DomainDropped: "",
	}[t]
}

// OfNode reports whether t is a change of a node.
func (t EventType) OfNode() bool { return NodeCreated <= t && t <= NodeDeleted }

// OfLock reports whether t is a change of a lock or an election.
func (t EventType) OfLock() bool { return LockAcquired <= t && t <= LockProclaimed }

// The channels on which changes appear. No client may publish under ReservedChannels.
const (
	ReservedChannels = "park:"
	DomainChannels   = "park:domain:" // then the domain
	NodeChannels     = "park:node:"   // then the domain, "/" and the node
	LockChannels     = "park:lock:"   // then the lock
)

// A Reason says why a node was deleted.
type Reason string

// The reasons that clients see.
const (
	Deleted      Reason = "deleted"
	Dropped      Reason = "dropped"
	Expired      Reason = "expired"
	SessionEnded Reason = "session"
)

// An Event is one thing that an Update did.
type Event struct {
	Type EventType
	DB   uint8
	// Step is the revision before the command or transaction that caused the event.
	// Events with the same Step happened all at once.
	Step     int64
	Revision int64
	Version  int64
	Token    int64
	Name     string
	Node     string
	Value    string
	Owner    string
	Reason   Reason
}

// Emit records an event, which Rollback takes back with the change that it describes.
func (tx *Tx) Emit(event Event) { tx.events = append(tx.events, event) }

// EventCount returns how many events have been emitted.
func (tx *Tx) EventCount() int { return len(tx.events) }

// Event returns the i-th event emitted.
func (tx *Tx) Event(i int) *Event { return &tx.events[i] }

// EndStep marks the events since mark as having happened all at once.
func (tx *Tx) EndStep(mark Mark) {
	for i := mark.events; i < len(tx.events); i++ {
		tx.events[i].Step = mark.position.Revision
	}
}
