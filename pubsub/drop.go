package pubsub

import (
	"runtime"
	"strings"
	"sync"

	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
)

const (
	// droppedEventBytes is what each node of a large drop counts as in the history, beside its name.
	droppedEventBytes = 32
	// eventsPerTurn is about a millisecond of work, after which other goroutines get the core.
	eventsPerTurn = 1000
)

// A drop is a DomainDropped event, whose nodes are read beside the log.
type drop struct {
	keyspace.Event
	versions func() nodes.Versions // may block
}

// events yields the NodeDeleted events that the drop stands for.
func (d *drop) events(yield func(keyspace.Event) bool) {
	e := keyspace.Event{Type: keyspace.NodeDeleted, Step: d.Step, Revision: d.Revision - d.Version, Name: d.Name, Reason: keyspace.Dropped}
	for name, version := range d.versions().All {
		if e.Revision%eventsPerTurn == 0 {
			runtime.Gosched()
		}
		if e.Revision, e.Node, e.Version = e.Revision+1, name, version; !yield(e) {
			return
		}
	}
}

// publishDrop takes no time for each node. A goroutine makes the messages, and only
// the subscribers that may get some of them wait for it.
func (h *Hub) publishDrop(d *drop, store *keyspace.Store) {
	domain, members := keyspace.DomainChannels+d.Name, keyspace.NodeChannels+d.Name+"/"
	concerned := func(kind Kind, name string) bool {
		if kind == Pattern {
			if name = glob.Prefix(name); strings.HasPrefix(domain, name) || strings.HasPrefix(members, name) {
				return true
			}
		}
		return name == domain || strings.HasPrefix(name, members)
	}
	audience := NewHub(0)
	var places []*reservation
	for s := range h.subscribers {
		if twin := s.copyTo(audience, concerned); twin != nil {
			place := s.outbox.reserve()
			twin.send, places = place.push, append(places, place)
		}
	}
	if h.history.addDrop(d) || len(places) > 0 {
		snapshot := store.Snapshot() // before the next entry can purge the nodes
		d.versions = sync.OnceValue(func() (versions nodes.Versions) {
			defer snapshot.Release()
			snapshot.View(func(tx *keyspace.Tx) { versions = nodes.RemainsOf(&d.Event).CopyVersions(tx) })
			return versions
		})
		go h.finishDrop(d, audience, places)
	}
	quietUntil := d.Revision - d.Version
	for channel, watches := range h.watches.byKey {
		if concerned(Channel, channel) {
			for w := range watches {
				w.fire(quietUntil)
			}
		}
	}
	for w := range h.prefixWatches.under(domain) {
		w.fire(quietUntil)
	}
}

func (h *Hub) finishDrop(d *drop, audience *Hub, places []*reservation) {
	nameBytes := d.versions().Bytes()
	h.mu.Lock()
	h.history.growDrop(d, nameBytes)
	h.mu.Unlock()
	if len(places) == 0 {
		return
	}
	for e := range d.events {
		audience.announce(&e)
	}
	for _, place := range places {
		place.end()
	}
}

// copyTo gives another hub a subscriber with those of s's present subscriptions that keep selects.
// If there are none, it returns nil.
func (s *Subscriber) copyTo(other *Hub, keep func(kind Kind, name string) bool) (twin *Subscriber) {
	for _, kind := range []Kind{Channel, Pattern} {
		for name := range s.names[kind] {
			if !keep(kind, name) {
				continue
			}
			if twin == nil {
				twin = &Subscriber{hub: other, protocol: s.protocol, permissions: s.permissions}
			}
			twin.add(kind, name)
		}
	}
	return twin
}
