package cluster

import (
	"sync"
	"time"

	"github.com/park/park/resp"
)

const (
	retryDelay = 2 * time.Millisecond
	// hedgeDelay is how long the leader trusts its usual voters before it asks the rest too.
	hedgeDelay = 5 * time.Millisecond
	// askTimeout makes a member look again at who leads.
	askTimeout = 50 * time.Millisecond
)

var errNoReadLeader = resp.TryAgain.Errorf("no leader could be reached; a read with STALE needs none")

// A barrier lets all the reads that have arrived share one check with the leader.
type barrier struct {
	mu     sync.Mutex
	next   *round
	closed bool
	wake   signal
}

type round struct {
	began time.Time
	done  chan struct{}
	err   error
}

// Barrier returns once this member has applied every write that was acknowledged,
// anywhere, before the call. It trusts no clock. Its error is TRYAGAIN.
func (n *Node) Barrier() error {
	b := &n.barrier
	b.mu.Lock()
	if b.closed {
		b.mu.Unlock()
		return errNoReadLeader
	}
	if b.next == nil {
		b.next = &round{began: time.Now(), done: make(chan struct{})}
		b.wake.raise()
	}
	r := b.next
	b.mu.Unlock()
	<-r.done
	return r.err
}

func (n *Node) runBarriers() {
	b := &n.barrier
	for running := true; running; {
		select {
		case <-b.wake:
		case <-n.ctx.Done():
			running = false
		}
		b.mu.Lock()
		r := b.next
		b.next, b.closed = nil, !running
		b.mu.Unlock()
		if r != nil {
			r.err = n.catchUp(r.began)
			close(r.done)
		}
	}
}

func (n *Node) catchUp(began time.Time) error {
	for n.ctx.Err() == nil {
		r := n.reign()
		if index, ok := n.readIndex(r, began); ok && n.awaitApplied(index, r, began) {
			return nil
		}
		if n.heldTooLong(began) {
			break
		}
		n.Sleep(retryDelay)
	}
	if n.dir.Room.Waiting() {
		return errDiskLags
	}
	return errNoReadLeader
}

func (n *Node) heldTooLong(began time.Time) bool {
	held := time.Since(began)
	return held > maxHoldTime || (held > holdTime && !n.hasLiveLeader()) || n.ctx.Err() != nil || n.dir.Room.Waiting()
}

// readIndex returns an index that no acknowledged write is beyond.
func (n *Node) readIndex(r reign, began time.Time) (index uint64, ok bool) {
	if r.leader == n.self.ID {
		return n.confirmLeadership(r.term)
	}
	link := n.leaderLink(r)
	if link == nil {
		return 0, false
	}
	answers := make(chan answer, 1)
	link.ask(question{askReadIndex, r.term}, answers)
	patience := time.NewTicker(askTimeout)
	defer patience.Stop()
	for {
		select {
		case a := <-answers:
			return a.index, a.yes
		case <-patience.C:
			if n.reign() != r || n.heldTooLong(began) {
				return 0, false
			}
		}
	}
}

func (n *Node) awaitApplied(index uint64, r reign, began time.Time) bool {
	if n.applier.index.Load() >= index {
		return true
	}
	patience := time.NewTicker(askTimeout)
	defer patience.Stop()
	for n.applier.index.Load() < index {
		select {
		case <-n.applier.advanced:
		case <-patience.C:
			if n.reign() != r || n.heldTooLong(began) {
				return false // the entry at index may never be committed
			}
		}
	}
	return true
}

// leaderIndex is the leader's last index, not its commit index: a follower can know
// that an entry is committed, and acknowledge it, before the leader does.
func (n *Node) leaderIndex(term uint64) (index uint64, ok bool) {
	index = n.raft.LastIndex()
	return index, n.leads(term)
}

// confirmLeadership returns leaderIndex once a majority of voters have said, after
// the call, that they know of no later term. Raft's VerifyLeader will not do: it
// counts non-voters, and answers to requests that were sent before it.
func (n *Node) confirmLeadership(term uint64) (index uint64, ok bool) {
	index, ok = n.leaderIndex(term)
	roster := n.roster()
	needed := roster.quorum()
	if roster.votes(n.self.ID) {
		needed--
	}
	if !ok || needed == 0 {
		return index, ok
	}
	unasked := quickestFirst(n.otherVoters(roster))
	answers := make(chan answer, len(unasked))
	pending := 0
	askMore := func(count int) {
		for ; count > 0 && len(unasked) > 0; count, unasked = count-1, unasked[1:] {
			unasked[0].ask(question{askTerm, term}, answers)
			pending++
		}
	}
	askMore(needed)
	timer := time.NewTimer(hedgeDelay)
	defer timer.Stop()
	for needed > 0 && pending > 0 {
		select {
		case a := <-answers:
			if pending--; a.yes {
				needed--
			} else {
				askMore(1)
			}
		case <-timer.C:
			if !n.leads(term) || n.ctx.Err() != nil {
				return 0, false
			}
			askMore(len(unasked))
			timer.Reset(askTimeout)
		}
	}
	return index, needed == 0
}
