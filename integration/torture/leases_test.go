//go:build linux

package torture

import (
	"time"

	"github.com/park/park/integration/harness"
)

// A lease is something with a TTL, as the commands that probe and renew it.
type lease struct {
	probe, renew command
	// earliest is the TTL after the sending of the last command that started it.
	earliest time.Duration
}

// leases checks that no session, lock, node or key ends before its TTL, and that each does end.
type leases struct {
	*round
	journal[lease]
}

func (w *leases) start() {
	for range 3 {
		w.spawn("lease", nil, hasty, w.outlive)
	}
}

func (w *leases) take(c *client, ttl int64) (lease, reply) {
	name := c.id()
	switch c.IntN(4) {
	case 0:
		r := c.do("SET", name, "x", "PX", ttl)
		return lease{probe: command{"GET", name}, renew: command{"PEXPIRE", name, ttl}}, r
	case 1:
		r := c.do("PARK.CREATE", "leases", name, "x", "TTL", ttl)
		return lease{probe: command{"PARK.GET", "leases", name}, renew: command{"PARK.UPDATE", "leases", name, "y", "TTL", ttl}}, r
	case 2:
		r := c.do("PARK.LOCK", name, "TTL", ttl)
		return lease{probe: command{"PARK.CHECK", name, r.value}, renew: command{"PARK.EXTEND", name, r.value, ttl}}, r
	}
	r := c.do("PARK.SESSION", "OPEN", "TTL", ttl)
	if r.ok() && !c.do("PARK.CREATE", "leases", name, "x", "HEARTBEAT", "SESSION", r.value).ok() {
		r.outcome = uncertain
	}
	return lease{probe: command{"PARK.GET", "leases", name}, renew: command{"PARK.SESSION", "KEEPALIVE", r.value}}, r
}

func hasEnded(probe reply) bool { return probe.isNil() || probe.code == "FENCED" }

func (w *leases) outlive(c *client) {
	ttl := between(c.Rand, 200*time.Millisecond, 1500*time.Millisecond).Truncate(time.Millisecond)
	l, taken := w.take(c, ttl.Milliseconds())
	if !taken.ok() {
		return
	}
	l.earliest = taken.sent + ttl
	for renewals := c.IntN(3); w.ctx.Err() == nil; c.pause() {
		if renewals > 0 && c.oneIn(10) {
			renewals--
			if r := c.do(l.renew...); r.ok() && r.value != int64(0) {
				l.earliest = r.sent + ttl
			}
		}
		if r := c.do(l.probe...); hasEnded(r) {
			if r.received < l.earliest {
				w.violation("leases", "%v found it ended %s early", l.probe, l.earliest-r.received)
			}
			break
		}
	}
	w.add(l)
}

func (w *leases) check(c *client) {
	for _, l := range w.entries {
		harness.Eventually(w.t, "every lease to end", func() bool { return hasEnded(c.do(l.probe...)) })
	}
}
