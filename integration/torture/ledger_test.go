//go:build linux

package torture

import (
	"fmt"
	"slices"
	"time"
)

// A posting is a unique value that was appended to its client's list, or may have been.
type posting struct {
	list, id   string
	connection int
	outcome    outcome
}

// ledger checks that an acknowledged write is there once, a refused one is not there,
// and one connection's writes are in the order sent.
type ledger struct {
	*round
	journal[posting]
}

func (w *ledger) start() {
	for _, m := range w.Members {
		w.spawn("ledger", m, patient, w.post)
	}
}

func (w *ledger) post(c *client) {
	var ids []string
	var commands []command
	for range 1 + c.IntN(3) {
		id := c.id()
		// The read cuts the pipeline into runs, which go through the log one after another.
		ids, commands = append(ids, id), append(commands, command{"RPUSH", c.name, id}, command{"LINDEX", c.name, -1})
	}
	replies := c.pipeline(commands...)
	for i, id := range ids {
		write, read := replies[2*i], replies[2*i+1]
		if write.sent > 0 {
			w.add(posting{c.name, id, c.connections, write.outcome})
		}
		if write.outcome == answered && slices.ContainsFunc(replies[:2*i], func(r reply) bool { return r.outcome == refused }) {
			w.violation("TRYAGAIN", "%s was applied behind a TRYAGAIN", id)
		}
		// An uncertain write of an earlier connection may land in between, but none of this one.
		if got := textAt(read.value); write.ok() && read.ok() && got != id && slices.Contains(ids, got) {
			w.violation("order", "a read behind the write of %s saw %s", id, got)
		}
	}
	c.pause()
}

func (w *ledger) check(c *client) {
	positions, read := map[string]int{}, map[string]bool{}
	lastOf := map[string]int{}
	for _, p := range w.entries {
		if !read[p.list] {
			read[p.list] = true
			for i, id := range c.list(p.list) {
				if positions[id] != 0 {
					w.violation("applied once", "%s was sent once and applied twice", id)
				}
				positions[id] = i + 1
			}
		}
		connection := fmt.Sprint(p.list, " ", p.connection)
		switch at := positions[p.id]; {
		case at == 0 && p.outcome == answered:
			w.violation("durability", "%s was acknowledged and is lost", p.id)
		case at == 0:
		case p.outcome == refused:
			w.violation("TRYAGAIN", "%s was refused and applied", p.id)
		case at < lastOf[connection]:
			w.violation("order", "%s was applied before an earlier write of its connection", p.id)
		default:
			lastOf[connection] = at
		}
	}
}

// list reads a whole list, for a checker.
func (c *client) list(key string) (values []string) {
	items, _ := c.mustDo("LRANGE", key, 0, -1).value.([]any)
	for _, item := range items {
		values = append(values, textAt(item))
	}
	return values
}

// mustDo is insist for a checker, which runs on the test's goroutine.
func (c *client) mustDo(words ...any) reply {
	r := c.insist(words...)
	if !r.ok() {
		c.round.t.Fatalf("%v failed on a healed cluster: %+v", words, r)
	}
	return r
}

// resendTime is well inside the minute for which an id lasts.
const resendTime = 45 * time.Second

// resends checks that a command with ONCE takes effect once and keeps its reply, whichever members it is sent to.
type resends struct {
	*round
	journal[string] // the ids that were answered
}

func (w *resends) start() {
	for range 2 {
		w.spawn("once", nil, hasty/3, w.create)
	}
}

func (w *resends) create(c *client) {
	id, began := c.id(), w.now()
	var nodes []string
	for len(nodes) < 2 && w.now()-began < resendTime {
		if r := c.do("PARK.CREATE", "once", "*", id, "ONCE", id); r.ok() {
			nodes = append(nodes, r.record().text("node"))
		}
		c.hangUp()
		c.pause()
	}
	if len(nodes) > 0 {
		w.add(id)
	}
	if len(slices.Compact(nodes)) > 1 {
		w.violation("ONCE", "%s was answered with both %v", id, nodes)
	}
}

func (w *resends) check(c *client) {
	copies := map[string]int{}
	for after, more := int64(0), true; more; {
		page := c.mustDo("PARK.LIST", "once", "AFTER", after).record()
		for _, node := range records(page["nodes"]) {
			copies[node.text("value")]++
			after = node.number("created")
		}
		more = page.number("more") == 1
	}
	for _, id := range w.entries {
		if copies[id] != 1 {
			w.violation("ONCE", "%s took effect %d times", id, copies[id])
		}
	}
}
