//go:build linux

package torture

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// An event is a change of the one node that this workload writes, so its versions number the events.
type event struct {
	Type     string
	Revision int64
	Version  int64
	Value    string
}

// A stream is all that one subscription, or one cursor, was told after a revision.
type stream struct {
	source string
	after  int64
	events []event
}

// events checks that subscribers and PARK.CHANGES get each event once, in order and with
// no gap, and that a STALE read is never older than what its connection has seen.
type events struct {
	*round
	receipts journal[event]
	streams  journal[*stream]
	heard    atomic.Int64
}

func (w *events) evidence() int { return int(w.heard.Load()) }

func (w *events) start() {
	for range 2 {
		w.spawn("publisher", nil, hasty, w.publisher())
	}
	for _, m := range w.Members {
		w.spawn("subscriber", m, hasty, w.subscribe)
	}
	w.spawn("follower", nil, hasty, w.follow)
}

func (w *events) publisher() func(*client) {
	var connection int
	var seen int64
	return func(c *client) {
		value := c.id()
		replies := c.pipeline(command{"PARK.GET", "events", "n", "STALE"}, command{"PARK.SET", "events", "n", value})
		if connection != c.connections {
			connection, seen = c.connections, 0
		}
		stale, receipt := replies[0].record().number("version"), replies[1].record()
		if replies[0].ok() && stale < seen {
			w.violation("STALE", "%s read version %d after %d", c.name, stale, seen)
		}
		if seen = max(seen, stale, receipt.number("version")); replies[1].ok() {
			w.receipts.add(event{Revision: receipt.number("revision"), Version: receipt.number("version"), Value: value})
		}
	}
}

// subscribe listens until the member closes the connection, or the round ends.
func (w *events) subscribe(c *client) {
	pool := redis.NewClient(c.home.ClientOptions())
	defer pool.Close()
	subscription := pool.Subscribe(w.ctx, "park:domain:events")
	defer subscription.Close()
	defer context.AfterFunc(w.ctx, func() { _ = subscription.Close() })()
	var s *stream
	for {
		received, err := subscription.Receive(context.Background())
		if err != nil {
			return
		}
		message, ok := received.(*redis.Message)
		if !ok {
			continue
		}
		w.history.note("%s@%s heard %s", c.name, c.home.Name, message.Payload)
		var e event
		switch err := json.Unmarshal([]byte(message.Payload), &e); {
		case err != nil || (s == nil) != (e.Type == "subscribed"):
			w.violation("events", "%s did not expect %s", c.name, message.Payload)
			return
		case s == nil:
			s = &stream{source: fmt.Sprint(c.name, " after ", e.Revision), after: e.Revision}
			w.streams.add(s)
		default:
			s.events = append(s.events, e)
			w.heard.Add(1)
		}
	}
}

// follow takes one cursor from member to member, until the history no longer reaches it.
func (w *events) follow(c *client) {
	listing := c.do("PARK.LIST", "events")
	if !listing.ok() {
		return
	}
	cursor := listing.record().number("asof")
	s := &stream{source: fmt.Sprint(c.name, " after ", cursor), after: cursor}
	w.streams.add(s)
	for ; w.ctx.Err() == nil; c.pause() {
		r := c.do("PARK.CHANGES", "events", cursor, "COUNT", 1+c.IntN(20), "WAIT", 200)
		if r.code == "COMPACTED" {
			return
		}
		if !r.ok() || c.oneIn(10) {
			c.hangUp()
		}
		for _, e := range records(r.record()["events"]) {
			s.events = append(s.events, event{e.text("type"), e.number("revision"), e.number("version"), e.text("value")})
		}
		cursor = max(cursor, r.record().number("asof"))
	}
}

func (w *events) check(*client) {
	byVersion := map[int64]event{}
	learn := func(source string, e event) {
		e.Type = ""
		if known, ok := byVersion[e.Version]; ok && known != e {
			w.violation("events", "%s got %+v, and another %+v", source, e, known)
		}
		byVersion[e.Version] = e
	}
	for _, e := range w.receipts.entries {
		learn("a writer", e)
	}
	for _, s := range w.streams.entries {
		for _, e := range s.events {
			learn(s.source, e)
		}
	}
	for _, s := range w.streams.entries {
		last := event{Revision: s.after}
		for i, e := range s.events {
			missedFirst := i == 0 && byVersion[e.Version-1].Revision > s.after
			if e.Revision <= last.Revision || missedFirst || (i > 0 && e.Version != last.Version+1) {
				w.violation("events", "%s got %+v next after %+v", s.source, e, last)
			}
			last = e
		}
	}
}
