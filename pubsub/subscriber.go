package pubsub

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/park/park/internal/glob"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

const (
	maxSubscriptions = 1_000_000
	// maxPatterns bounds how long matching one event can hold up the log.
	maxPatterns = 20_000
)

// Permissions say what a connection's user may learn.
type Permissions interface {
	MayHear(channel string) bool
	MayRead(name string) bool
}

// A Kind of subscription is to a channel or to a pattern.
type Kind uint8

// The kinds.
const (
	Channel Kind = iota
	Pattern
)

func (k Kind) prefix() string { return [...]string{"", "p"}[k] }

// A Subscriber is one connection's side of a hub. Its methods belong to that connection's
// goroutine, and write their replies to the outbox, so that no message can overtake them.
type Subscriber struct {
	hub    *Hub
	outbox *Outbox
	send   func(frame []byte) // takes the messages of its subscriptions

	// Changed only with hub.mu held.
	protocol    resp.Protocol
	permissions Permissions
	names       [2]set[string] // by Kind
}

// NewSubscriber returns one that listens to nothing yet.
func (h *Hub) NewSubscriber(outbox *Outbox, permissions Permissions) *Subscriber {
	return &Subscriber{hub: h, outbox: outbox, send: outbox.Push, permissions: permissions, protocol: resp.RESP2}
}

// SetProtocol chooses how messages are encoded.
func (s *Subscriber) SetProtocol(protocol resp.Protocol) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.protocol = protocol
}

// Count returns how many channels and patterns it listens to.
func (s *Subscriber) Count() int { return len(s.names[Channel]) + len(s.names[Pattern]) }

// Counts is Count by kind, for any goroutine.
func (s *Subscriber) Counts() (channels, patterns int) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return len(s.names[Channel]), len(s.names[Pattern])
}

// CheckRoom refuses subscriptions that would take the member past its limits.
func (s *Subscriber) CheckRoom(kind Kind, names []string) error {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	subscriptions, patterns := h.subscriptions, len(h.patterns)
	for _, name := range names {
		if _, has := s.names[kind][name]; has {
			continue
		}
		if subscriptions++; subscriptions > maxSubscriptions {
			return fmt.Errorf("this member is at its limit of %d subscriptions", maxSubscriptions)
		}
		if kind == Pattern && h.patterns[name] == nil {
			if patterns++; patterns > maxPatterns {
				return fmt.Errorf("this member is at its limit of %d different patterns", maxPatterns)
			}
		}
	}
	return nil
}

// Subscribe starts listening. On Park's own channels the first message gives the revision.
func (s *Subscriber) Subscribe(kind Kind, names []string) {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	out := resp.Writer{Protocol: s.protocol}
	for _, name := range names {
		s.add(kind, strings.Clone(name))
		s.confirm(&out, kind.prefix()+"subscribe", name)
		if strings.HasPrefix(name, keyspace.ReservedChannels) {
			m := message{parts: []string{kind.prefix() + "message", name}}
			if kind == Pattern {
				m.parts = append(m.parts, name)
			}
			m.parts = append(m.parts, `{"type":"subscribed","revision":`+strconv.FormatInt(h.revision, 10)+`}`)
			out.Buf = append(out.Buf, m.frame(s.protocol)...)
		}
	}
	s.outbox.Push(out.Buf)
}

// Unsubscribe stops listening to these names, or with none to all of that kind.
func (s *Subscriber) Unsubscribe(kind Kind, names []string) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	out := resp.Writer{Protocol: s.protocol}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(s.names[kind]))
	}
	for _, name := range names {
		s.remove(kind, name)
		s.confirm(&out, kind.prefix()+"unsubscribe", name)
	}
	if len(names) == 0 {
		out.Push(3)
		out.Bulk(kind.prefix() + "unsubscribe")
		out.Null()
		out.Int(int64(s.Count()))
	}
	s.outbox.Push(out.Buf)
}

// Clear stops all listening, in silence.
func (s *Subscriber) Clear() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	for _, kind := range []Kind{Channel, Pattern} {
		for name := range s.names[kind] {
			s.remove(kind, name)
		}
	}
}

func (s *Subscriber) confirm(out *resp.Writer, verb, name string) {
	out.Push(3)
	out.Bulk(verb)
	out.Bulk(name)
	out.Int(int64(s.Count()))
}

func (s *Subscriber) add(kind Kind, name string) {
	h := s.hub
	if s.names[kind] == nil {
		s.names[kind] = set[string]{}
	}
	if _, has := s.names[kind][name]; !has {
		h.subscriptions++
	}
	s.names[kind][name], h.subscribers[s] = struct{}{}, struct{}{}
	if kind == Channel {
		h.channels.add(name, s)
		return
	}
	if h.patterns[name] == nil {
		h.patterns[name] = &pattern{text: name, subscribers: set[*Subscriber]{}}
		h.patternsByPrefix.add(glob.Prefix(name), h.patterns[name])
	}
	h.patterns[name].subscribers[s] = struct{}{}
}

func (s *Subscriber) remove(kind Kind, name string) {
	h := s.hub
	if _, has := s.names[kind][name]; has {
		h.subscriptions--
	}
	if delete(s.names[kind], name); s.Count() == 0 {
		delete(h.subscribers, s)
	}
	if kind == Channel {
		h.channels.remove(name, s)
	} else if p := h.patterns[name]; p != nil {
		if delete(p.subscribers, s); len(p.subscribers) == 0 {
			delete(h.patterns, name)
			h.patternsByPrefix.remove(glob.Prefix(name), p)
		}
	}
}
