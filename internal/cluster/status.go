package cluster

import (
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/peer"
)

// A Role is a member's part in the cluster.
type Role string

// The roles.
const (
	Leader    Role = "leader"
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Observer  Role = "observer"
	Joining   Role = "joining" // it gets a vote once it has caught up
)

// Status is what a member knows of itself without asking the others.
type Status struct {
	Name    string
	Address string
	Cluster string
	Role    Role // never Joining: a member without a vote is an Observer
	// Leader is empty while there is none, or it cannot be reached.
	Leader    string
	Term      uint64
	Applied   uint64
	LastIndex uint64
	// DiskFull says that this member refuses writes.
	DiskFull bool
}

// Status returns this member's.
func (n *Node) Status() Status {
	r, roster := n.reign(), n.roster()
	s := Status{
		Name: n.self.ID.Name(), Address: n.self.Client, Cluster: n.identity().Cluster, Role: Follower, Term: r.term,
		Applied: n.applier.index.Load(), LastIndex: n.raft.LastIndex(), DiskFull: n.CheckRoom(nil) != nil,
	}
	if n.hasLiveLeader() {
		s.Leader = r.leader.Name()
	}
	_, listed := roster.member(n.self.ID)
	switch {
	case r.leader == n.self.ID:
		s.Role = Leader
	case n.raft.State() == raft.Candidate:
		s.Role = Candidate
	case !roster.votes(n.self.ID) && (listed || n.self.Observer):
		s.Role = Observer
	}
	return s
}

// Quorum returns how many voters make a majority.
func (n *Node) Quorum() int { return n.roster().quorum() }

// A MemberStatus is a member as this one last saw it.
type MemberStatus struct {
	Name    string
	Address string
	Role    Role
	Healthy bool
	Self    bool
	Applied uint64
	// Lag is how many entries it is behind the furthest member, as of its last ping.
	Lag uint64
}

// Members lists the cluster by name. It needs no leader.
func (n *Node) Members() []MemberStatus {
	r, roster := n.reign(), n.roster()
	var all []MemberStatus
	var furthest uint64
	for _, m := range roster.members {
		s := MemberStatus{
			Name: m.ID.Name(), Address: m.Client, Role: roleOf(m, roster, r),
			Healthy: n.isUp(m), Self: m.ID == n.self.ID, Applied: n.applier.index.Load(),
		}
		if !s.Self {
			s.Applied = n.remote(m).applied.Load()
		}
		all, furthest = append(all, s), max(furthest, s.Applied)
	}
	for i := range all {
		all[i].Lag = furthest - all[i].Applied
	}
	slices.SortStableFunc(all, func(a, b MemberStatus) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func roleOf(m peer.Member, roster *roster, r reign) Role {
	switch {
	case m.ID == r.leader:
		return Leader
	case roster.votes(m.ID):
		return Follower
	case m.Observer:
		return Observer
	}
	return Joining
}
