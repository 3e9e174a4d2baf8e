package pubsub

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

const (
	chunkBytes = 16 << 10
	// valueOverheadBytes is a string's header, and the rest of the record that it is part of.
	valueOverheadBytes = 48
)

// A history holds the latest node and lock events, encoded so that they pin no log entries.
type history struct {
	limitBytes int
	bytes      int
	floor      int64   // every event after this revision is here
	chunks     []chunk // oldest first; only the last grows
}

type chunk struct {
	span
	bytes int
	last  int64 // revision
	names nameFilter
}

// A span is some events. Nodes' values are beside them, because the store usually holds the same bytes.
type span struct {
	events wire.Buf
	values []string
	drop   *drop // in place of the others
}

// A nameFilter is a Bloom filter that lets a reader skip chunks that lack its domain or lock.
type nameFilter [16]uint64

func (f *nameFilter) add(hash uint64)      { f[hash>>6%16] |= 1 << (hash % 64) }
func (f *nameFilter) has(hash uint64) bool { return f[hash>>6%16]&(1<<(hash%64)) != 0 }

func (h *history) add(e *keyspace.Event) {
	if n := len(h.chunks); n == 0 || h.chunks[n-1].bytes >= chunkBytes || h.chunks[n-1].drop != nil {
		h.startChunk()
	}
	c, value := &h.chunks[len(h.chunks)-1], e.Value
	if e.Type.OfLock() {
		value = strings.Clone(value)
	}
	before := len(c.events)
	c.events = c.events.Byte(byte(e.Type)).Byte(e.DB).Int(e.Revision).Int(e.Revision - e.Step).Int(e.Version).Int(e.Token).
		Text(e.Name).Text(e.Node).Text(e.Owner).Text(string(e.Reason))
	c.values = append(c.values, value)
	h.count(e, len(c.events)-before+len(value)+valueOverheadBytes)
}

// addDrop reports whether the drop may fit. If not, the history starts after it.
func (h *history) addDrop(d *drop) bool {
	h.chunks = append(h.chunks, chunk{span: span{drop: d}})
	h.count(&d.Event, int(d.Version)*droppedEventBytes)
	return h.floor < d.Revision
}

// growDrop counts the names of a drop, once they are known.
func (h *history) growDrop(d *drop, size int) {
	if i := slices.IndexFunc(h.chunks, func(c chunk) bool { return c.drop == d }); i >= 0 {
		h.chunks[i].bytes, h.bytes = h.chunks[i].bytes+size, h.bytes+size
		h.evict()
	}
}

// count notes that the last chunk has got e, and makes room for it.
func (h *history) count(e *keyspace.Event, size int) {
	c := &h.chunks[len(h.chunks)-1]
	c.last, c.bytes = e.Revision, c.bytes+size
	c.names.add(xxhash.Sum64String(e.Name))
	h.bytes += size
	h.evict()
}

// evict spares the chunk that is growing.
func (h *history) evict() {
	for ; h.bytes > h.limitBytes && (len(h.chunks) > 1 || h.chunks[0].drop != nil); h.chunks = h.chunks[1:] {
		h.floor, h.bytes = h.chunks[0].last, h.bytes-h.chunks[0].bytes
		h.chunks[0] = chunk{}
	}
}

// startChunk expects events like the last ones.
func (h *history) startChunk() {
	var like span
	if n := len(h.chunks); n > 0 {
		like = h.chunks[n-1].span
	}
	h.chunks = append(h.chunks, chunk{span: span{events: make(wire.Buf, 0, len(like.events)+64), values: make([]string, 0, len(like.values)+1)}})
}

// after returns the spans that may have events of name, or with "" any, after a revision.
// They can be read without the lock, because a chunk is only ever appended to.
func (h *history) after(revision int64, name string) (spans []span) {
	hash := xxhash.Sum64String(name)
	for i := sort.Search(len(h.chunks), func(i int) bool { return h.chunks[i].last > revision }); i < len(h.chunks); i++ {
		if c := &h.chunks[i]; name == "" || c.names.has(hash) {
			spans = append(spans, c.span)
		}
	}
	return spans
}

func eventsIn(spans ...span) iter.Seq[keyspace.Event] {
	return func(yield func(keyspace.Event) bool) {
		for _, s := range spans {
			if s.drop != nil {
				for e := range s.drop.events {
					if !yield(e) {
						return
					}
				}
			}
			r := wire.Read(wire.Freeze(s.events))
			for _, value := range s.values {
				e := keyspace.Event{
					Type: keyspace.EventType(r.Byte()), DB: r.Byte(), Revision: r.Int(), Step: r.Int(), Version: r.Int(), Token: r.Int(),
					Name: r.Text(), Node: r.Text(), Owner: r.Text(), Reason: keyspace.Reason(r.Text()), Value: value,
				}
				if e.Step = e.Revision - e.Step; !yield(e) {
					return
				}
			}
		}
	}
}

// A Query asks for the events of a domain or, with Prefix, of all whose names start so.
type Query struct {
	Domain      string
	Prefix      bool
	After       int64
	Count       int // it is passed only to finish a transaction
	Permissions Permissions
}

func (q *Query) matches(e *keyspace.Event) bool {
	return e.Type.OfNode() && e.Revision > q.After &&
		(e.Name == q.Domain || (q.Prefix && strings.HasPrefix(e.Name, q.Domain))) && q.Permissions.MayRead(e.Name)
}

// Changes returns every matching event up to the revision asOf, or COMPACTED.
func (h *Hub) Changes(q Query) (events []keyspace.Event, asOf int64, err error) {
	name := q.Domain
	if q.Prefix {
		name = ""
	}
	h.mu.Lock()
	chunks, floor, asOf := h.history.after(q.After, name), h.history.floor, h.revision
	h.mu.Unlock()
	switch {
	case q.After < floor:
		return nil, 0, resp.Compacted.Errorf("the history starts after revision %d; list again and pass its asof", floor)
	case q.After > asOf:
		return nil, 0, resp.Compacted.Errorf("the cluster is only at revision %d; list again and pass its asof", asOf)
	}
	for e := range eventsIn(chunks...) {
		if !q.matches(&e) {
			continue
		}
		if n := len(events); n >= q.Count && e.Step != events[n-1].Step {
			return events, events[n-1].Revision, nil
		}
		events = append(events, e)
	}
	return events, asOf, nil
}

// LockHistory returns a lock's latest events, oldest first.
func (h *Hub) LockHistory(db uint8, name string, count int) []keyspace.Event {
	h.mu.Lock()
	chunks := h.history.after(0, name)
	h.mu.Unlock()
	var newestFirst []keyspace.Event
	for i := len(chunks) - 1; i >= 0 && len(newestFirst) < count; i-- {
		start := len(newestFirst)
		for e := range eventsIn(chunks[i]) {
			if e.Type.OfLock() && e.DB == db && e.Name == name {
				newestFirst = append(newestFirst, e)
			}
		}
		slices.Reverse(newestFirst[start:])
	}
	events := newestFirst[:min(len(newestFirst), count)]
	slices.Reverse(events)
	return events
}
