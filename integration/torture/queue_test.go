//go:build linux

package torture

import (
	"time"

	"github.com/park/park/integration/harness"
)

// A delivery is one claim of a job, and what became of it.
type delivery struct {
	job     string
	attempt int64
	claimed time.Duration // when the claim was sent
	// finished says that PARK.DEL was sent, and may have been applied.
	finished     bool
	acknowledged time.Duration // when it was answered with the job, or 0
}

// queue checks that every job is offered until a consumer finishes it, and never after.
type queue struct {
	*round
	journal[delivery]
	jobs journal[string]
}

func (w *queue) start() {
	w.spawn("producer", nil, hasty, func(c *client) {
		if job := c.id(); c.do("PARK.CREATE", "jobs", job, "x").ok() {
			w.jobs.add(job)
		}
		c.pause()
		c.pause()
	})
	for range 2 {
		w.spawn("consumer", nil, hasty, func(c *client) { w.consume(c, true) })
	}
}

// consume works for the life of one session. A careless consumer walks away from some jobs.
func (w *queue) consume(c *client, careless bool) {
	session := c.do("PARK.SESSION", "OPEN", "TTL", 1000)
	for session.ok() {
		claim := c.do("PARK.CLAIM", "jobs", "SESSION", session.value, "TTL", 500, "WAIT", 100)
		if !claim.ok() || claim.isNil() {
			return
		}
		d := delivery{job: claim.record().text("node"), attempt: claim.record().number("attempts"), claimed: claim.sent}
		if !careless || !c.oneIn(8) {
			r := c.do("PARK.DEL", "jobs", d.job, "SESSION", session.value)
			if d.finished = r.ok() || r.outcome == uncertain; r.ok() {
				d.acknowledged = r.received
			}
		}
		w.add(d)
	}
}

func (w *queue) check(c *client) {
	harness.Eventually(w.t, "the queue to be offered to its end", func() bool {
		w.consume(c, false)
		return len(records(c.mustDo("PARK.LIST", "jobs", "COUNT", 1).record()["nodes"])) == 0
	})
	byJob := map[string][]delivery{}
	for _, d := range w.entries {
		byJob[d.job] = append(byJob[d.job], d)
	}
	for _, job := range w.jobs.entries {
		finished := false
		for i, d := range byJob[job] {
			finished = finished || d.finished
			for j, other := range byJob[job] {
				if i != j && (d.attempt == other.attempt || (d.acknowledged > 0 && d.acknowledged < other.claimed)) {
					w.violation("queue", "%+v and %+v cannot both be", d, other)
				}
			}
		}
		if !finished {
			w.violation("queue", "job %s is gone, and no consumer finished it", job)
		}
	}
}
