package cluster

import (
	"sync/atomic"
	"time"

	"github.com/park/park/internal/cluster/peer"
)

const (
	// rankDelay is how long each voter gives the better-placed one before it to win.
	rankDelay = 40 * time.Millisecond
	// pollTime is how long a voter waits for the rest once a majority has answered.
	pollTime = 5 * time.Millisecond
)

// An election replaces a lost leader sooner than Raft's timers would. It skips pre-vote,
// so it acts once a term, and only if a majority has lost that same leader.
type election struct {
	wake       signal
	silence    atomic.Int64 // ticks since the leader was heard
	leaderless atomic.Int64 // ticks
	polling    atomic.Bool

	announced  reign // the watcher's
	campaigned atomic.Uint64
}

func (e *election) heardLeader() { e.silence.Store(0) }

func (n *Node) tickElection() {
	e := &n.election
	if n.reign().leader == n.self.ID {
		e.heardLeader()
	} else {
		e.silence.Add(1)
	}
	if n.hasLiveLeader() {
		e.leaderless.Store(0)
	} else {
		n.config.Hooks.Leaderless(time.Duration(e.leaderless.Add(1)) * tickInterval)
	}
}

func (n *Node) hasLiveLeader() bool {
	r := n.reign()
	return r.leader == n.self.ID || (!n.hasLostLeader(r.term) && n.leaderLink(r) != nil)
}

// hasLostLeader reports whether the leader of term, which is still the latest, is dead or silent.
func (n *Node) hasLostLeader(term uint64) bool {
	r := n.reign()
	switch {
	case r.term != term || r.leader == n.self.ID:
		return false
	case r.leader == "":
		return true
	}
	return n.election.silence.Load() >= ticksIn(n.config.FailureTimeout) || n.remoteAt(r.leader, string(r.address)).refused.Load()
}

// checkLeader notes a new leader, and starts the search for one if it is lost.
func (n *Node) checkLeader() {
	e, r := &n.election, n.reign()
	if r.leader == "" {
		return
	}
	if r != e.announced {
		e.announced = r
		n.Stats.LeaderChanges.Add(1)
		n.log.Info("a leader is elected", "leader", r.leader.Name(), "term", r.term)
		n.config.Hooks.Elected(peer.ParseMember(string(r.address)))
	}
	if e.campaigned.Load() < r.term && n.hasLostLeader(r.term) && n.roster().votes(n.self.ID) && e.polling.CompareAndSwap(false, true) {
		n.workers.Go(func() {
			defer e.polling.Store(false)
			n.replaceLeader(r)
		})
	}
}

func (n *Node) replaceLeader(lost reign) {
	stillLost := func() bool { return n.reign() == lost && n.hasLostLeader(lost.term) }
	// The others notice within moments, if they are going to.
	for delay := time.Millisecond; delay < 2*tickInterval && stillLost(); delay += delay / 2 {
		if rank, agreed := n.pollVoters(lost); agreed {
			if rank > 0 && n.Sleep(time.Duration(rank)*rankDelay) {
				// A candidate that is still syncing its own vote has left the term, and no longer agrees.
				_, agreed = n.pollVoters(lost)
			}
			if agreed && stillLost() {
				n.election.campaigned.Store(lost.term)
				n.transport.campaign()
			}
			return
		}
		n.Sleep(delay)
	}
}

// pollVoters reports whether a majority has lost the leader, and how many of them are
// better placed than this member. One with a shorter log would be refused their votes.
func (n *Node) pollVoters(lost reign) (rank int, agreed bool) {
	roster := n.roster()
	answers := make(chan answer, len(roster.voters))
	pending, agreeing, ownIndex := 0, 1, n.raft.LastIndex()
	for _, r := range n.otherVoters(roster) {
		if r.id != lost.leader {
			go r.ask(question{askLeaderLost, lost.term}, answers)
			pending++
		}
	}
	for timeout := time.After(n.config.FailureTimeout); pending > 0; pending-- {
		select {
		case a := <-answers:
			if a.from != "" && (a.index > ownIndex || (a.index == ownIndex && a.from < n.self.ID)) {
				rank++
			}
			if a.yes {
				if agreeing++; agreeing == roster.quorum() {
					timeout = time.After(pollTime)
				}
			}
		case <-timeout:
			pending = 0
		}
	}
	return rank, agreeing >= roster.quorum()
}
