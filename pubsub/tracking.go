package pubsub

import (
	"strings"
	"sync/atomic"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

const (
	// maxTrackedBytes bounds the keys remembered. Past it, some are invalidated early.
	maxTrackedBytes       = 64 << 20
	trackedOverheadBytes  = 256
	redirectedInvalidates = "__redis__:invalidate"
)

// A Tracker is a connection that caches plain keys. As in Redis, databases are not told apart.
type Tracker struct {
	ID int64
	// Owner reads the keys, and Receiver is told of their changes.
	Owner, Receiver *Subscriber
	// Prefixes, if any, ask for every key under them, read or not.
	Prefixes []string
	// NoLoop spares it news of its own writes.
	NoLoop bool
	// Reading says that the keys which it reads just now are to be tracked.
	Reading atomic.Bool

	keys set[string]
}

type tracking struct {
	clients      map[int64]*Tracker
	keys         registry[*Tracker]
	prefixes     registry[*Tracker]
	trackedBytes int
}

// Track starts telling t of changes. A tracker with the same ID hands its keys over.
func (h *Hub) Track(t *Tracker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t.keys = set[string]{}
	if old := h.tracking.clients[t.ID]; old != nil {
		for key := range old.keys {
			h.tracking.forget(old, key)
			h.tracking.remember(t, key)
		}
		h.tracking.remove(old)
	}
	h.tracking.clients[t.ID] = t
	for _, prefix := range t.Prefixes {
		h.tracking.prefixes.add(prefix, t)
	}
}

// Untrack undoes Track.
func (h *Hub) Untrack(t *Tracker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tracking.remove(t)
}

// WillRead notes a key before it is read, so that no change can slip in between.
func (h *Hub) WillRead(t *Tracker, key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tracking.read(t, key)
}

func (tr *tracking) remove(t *Tracker) {
	delete(tr.clients, t.ID)
	for key := range t.keys {
		tr.forget(t, key)
	}
	for _, prefix := range t.Prefixes {
		tr.prefixes.remove(prefix, t)
	}
}

func (tr *tracking) read(t *Tracker, key string) {
	if _, known := t.keys[key]; known || !t.Reading.Load() || !t.Owner.permissions.MayRead(key) {
		return
	}
	tr.remember(t, strings.Clone(key))
	for victim := range tr.keys.byKey {
		if tr.trackedBytes <= maxTrackedBytes {
			break
		}
		tr.invalidateReaders(victim, 0)
	}
}

func (tr *tracking) remember(t *Tracker, key string) {
	t.keys[key] = struct{}{}
	tr.keys.add(key, t)
	tr.trackedBytes += len(key) + trackedOverheadBytes
}

func (tr *tracking) forget(t *Tracker, key string) {
	delete(t.keys, key)
	tr.keys.remove(key, t)
	tr.trackedBytes -= len(key) + trackedOverheadBytes
}

func (tr *tracking) apply(e *keyspace.Event) {
	switch e.Type {
	case keyspace.KeyRead:
		if t := tr.clients[e.Token]; t != nil {
			tr.read(t, e.Name)
		}
	case keyspace.KeyChanged:
		tr.invalidateReaders(e.Name, e.Token)
		for t := range tr.prefixes.under(e.Name) {
			if t.Owner.permissions.MayRead(e.Name) {
				t.invalidate(e.Token, e.Name)
			}
		}
	case keyspace.Flushed:
		for _, t := range tr.clients {
			for key := range t.keys {
				tr.forget(t, key)
			}
			t.invalidate(0)
		}
	default:
	}
}

func (tr *tracking) invalidateReaders(key string, writer int64) {
	for t := range tr.keys.byKey[key] {
		tr.forget(t, key)
		t.invalidate(writer, key)
	}
}

// invalidate names keys, or with none all of them.
func (t *Tracker) invalidate(writer int64, keys ...string) {
	out := resp.Writer{Protocol: t.Receiver.protocol}
	switch {
	case t.NoLoop && writer == t.ID:
		return
	case out.Protocol == resp.RESP3:
		out.Push(2)
		out.Bulk("invalidate")
	case t.Receiver.Count() > 0:
		out.Push(3)
		out.Bulk("message")
		out.Bulk(redirectedInvalidates)
	default:
		return // RESP2 has no other way to say it
	}
	if len(keys) == 0 {
		out.Null()
	} else {
		out.Strings(keys)
	}
	// Ahead of the reply that carries the old value, it would leave that cached for good.
	t.Receiver.outbox.PushAfterReplies(out.Buf)
}
