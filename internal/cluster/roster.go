package cluster

import (
	"slices"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/peer"
)

// A roster is Raft's latest configuration, committed or not.
type roster struct {
	members []peer.Member
	voters  []peer.Member
	source  *raft.Server // identifies the configuration that it was parsed from
}

func (n *Node) roster() *roster {
	servers := n.raft.GetConfiguration().Configuration().Servers
	if len(servers) == 0 {
		return &roster{}
	}
	if cached := n.rosterCache.Load(); cached != nil && cached.source == &servers[0] {
		return cached
	}
	r := &roster{source: &servers[0]}
	for _, server := range servers {
		m := peer.ParseMember(string(server.Address))
		if r.members = append(r.members, m); server.Suffrage == raft.Voter {
			r.voters = append(r.voters, m)
		}
	}
	n.rosterCache.Store(r)
	return r
}

func (r *roster) quorum() int { return len(r.voters)/2 + 1 }

func (r *roster) member(id peer.ID) (peer.Member, bool) {
	if i := slices.IndexFunc(r.members, func(m peer.Member) bool { return m.ID == id }); i >= 0 {
		return r.members[i], true
	}
	return peer.Member{}, false
}

func (r *roster) votes(id peer.ID) bool {
	return slices.ContainsFunc(r.voters, func(m peer.Member) bool { return m.ID == id })
}

// isQuorum reports whether these two members alone are a majority.
func (r *roster) isQuorum(a, b peer.ID) bool { return r.quorum() <= 2 && r.votes(a) && r.votes(b) }

// A reign is a leader and its term. The leader is empty while there is none.
type reign struct {
	leader  peer.ID
	term    uint64
	address raft.ServerAddress
}

func (n *Node) reign() reign {
	for {
		// Raft clears the leader before it raises the term, so this pairs them rightly.
		term := n.raft.CurrentTerm()
		address, id := n.raft.LeaderWithID()
		if term == n.raft.CurrentTerm() {
			return reign{peer.ID(id), term, address}
		}
	}
}

func (n *Node) leads(term uint64) bool {
	r := n.reign()
	return r.leader == n.self.ID && r.term == term
}

// otherVoters returns the voters that this member can ask.
func (n *Node) otherVoters(r *roster) []*remote {
	others := make([]*remote, 0, len(r.voters))
	for _, m := range r.voters {
		if m.ID != n.self.ID {
			others = append(others, n.remote(m))
		}
	}
	return others
}
