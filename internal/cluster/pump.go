package cluster

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
)

const (
	maxEntryBytes = 1 << 20
	maxInboxBytes = 128 << 20
	// stuckTransferTime is far longer than a real transfer of leadership can take.
	stuckTransferTime = 5 * time.Second
	// settleTime is how soon an empty entry follows the last write, to show a restart that it was committed.
	settleTime = 100 * time.Millisecond
	idle       = time.Hour
	// companyTime is how long unhurried batches wait for another. An entry of their own would delay a busy lock's next release.
	companyTime = 2 * time.Millisecond
	// massExpiryMillis behind its deadlines, the leader stops expiring flat out, which would leave followers far behind.
	massExpiryMillis = 60
)

// pump moves this member's batches on: into the log if it leads, and else to the leader.
func (n *Node) pump() {
	timer := time.NewTimer(idle)
	defer timer.Stop()
	p := proposer{node: n}
	var batches []fsm.Batch
	for n.ctx.Err() == nil {
		runtime.Gosched() // connections that are ready to run add their requests first
		switch r := n.reign(); r.leader {
		case "":
		case n.self.ID:
			batches = n.outbox.take(n.origin, route{term: r.term}, batches)
			n.inbox.add(r.term, batches...)
			clear(batches)
			batches = batches[:0]
			wait := p.step(r.term)
			if wait <= 0 {
				continue
			}
			n.transport.announceCommit()
			timer.Reset(wait)
		default:
			if link := n.leaderLink(r); link != nil {
				batches = n.outbox.take(n.origin, route{r.term, link}, batches)
				link.forward(r.term, batches)
				clear(batches)
				batches = batches[:0]
			}
		}
		select {
		case <-n.wakePump:
		case <-timer.C:
		case <-n.ctx.Done():
		}
	}
}

// An inbox holds the batches that wait for the leader's next entry.
type inbox struct {
	mu      sync.Mutex
	term    uint64
	batches []fsm.Batch
	bytes   int
	since   time.Time // when the first of them came
}

// add drops what does not fit or is for an old term: its origin will send it again.
func (in *inbox) add(term uint64, batches ...fsm.Batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if term > in.term {
		in.term, in.batches, in.bytes = term, nil, 0
	}
	if len(in.batches) == 0 && len(batches) > 0 {
		in.since = time.Now()
	}
	for _, b := range batches {
		if term == in.term && in.bytes < maxInboxBytes {
			in.batches, in.bytes = append(in.batches, b), in.bytes+len(b.Requests)
		}
	}
}

// patience returns how much longer its batches can wait.
func (in *inbox) patience() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.batches) == 0 || slices.ContainsFunc(in.batches, func(b fsm.Batch) bool { return !b.Unhurried }) {
		return 0
	}
	return companyTime - time.Since(in.since)
}

func (in *inbox) take(term uint64) []fsm.Batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	count, size := 0, 0
	for ; term == in.term && count < len(in.batches); count++ {
		next := size + len(in.batches[count].Requests)
		if count > 0 && next > maxEntryBytes {
			break
		}
		size = next
	}
	taken := slices.Clone(in.batches[:count])
	in.batches, in.bytes = slices.Delete(in.batches, 0, count), in.bytes-size
	return taken
}

// A proposer makes the leader's entries. It has one in flight and no timer: whatever
// arrives during one entry's sync goes into the next.
type proposer struct {
	node *Node
	term uint64 // in which it has applied an entry of its own

	// The cluster clock goes on from where the log left it, by this leader's monotonic clock.
	clockBase  int64
	clockSince time.Time

	restUntil    time.Time
	lastEntry    time.Time
	unsettled    bool
	refusedTerm  uint64
	refusedSince time.Time
}

// step makes an entry if one is needed, and returns how long there is nothing more to do.
func (p *proposer) step(term uint64) time.Duration {
	n := p.node
	if p.term != term {
		// Until this is applied, the state and its clock may lack entries of earlier terms.
		if !p.commit(&fsm.Entry{Term: term}) {
			return tickInterval
		}
		p.term, p.clockBase, p.clockSince = term, n.Store.Position().Now, time.Now()
	}
	if wait := n.inbox.patience(); wait > 0 {
		return wait
	}
	entry := fsm.Entry{Term: term, Batches: n.inbox.take(term), Gone: n.goneOrigins()}
	entry.Now = p.clockBase + time.Since(p.clockSince).Milliseconds()
	began := time.Now()
	rest := p.restUntil.Sub(began)
	if len(entry.Batches) == 0 && len(entry.Gone) == 0 {
		if wait := max(p.untilTick(entry.Now), rest); wait > 0 {
			return wait
		}
	}
	if entry.Resting = rest > 0; !p.commit(&entry) {
		return tickInterval
	}
	if due := n.applier.nextDeadline.Load(); !entry.Resting && due != keyspace.Never && entry.Now-due > massExpiryMillis {
		p.restUntil = time.Now().Add(min(time.Since(began), tickInterval))
	}
	return 0
}

// untilTick says when an entry is needed just to move the clock: when a deadline is due,
// and meanwhile often enough that a new leader, which starts from the last entry, loses little.
func (p *proposer) untilTick(now int64) time.Duration {
	wait, sinceEntry := idle, time.Since(p.lastEntry)
	if p.unsettled {
		wait = settleTime - sinceEntry
	}
	if deadline := p.node.applier.nextDeadline.Load(); deadline != keyspace.Never {
		remaining := time.Duration(deadline+1-now) * time.Millisecond
		interval := min(max(remaining/8, 20*time.Millisecond), 100*time.Millisecond)
		if remaining > 15*time.Second {
			interval = 500 * time.Millisecond
		}
		wait = min(wait, remaining, interval-sinceEntry)
	}
	return wait
}

// commit reports whether the entry was applied. If not, it may yet be, but only once
// this term is over; its origins send their batches again.
func (p *proposer) commit(entry *fsm.Entry) bool {
	n := p.node
	entry.Settled, entry.Wall, entry.Limits = n.applier.index.Load(), time.Now().UnixMilli(), n.config.Limits
	n.applier.rehearse(entry)
	err := n.await(n.raft.Apply(entry.Encode(), 0))
	switch {
	case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
		p.refusedTerm = 0
	case p.refusedTerm != entry.Term:
		p.refusedTerm, p.refusedSince = entry.Term, time.Now()
	case time.Since(p.refusedSince) > stuckTransferTime:
		n.end(ErrRestart) // a transfer can leave Raft refusing writes for good
	}
	p.lastEntry, p.unsettled = time.Now(), len(entry.Batches) > 0
	return err == nil && n.leads(entry.Term)
}

// goneOrigins returns the origins that have waiters but can no longer answer them.
func (n *Node) goneOrigins() (origins []waits.Origin) {
	n.Store.View(func(tx *keyspace.Tx) { origins = waits.Origins(tx) })
	return slices.DeleteFunc(origins, func(o waits.Origin) bool {
		if o.Member == n.origin.Member {
			return o == n.origin
		}
		m, isMember := n.roster().member(peer.ID(o.Member))
		if !isMember {
			return false
		}
		r := n.remote(m)
		for r.inDoubt() && !r.hasLost(o.Boot) { // this entry could grant a lock to a waiter that has just died
			time.Sleep(time.Millisecond)
		}
		return !r.hasLost(o.Boot)
	})
}
