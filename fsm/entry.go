package fsm

import (
	"fmt"
	"slices"

	"github.com/park/park/commands"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
)

// entryVersion is the first byte of every entry.
const entryVersion = 1

// An Entry is one step of the log: all that was waiting when the leader made it.
type Entry struct {
	// Term is the only Raft term in which the entry counts: its clock and its
	// outcomes assume that it directly follows what that leader had applied.
	Term uint64
	// Settled is an earlier index that was committed when the entry was made.
	Settled uint64
	Now     int64
	Wall    int64
	Limits  commands.Limits
	// Resting says that nothing expires in this entry, to leave clients their share during a mass expiry.
	Resting bool
	// Gone are the origins whose waiters have lost their connections.
	Gone     []waits.Origin
	Outcomes []commands.Outcome
	Batches  []Batch
}

// A Batch is the requests that one member sent together. It applies only if its
// origin has had no later one applied, and has had After applied, so it is safe to
// send again, and its requests keep their order.
type Batch struct {
	Origin   waits.Origin
	Sequence uint64
	After    uint64 // the origin's previous batch, or 0 if none was outstanding
	Scripted bool   // some request needs a rehearsal
	// Unhurried says that its one request only joins a queue, so the leader may wait for company.
	Unhurried bool
	Requests  string // as AppendRequest wrote them, one after another
}

// Encode appends the batch.
func (b *Batch) Encode(buf wire.Buf) wire.Buf {
	return buf.Text(b.Origin.Member).Int(b.Origin.Boot).Uint(b.Sequence).Uint(b.After).Bool(b.Scripted).Bool(b.Unhurried).Text(b.Requests)
}

// DecodeBatch reads what Batch.Encode wrote.
func DecodeBatch(r *wire.Reader) Batch {
	return Batch{
		Origin:   waits.Origin{Member: r.Text(), Boot: r.Int()},
		Sequence: r.Uint(), After: r.Uint(), Scripted: r.Bool(), Unhurried: r.Bool(), Requests: r.Text(),
	}
}

// Encode returns the entry as the log stores it.
func (e *Entry) Encode() []byte {
	size := 64
	for i := range e.Batches {
		size += 64 + len(e.Batches[i].Requests)
	}
	b := make(wire.Buf, 0, size).Byte(entryVersion).Uint(e.Term).Uint(e.Settled).Int(e.Now).Int(e.Wall).
		Int(e.Limits.NameBytes).Int(e.Limits.ValueBytes).Int(e.Limits.DataBytes).Bool(e.Resting)
	b = b.Len(len(e.Gone))
	for _, origin := range e.Gone {
		b = b.Text(origin.Member).Int(origin.Boot)
	}
	b = b.Len(len(e.Outcomes))
	for _, o := range e.Outcomes {
		b = b.Bool(o.Stopped).Text(o.Reply).Len(len(o.Effects))
		for _, words := range o.Effects {
			b = b.Texts(words)
		}
	}
	b = b.Len(len(e.Batches))
	for i := range e.Batches {
		b = e.Batches[i].Encode(b)
	}
	return b
}

// DecodeEntry reads what Entry.Encode wrote. The entry shares data, which must not change.
func DecodeEntry(data []byte) (Entry, error) {
	r := wire.Read(wire.Freeze(data))
	if version := r.Byte(); version != entryVersion {
		return Entry{}, fmt.Errorf("it has entry format %d, and this release reads format %d", version, entryVersion)
	}
	e := Entry{
		Term: r.Uint(), Settled: r.Uint(), Now: r.Int(), Wall: r.Int(),
		Limits: commands.Limits{NameBytes: r.Int(), ValueBytes: r.Int(), DataBytes: r.Int()}, Resting: r.Bool(),
	}
	for range r.Len() {
		e.Gone = append(e.Gone, waits.Origin{Member: r.Text(), Boot: r.Int()})
	}
	for range r.Len() {
		o := commands.Outcome{Stopped: r.Bool(), Reply: r.Text()}
		for range r.Len() {
			o.Effects = append(o.Effects, r.Words(nil))
		}
		e.Outcomes = append(e.Outcomes, o)
	}
	for range r.Len() {
		e.Batches = append(e.Batches, DecodeBatch(&r))
	}
	return e, r.End()
}

// AppendRequest encodes a request for a batch, which supplies its ticket's origin.
func AppendRequest(b wire.Buf, req *commands.Request) wire.Buf {
	size := 0
	for _, words := range req.Commands {
		for _, word := range words {
			size += len(word) + 4
		}
	}
	b = req.Encode(slices.Grow(b, size)).Int(req.Ticket.Number).Text(req.Nonce).Int(req.Tracker).Bool(req.Transaction).Len(len(req.Commands))
	for _, words := range req.Commands {
		b = b.Texts(words)
	}
	return b
}

// A requestDecoder reuses its memory from one request to the next.
type requestDecoder struct {
	request commands.Request
	words   []string
}

func (d *requestDecoder) next(r *wire.Reader, origin waits.Origin) *commands.Request {
	d.request = commands.Request{
		Caller: waits.DecodeCaller(r), Ticket: waits.Ticket{Origin: origin, Number: r.Int()},
		Nonce: r.Text(), Tracker: r.Int(), Transaction: r.Bool(), Commands: d.request.Commands[:0],
	}
	d.words = d.words[:0]
	for range r.Len() {
		start := len(d.words)
		d.words = r.Words(d.words)
		d.request.Commands = append(d.request.Commands, d.words[start:len(d.words):len(d.words)])
	}
	return &d.request
}
