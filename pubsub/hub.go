// Package pubsub tells one member's connections what has happened: channels, the
// history of events, and the keys that clients cache. Delivery is bounded and never blocks.
package pubsub

import (
	"sync"

	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
)

// A Hub passes on the events of applied entries, in order.
type Hub struct {
	mu       sync.Mutex
	revision int64 // every event up to here has been passed on
	history  history

	channels         registry[*Subscriber]
	patterns         map[string]*pattern
	patternsByPrefix registry[*pattern]
	subscribers      set[*Subscriber] // those that listen to anything
	subscriptions    int

	watches, prefixWatches registry[*Watch]
	tracking               tracking

	scratch []byte
}

type pattern struct {
	text        string
	subscribers set[*Subscriber]
}

// NewHub returns a hub that remembers about historyBytes of events.
func NewHub(historyBytes int) *Hub {
	return &Hub{
		history: history{limitBytes: historyBytes}, patterns: map[string]*pattern{}, subscribers: set[*Subscriber]{},
		tracking: tracking{clients: map[int64]*Tracker{}},
	}
}

// Publish passes on the events of one entry, which has just left store at revision.
func (h *Hub) Publish(events []keyspace.Event, revision int64, store *keyspace.Store) {
	h.mu.Lock()
	defer h.mu.Unlock()
	listened := len(h.subscribers) > 0 || !h.watches.empty() || !h.prefixWatches.empty()
	for i := range events {
		e := &events[i]
		switch {
		case e.Type.OfNode() || e.Type.OfLock():
			if h.history.add(e); listened {
				h.announce(e)
			}
		case e.Type == keyspace.DomainDropped:
			h.publishDrop(&drop{Event: *e}, store)
		case e.Type == keyspace.Published:
			h.deliver(e.Name, &payload{text: e.Value})
		case len(h.tracking.clients) > 0:
			h.tracking.apply(e)
		}
	}
	h.revision = revision
}

// Say sends a message to this member's subscribers alone.
func (h *Hub) Say(channel, message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deliver(channel, &payload{text: message})
}

// Restart is for a state that was replaced, so that the events before it are missing.
func (h *Hub) Restart(revision int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.revision, h.history = revision, history{limitBytes: h.history.limitBytes, floor: revision}
	h.disconnectLocked()
	for _, r := range []*registry[*Watch]{&h.watches, &h.prefixWatches} {
		for _, watches := range r.byKey {
			for w := range watches {
				w.fire(0)
			}
		}
	}
}

// Disconnect closes the connections that rely on hearing of every change.
func (h *Hub) Disconnect() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.disconnectLocked()
}

func (h *Hub) disconnectLocked() {
	for s := range h.subscribers {
		s.outbox.Close()
	}
	for _, t := range h.tracking.clients {
		t.Owner.outbox.Close()
	}
}

func (h *Hub) announce(e *keyspace.Event) {
	p := payload{event: e}
	if e.Type.OfLock() {
		h.announceOn(&p, keyspace.LockChannels, e.Name)
		return
	}
	h.announceOn(&p, keyspace.DomainChannels, e.Name)
	h.announceOn(&p, keyspace.NodeChannels, e.Name, "/", e.Node)
}

func (h *Hub) announceOn(p *payload, channelParts ...string) {
	h.scratch = h.scratch[:0]
	for _, part := range channelParts {
		h.scratch = append(h.scratch, part...)
	}
	channel := wire.Freeze(h.scratch) // nothing below keeps it
	h.deliver(channel, p)
	for w := range h.watches.byKey[channel] {
		w.fire(p.event.Revision - 1)
	}
	for w := range h.prefixWatches.under(channel) {
		w.fire(p.event.Revision - 1)
	}
}

func (h *Hub) deliver(channel string, p *payload) {
	if listeners := h.channels.byKey[channel]; len(listeners) > 0 {
		m := message{parts: []string{"message", channel, p.String()}}
		for s := range listeners {
			s.send(m.frame(s.protocol))
		}
	}
	for matched := range h.patternsByPrefix.under(channel) {
		if !glob.Match(matched.text, channel) {
			continue
		}
		m := message{parts: []string{"pmessage", matched.text, channel, p.String()}}
		for s := range matched.subscribers {
			if s.permissions.MayHear(channel) {
				s.send(m.frame(s.protocol))
			}
		}
	}
}

// Receivers counts the subscriptions that a message on channel reaches.
func (h *Hub) Receivers(channel string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	count := len(h.channels.byKey[channel])
	for p := range h.patternsByPrefix.under(channel) {
		if glob.Match(p.text, channel) {
			count += len(p.subscribers)
		}
	}
	return count
}

// Channels counts the subscribers of each channel that has any.
func (h *Hub) Channels() map[string]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	counts := make(map[string]int, len(h.channels.byKey))
	for channel, listeners := range h.channels.byKey {
		counts[channel] = len(listeners)
	}
	return counts
}

// Counts are the sizes of a hub.
type Counts struct {
	Subscribers, Channels, Patterns, HistoryBytes int
}

// Counts returns the present sizes.
func (h *Hub) Counts() Counts {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Counts{len(h.subscribers), len(h.channels.byKey), len(h.patterns), h.history.bytes}
}
