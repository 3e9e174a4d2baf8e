// Package fsm is the replicated state machine: the format of log entries, and what
// applying one does. The same entries give the same state on every member.
package fsm

import (
	"slices"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// sweepBudget is a few milliseconds of expiry, in records changed, for each entry.
const sweepBudget = 1000

// A Reply answers one of this member's requests.
type Reply struct {
	Sequence uint64 // of its batch; a batch's replies come in order
	Data     []byte
	commands.Progress
}

// A Result is what an entry means to this member. It is valid until the machine's next call.
type Result struct {
	Store        *keyspace.Store // as the entry left it
	Position     keyspace.Position
	NextDeadline int64
	Requests     int // of every member
	Replies      []Reply
	Completions  []commands.Completion
	Notices      []commands.Notice
	Events       []keyspace.Event
}

// A Machine applies entries to a store, on one goroutine at a time.
type Machine struct {
	store    *keyspace.Store
	origin   waits.Origin
	executor *commands.Executor
	decoder  requestDecoder
	out      resp.Writer
	result   Result
}

// New returns the machine of one member.
func New(store *keyspace.Store, table *commands.Table, member commands.Member) *Machine {
	return &Machine{store: store, origin: member.Origin, executor: commands.NewExecutor(table, member)}
}

// Apply applies the entry that Raft committed at index in term. A nil entry, such as
// a change of members, only moves the index.
func (m *Machine) Apply(index, term uint64, e *Entry) *Result {
	x, r := m.executor, &m.result
	x.Completions, x.Notices, r.Replies = x.Completions[:0], x.Notices[:0], r.Replies[:0]
	m.out.Reset()
	r.Store, r.Requests = m.store, 0
	r.Events = m.store.Update(func(tx *keyspace.Tx) {
		tx.Index = index
		if e != nil && e.Term == term {
			x.Perform(e.Outcomes)
			m.run(tx, e, e.Batches, m.origin)
		}
		r.Position = tx.Position
		r.NextDeadline, _ = tx.NextDeadline()
	})
	r.Completions, r.Notices = x.Completions, x.Notices
	return r
}

// Rehearse fills in the outcomes of an entry's scripts, and leaves the state as it was.
// The entry must be the next one applied.
func (m *Machine) Rehearse(e *Entry) {
	batches := e.Batches
	for len(batches) > 0 && !batches[len(batches)-1].Scripted {
		batches = batches[:len(batches)-1]
	}
	if len(batches) == 0 {
		return
	}
	m.store.Update(func(tx *keyspace.Tx) {
		e.Outcomes = m.executor.Rehearse(tx, func() { m.run(tx, e, batches, waits.Origin{}) })
	})
}

// run renders replies only for the batches of one origin.
func (m *Machine) run(tx *keyspace.Tx, e *Entry, batches []Batch, replyTo waits.Origin) {
	tx.Now, tx.Wall = max(tx.Now, e.Now), e.Wall
	m.executor.Limits = e.Limits
	m.executor.Disconnect(tx, e.Gone)
	if !e.Resting {
		m.executor.Sweep(tx, sweepBudget)
	}
	for i := range batches {
		batch := &batches[i]
		if !admit(tx, batch) {
			continue
		}
		m.out.Discard = batch.Origin != replyTo
		for r := wire.Read(batch.Requests); r.More(); {
			req := m.decoder.next(&r, batch.Origin)
			m.result.Requests++
			start := m.out.Len()
			m.out.Protocol = req.Protocol
			progress := m.executor.Run(tx, req, &m.out)
			if !m.out.Discard {
				m.result.Replies = append(m.result.Replies, Reply{batch.Sequence, slices.Clip(m.out.Buf[start:]), progress})
			}
		}
	}
}

// admit reports whether a batch is the next of its origin, and if so notes it as applied.
func admit(tx *keyspace.Tx, b *Batch) bool {
	boot, last := lastBatch(tx, b.Origin.Member)
	if b.Origin.Boot > boot {
		last = 0
	}
	if b.Origin.Boot < boot || b.Sequence <= last || b.After > last {
		return false
	}
	tx.Put(keyspace.Origins+b.Origin.Member, tx.Record().Int(b.Origin.Boot).Uint(b.Sequence))
	return true
}

func lastBatch(tx *keyspace.Tx, member string) (boot int64, sequence uint64) {
	record, _ := tx.Get(keyspace.Origins + member)
	r := wire.Read(record)
	return r.Int(), r.Uint()
}

// LastApplied returns the sequence number of the origin's last batch that was applied, or 0.
func LastApplied(tx *keyspace.Tx, origin waits.Origin) uint64 {
	if boot, sequence := lastBatch(tx, origin.Member); boot == origin.Boot {
		return sequence
	}
	return 0
}
