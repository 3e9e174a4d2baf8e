//go:build linux

package torture

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/park/park/integration/harness"
)

const lockTTL = 400 * time.Millisecond

// A hold is a grant, and the time for which its client could be sure of it.
type hold struct {
	lock               string
	permits            int
	token              int64
	asked, from, until time.Duration
}

// exclusion checks that a lock has no more holders than permits, that tokens rise, and that fences hold.
type exclusion struct {
	*round
	journal[hold]
}

func (w *exclusion) start() {
	for range 3 {
		w.spawn("mutex", nil, hasty, func(c *client) { w.contend(c, "mutex", 1) })
		w.spawn("semaphore", nil, hasty, func(c *client) { w.contend(c, "semaphore", 2) })
	}
}

func (w *exclusion) contend(c *client, lock string, permits int) {
	ttl := lockTTL.Milliseconds()
	ask := command{"PARK.LOCK", lock, "WAIT", 1000}
	if permits > 1 {
		ask = append(ask, "PERMITS", permits)
	}
	session := ""
	if c.oneIn(3) {
		if session = textAt(c.do("PARK.SESSION", "OPEN", "TTL", ttl).value); session == "" {
			return
		}
		ask = append(ask, "SESSION", session)
	} else {
		ask = append(ask, "TTL", ttl)
	}
	grant := c.do(ask...)
	h := hold{lock: lock, permits: permits, token: grant.number(), asked: grant.sent, from: grant.received}
	if h.token == 0 {
		return
	}
	// The wait has used up an unknown part of the lease, so only a renewal gives a time to be sure of.
	renew := command{"PARK.EXTEND", lock, h.token, ttl}
	if session != "" {
		renew = command{"PARK.SESSION", "KEEPALIVE", session}
	}
	if r := c.do(renew...); r.number() > 0 {
		h.until = r.sent + lockTTL
	}
	c.pause()
	if c.oneIn(15) {
		time.Sleep(2 * lockTTL) // it stalls, and goes on as if it still held the lock
	}
	if r := w.writeFenced(c, h); r.outcome == answered && r.code != "" && r.received < h.until {
		w.violation("leases", "token %d was fenced off %s before its lease was over", h.token, h.until-r.received)
	}
	h.until = min(h.until, w.now())
	w.add(h)
	if c.do("PARK.UNLOCK", lock, h.token).ok() && c.oneIn(3) && w.writeFenced(c, h).ok() {
		w.violation("fencing", "token %d wrote after it was released", h.token)
	}
}

func (w *exclusion) writeFenced(c *client, h hold) reply {
	if c.oneIn(2) {
		return c.do("PARK.SET", "fenced", h.lock, h.token, "FENCE", h.lock, h.token)
	}
	return c.transaction(command{"PARK.CHECK", h.lock, h.token}, command{"RPUSH", "fenced " + h.lock, h.token})
}

func (w *exclusion) check(c *client) {
	holds := w.entries
	slices.SortFunc(holds, func(a, b hold) int { return cmp.Compare(a.from, b.from) })
	for i, h := range holds {
		holders := 1
		for _, earlier := range holds[:i] {
			if earlier.lock == h.lock && h.from < min(earlier.until, h.until) {
				holders++
			}
			if earlier.token == h.token || (earlier.from < h.asked && earlier.token > h.token) {
				w.violation("rising tokens", "token %d came after %d", h.token, earlier.token)
			}
		}
		if holders > h.permits {
			w.violation("exclusion", "token %d made %d holders of the %s", h.token, holders, h.lock)
		}
	}
	var highest int64
	for _, text := range c.list("fenced mutex") {
		token, _ := strconv.ParseInt(text, 10, 64) // 0 is a violation too
		if token < highest {
			w.violation("fencing", "token %d wrote after %d", token, highest)
		}
		highest = max(highest, token)
	}
}

// graceTime is how long a waiter sent with ONCE keeps its place without a connection.
const graceTime = 5 * time.Second

// A turn is how one waiter fared.
type turn struct {
	owner string
	token int64 // 0 if it got none, or may have lost its place
}

// fairness checks that waiters are served in the order in which they joined the queue.
type fairness struct {
	*round
	journal[[]turn]
}

func (w *fairness) start() {
	for range 2 {
		w.spawn("usher", nil, hasty, w.lineUp)
	}
}

// lineUp takes a new lock, queues waiters behind it one at a time, and lets them through.
func (w *fairness) lineUp(c *client) {
	lock := c.id()
	gate := c.do("PARK.LOCK", lock, "TTL", graceTime.Milliseconds()).number()
	if gate == 0 {
		return
	}
	turns := make([]turn, 4)
	var waiters sync.WaitGroup
	for i := range turns {
		waiter, finished := w.newClient("waiter", nil, patient), make(chan struct{})
		waiters.Go(func() {
			defer close(finished)
			defer waiter.hangUp()
			turns[i] = turn{waiter.name, w.await(waiter, lock)}
		})
		w.awaitQueued(c, lock, waiter.name, finished)
	}
	time.Sleep(between(c.Rand, 0, time.Second)) // for a fault to find the queue
	c.insist("PARK.UNLOCK", lock, gate)
	waiters.Wait()
	if turns = slices.DeleteFunc(turns, func(t turn) bool { return t.token == 0 }); len(turns) > 1 {
		w.add(turns)
	}
}

func (w *fairness) awaitQueued(c *client, lock, owner string, finished <-chan struct{}) {
	for ; ; c.pause() {
		waiters := records(c.do("PARK.LOCKINFO", lock).record()["waiters"])
		if slices.ContainsFunc(waiters, func(r record) bool { return r.text("owner") == owner }) {
			return
		}
		select {
		case <-finished:
			return
		default:
		}
	}
}

func (w *fairness) await(c *client, lock string) (token int64) {
	ask := command{"PARK.LOCK", lock, "TTL", lockTTL.Milliseconds(), "WAIT", harness.Patience.Milliseconds(), "OWNER", c.name, "ONCE", c.id()}
	began := w.now()
	r := c.do(ask...)
	keptPlace := r.ok()
	if !keptPlace {
		c.hangUp()
		r = c.insist(ask...)
		keptPlace = r.received-began < graceTime
	}
	if r.number() == 0 {
		return 0
	}
	if c.do("PARK.UNLOCK", lock, r.number()); !keptPlace {
		return 0
	}
	return r.number()
}

func (w *fairness) check(*client) {
	for _, turns := range w.entries {
		if !slices.IsSortedFunc(turns, func(a, b turn) int { return cmp.Compare(a.token, b.token) }) {
			w.violation("first come, first served", "waiters that came in this order got these tokens: %v", turns)
		}
	}
}
