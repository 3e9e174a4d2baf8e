package server

import (
	"time"

	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
)

// leaderlessLimit is how long subscribers and waiters stay with a member that hears of no changes.
const leaderlessLimit = 5 * time.Second

// hooks is the server as cluster.Hooks. The log is replayed through it before the server has a node.
type hooks struct{ *Server }

func (h hooks) Applied(r *fsm.Result) {
	// First, so that no event of this entry reaches a user that has just lost the right to it.
	for i := range r.Events {
		if e := &r.Events[i]; e.Type == keyspace.UserChanged {
			h.refreshUsers(func(name string) bool { return name == e.Name })
		}
	}
	h.hub.Publish(r.Events, r.Position.Revision, r.Store)
	h.parking.complete(r.Completions)
	h.notices.report(r.Notices)
	h.stats.applied(r)
}

func (h hooks) Synced(took time.Duration) { h.stats.synced(took) }

func (h hooks) Restored(position keyspace.Position) {
	h.hub.Restart(position.Revision)
	h.refreshUsers(func(string) bool { return true })
	h.parking.interruptAll()
}

func (h hooks) Elected(leader peer.Member) {
	if old := h.leader.Swap(&leader); old != nil && old.Client != leader.Client {
		h.announceSwitch(old.Client, leader.Client)
	}
}

func (h hooks) Leaderless(d time.Duration) {
	if d >= leaderlessLimit {
		h.hub.Disconnect()
		h.parking.interruptAll()
	}
}

func (h hooks) Subscribers(channel string) int { return h.hub.Receivers(channel) }
