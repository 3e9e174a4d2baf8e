package pubsub

import (
	"bufio"
	"runtime"
	"strings"
	"sync"

	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/nodes"
)

const (
	// droppedNodeBytes is what each node of a large drop counts as, in the history and in an outbox.
	droppedNodeBytes = 48
	// eventsPerTurn is about a millisecond of work, after which other goroutines get the core.
	eventsPerTurn = 1000
)

// A drop is a DomainDropped event, whose nodes are read beside the log if anyone needs them.
type drop struct {
	keyspace.Event
	versions func() nodes.Versions // may block
}

func (d *drop) bytes() int { return int(d.Version) * droppedNodeBytes }

// keep starts reading the nodes, before the next entry can purge them.
func (d *drop) keep(store *keyspace.Store) {
	if d.versions != nil {
		return
	}
	snapshot := store.Snapshot()
	d.versions = sync.OnceValue(func() (versions nodes.Versions) {
		defer snapshot.Release()
		snapshot.View(func(tx *keyspace.Tx) { versions = nodes.RemainsOf(&d.Event).CopyVersions(tx) })
		return versions
	})
	go d.versions()
}

// events yields the NodeDeleted events that the drop stands for.
func (d *drop) events(yield func(keyspace.Event) bool) {
	e := keyspace.Event{Type: keyspace.NodeDeleted, Step: d.Step, Revision: d.Revision - d.Version, Name: d.Name, Reason: keyspace.Dropped}
	for name, version := range d.versions() {
		if e.Revision%eventsPerTurn == 0 {
			runtime.Gosched()
		}
		if e.Revision, e.Node, e.Version = e.Revision+1, name, version; !yield(e) {
			return
		}
	}
}

// publishDrop takes no time for each node: a subscriber's messages are made as it reads them.
func (h *Hub) publishDrop(d *drop, store *keyspace.Store) {
	if h.history.addDrop(d) {
		d.keep(store)
	}
	domain, members := keyspace.DomainChannels+d.Name, keyspace.NodeChannels+d.Name+"/"
	concerned := func(kind Kind, name string) bool {
		if kind == Pattern {
			if name = glob.Prefix(name); strings.HasPrefix(domain, name) || strings.HasPrefix(members, name) {
				return true
			}
		}
		return name == domain || strings.HasPrefix(name, members)
	}
	for s := range h.subscribers {
		if twin := s.twin(concerned); twin != nil {
			d.keep(store)
			s.outbox.pushStream(d.bytes(), func(w *bufio.Writer) {
				var err error
				twin.send = func(frame []byte) { _, err = w.Write(frame) }
				for e := range d.events {
					if twin.hub.announce(&e); err != nil {
						return
					}
				}
			})
		}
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

// twin returns a subscriber, alone on a hub of its own, with those subscriptions that s has now
// and that keep selects. If there are none, it returns nil.
func (s *Subscriber) twin(keep func(kind Kind, name string) bool) (twin *Subscriber) {
	for _, kind := range []Kind{Channel, Pattern} {
		for name := range s.names[kind] {
			if !keep(kind, name) {
				continue
			}
			if twin == nil {
				twin = &Subscriber{hub: NewHub(0), protocol: s.protocol, permissions: s.permissions}
			}
			twin.add(kind, name)
		}
	}
	return twin
}
