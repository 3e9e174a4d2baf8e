package commands

import (
	"errors"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// A Request is a run of one connection's commands that goes through the log together.
type Request struct {
	waits.Caller
	// Ticket is where a later reply goes. Its Number is 0 unless the last command may wait.
	Ticket waits.Ticket
	// Nonce is random if any command is Random or Scripted.
	Nonce string
	// Tracker is the client that caches what these commands read, or 0.
	Tracker     int64
	Transaction bool
	Commands    [][]string
}

// Limits bound the stored state. The leader logs its own, so all members refuse alike.
type Limits struct {
	NameBytes  int64
	ValueBytes int64
	DataBytes  int64
}

// A Member is what an Executor knows of where it runs. Only replies may depend on it, never state.
type Member struct {
	Origin waits.Origin
	// Subscribers counts who a PUBLISH reaches on this member. It may be nil.
	Subscribers func(channel string) int
}

// A Completion ends the wait of one of this member's connections.
type Completion struct {
	Ticket int64
	Reply  string
	// Err, in place of Reply, says that the wait was cut short.
	Err error
	// GiveBack is the command that undoes the win, should the connection have closed.
	// A win with ONCE has none: Abandon keeps it for a while, for the command to be sent again.
	GiveBack []string
}

// A Notice is something that one of this member's clients did, and the operator should know.
type Notice struct {
	waits.Caller
	Command string
	Name    string // the first key, lock or domain in it
	// Err is why it was refused or failed. Without one, it used FORCE.
	Err error
}

// An Executor runs commands against a keyspace, on one goroutine at a time.
type Executor struct {
	// Limits apply to writes.
	Limits Limits
	// Spill, if set, is called between the parts of a long reply to a Read, and may move what is in Out.
	Spill func()
	// Completions and Notices pile up until the caller takes them.
	Completions []Completion
	Notices     []Notice

	table   *Table
	member  Member
	scripts scriptRunner

	accesses   map[string]*Access
	lastAccess *Access

	call Call    // reused for each command that no other command is running
	read Request // reused by Read
}

// NewExecutor returns an executor for one member.
func NewExecutor(table *Table, member Member) *Executor {
	return &Executor{table: table, member: member}
}

// maxRunReplyBytes ends a run early, so that its connection sends those replies before more are made.
const maxRunReplyBytes = 4 << 20

// Progress says which of a request's commands have no reply yet.
type Progress struct {
	// Waiting says that the last command's reply comes as a Completion.
	Waiting bool
	// Skipped counts the last commands that were not run. They must be sent again.
	Skipped int
}

// Run carries out a request and writes its replies.
func (x *Executor) Run(tx *keyspace.Tx, req *Request, out *resp.Writer) (p Progress) {
	if req.Transaction {
		start := x.beginStep(tx)
		x.runTransaction(tx, req, out)
		x.endStep(tx, start)
		return p
	}
	weight := out.Weight
	for i, words := range req.Commands {
		if out.Weight-weight > maxRunReplyBytes {
			p.Skipped = len(req.Commands) - i
			break
		}
		start := x.beginStep(tx)
		x.call = Call{Tx: tx, Out: out, Request: req, x: x, mayWait: req.Ticket.Number != 0 && i == len(req.Commands)-1}
		err := x.call.execute(words)
		if p.Waiting = errors.Is(err, errWaiting); err != nil && !p.Waiting {
			out.Error(err)
		}
		x.endStep(tx, start)
	}
	x.call = Call{}
	return p
}

// Read runs a command that changes nothing and writes its reply. If satisfied is
// false, that reply is the one to give when a WAIT runs out.
func (x *Executor) Read(tx *keyspace.Tx, caller waits.Caller, inv *Invocation, out *resp.Writer) (satisfied bool) {
	x.read = Request{Caller: caller}
	x.call = Call{Invocation: *inv, Tx: tx, Out: out, Request: &x.read, x: x}
	if err := x.call.dispatch(); err != nil {
		out.Error(err)
	}
	satisfied = !x.call.unsatisfied
	x.call = Call{}
	return satisfied
}

// A step is a command or a transaction: nothing else sees the state in the middle of one.
type step struct {
	mark        keyspace.Mark
	events      int
	completions int
}

func (x *Executor) beginStep(tx *keyspace.Tx) step {
	return step{tx.Mark(), tx.EventCount(), len(x.Completions)}
}

func (x *Executor) rollback(tx *keyspace.Tx, to step) {
	tx.Rollback(to.mark)
	x.Completions = x.Completions[:to.completions]
}

// endStep serves the waiters that the step made room for, in the same log entry.
func (x *Executor) endStep(tx *keyspace.Tx, start step) {
	tx.EndStep(start.mark)
	// Those served add events of their own, which this loop reaches too.
	for i := start.events; i < tx.EventCount() && !tx.Empty(keyspace.Queues); i++ {
		x.wake(tx, *tx.Event(i))
	}
}
