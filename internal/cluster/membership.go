package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/resp"
)

const (
	changeTimeout = 10 * time.Second
	// maxPromotionLag, in entries, allows for pings being a moment old on a busy cluster.
	maxPromotionLag = 2000
)

type action string

const (
	addMember      action = "add"    // without a vote
	reportMember   action = "report" // it is here, perhaps at a new address, unless it has been removed
	settleMember   action = "settle" // it has caught up: it replaces its old self, and votes unless it observes
	removeMember   action = "remove"
	promoteMember  action = "promote"
	transferToName action = "transfer"
)

// A change is a request to the leader about one member.
type change struct {
	Action  action
	Member  peer.Member // for add, report and settle
	Name    string      // for the rest
	Relayed bool
}

// notAMember answers a report. It never reaches a client.
const notAMember resp.Code = "NOTAMEMBER"

// errNotLeading means that the change was not tried, and the next leader should be asked.
var errNotLeading = resp.TryAgain.Errorf("no leader could be reached, and the members are unchanged")

// RemoveMember takes a member out of the cluster, unless that would lose the quorum.
func (n *Node) RemoveMember(name string) error {
	return n.insist(change{Action: removeMember, Name: name})
}

// PromoteMember gives an observer a vote.
func (n *Node) PromoteMember(name string) error {
	return n.insist(change{Action: promoteMember, Name: name})
}

// TransferLeadership makes the named voter the leader, or with "" any other voter.
func (n *Node) TransferLeadership(name string) error {
	return n.insist(change{Action: transferToName, Name: name})
}

// HandOver gives up the leadership, if this member has it and another can take it.
func (n *Node) HandOver() {
	if r := n.reign(); r.leader == n.self.ID && n.ctx.Err() == nil && !n.dir.Room.Waiting() && n.transfer("") == nil {
		_ = n.Barrier() // returns once the new leader has taken over
	}
}

func (n *Node) insist(c change) error {
	for began := time.Now(); ; {
		err := n.requestChange(c)
		if resp.CodeOf(err) != resp.TryAgain || time.Since(began) > holdTime || !n.Sleep(tickInterval) {
			if err == nil {
				_ = n.Barrier() // so that this member lists the change
			}
			return err
		}
	}
}

// requestChange takes a change to the leader, through any other member if none is known here.
func (n *Node) requestChange(c change) error {
	r := n.reign()
	switch {
	case r.leader == n.self.ID:
		return n.makeChange(c)
	case c.Relayed:
		return errNotLeading
	case r.leader != "":
		c.Relayed = true
		return n.sendChange(peer.ParseMember(string(r.address)).Peer, c)
	case c.Action != addMember && c.Action != reportMember:
		return errNotLeading
	}
	var addresses []string
	for _, contact := range n.contacts() {
		addresses = append(addresses, contact.Address.Peer)
	}
	for _, other := range n.otherVoters(n.roster()) {
		addresses = append(addresses, *other.address.Load())
	}
	err := errNotLeading
	for i := 0; i < len(addresses) && resp.CodeOf(err) == resp.TryAgain && c.Member == n.self; i++ {
		err = n.sendChange(addresses[i], c)
	}
	return err
}

func (n *Node) sendChange(address string, c change) error {
	conn, _, err := n.dial(n.ctx, address, peer.Admin, "")
	if err != nil {
		return resp.TryAgain.Errorf("cannot reach %s: %v", address, err)
	}
	conn.Conn = n.transport.streams.own(conn.Conn)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(changeTimeout)) // a failure shows in the call
	var failure string
	if err = peer.SendJSON(conn, c); err == nil {
		failure, err = peer.ReceiveJSON[string](conn)
	}
	switch {
	case err != nil:
		return resp.Uncertain.Errorf("the leader did not answer: %v", err)
	case failure != "":
		return resp.ParseError(failure)
	}
	return nil
}

func (n *Node) serveChange(conn *peer.Conn) {
	c, err := peer.ReceiveJSON[change](conn)
	if err != nil {
		return
	}
	failure := ""
	if err := n.requestChange(c); err != nil {
		failure = resp.TextOf(err)
	}
	_ = peer.SendJSON(conn, failure) // the asker sees the loss
}

// makeChange runs on the leader.
func (n *Node) makeChange(c change) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	switch c.Action {
	case addMember:
		return n.add(c.Member)
	case reportMember:
		return n.report(c.Member)
	case settleMember:
		return n.settle(c.Member.ID)
	case transferToName:
		return n.transfer(c.Name)
	case removeMember, promoteMember:
	}
	named := n.named(c.Name)
	if len(named) == 0 {
		return fmt.Errorf("no member is called %q", c.Name)
	}
	if c.Action == promoteMember {
		return n.promote(named[len(named)-1])
	}
	return n.removeAll(named)
}

// named returns two members while one on a new disk is replacing its old self.
func (n *Node) named(name string) []peer.Member {
	return slices.DeleteFunc(slices.Clone(n.roster().members), func(m peer.Member) bool { return m.ID.Name() != name })
}

func (n *Node) isUp(m peer.Member) bool { return m.ID == n.self.ID || n.remote(m).isUp() }

func (n *Node) add(m peer.Member) error {
	for _, namesake := range n.named(m.ID.Name()) {
		if namesake.ID != m.ID && n.isUp(namesake) {
			return fmt.Errorf("a running member is called %s already", m.ID.Name())
		}
	}
	if listed, ok := n.roster().member(m.ID); ok {
		if m.Observer = listed.Observer; m == listed {
			return nil
		}
	}
	n.log.Info("adding a member", "member", m.ID.Name(), "address", m.Client)
	// For a voter, this changes only the address.
	return n.commitChange(n.raft.AddNonvoter(raft.ServerID(m.ID), raft.ServerAddress(m.String()), 0, changeTimeout))
}

func (n *Node) report(m peer.Member) error {
	if err := n.Barrier(); err != nil { // a deposed leader may not know of a newcomer
		return err
	}
	if _, listed := n.roster().member(m.ID); !listed {
		return notAMember.Errorf("%s has been removed", m.ID.Name())
	}
	return n.add(m)
}

func (n *Node) settle(id peer.ID) error {
	m, listed := n.roster().member(id)
	if !listed {
		return errors.New("the member has not been added")
	}
	if err := n.removeAll(slices.DeleteFunc(n.named(id.Name()), func(old peer.Member) bool { return old.ID == id })); err != nil {
		return err
	}
	if m.Observer {
		return nil
	}
	return n.promote(m)
}

func (n *Node) promote(m peer.Member) error {
	switch {
	case n.roster().votes(m.ID):
		return nil
	case !n.isUp(m):
		return fmt.Errorf("%s cannot be reached, so it cannot get a vote", m.ID.Name())
	case n.remote(m).applied.Load()+maxPromotionLag < n.applier.index.Load():
		return fmt.Errorf("%s has not caught up, so it cannot get a vote yet", m.ID.Name())
	}
	// The address stays as it is, Observer and all: Raft reads it without a lock while it replicates.
	n.log.Info("giving a member a vote", "member", m.ID.Name())
	return n.commitChange(n.raft.AddVoter(raft.ServerID(m.ID), raft.ServerAddress(m.String()), 0, changeTimeout))
}

func (n *Node) removeAll(members []peer.Member) error {
	for _, m := range members {
		rest := slices.DeleteFunc(slices.Clone(n.roster().voters), func(v peer.Member) bool { return v.ID == m.ID })
		total := len(rest)
		if up := len(slices.DeleteFunc(rest, func(v peer.Member) bool { return !n.isUp(v) })); up <= total/2 {
			return fmt.Errorf("removing %s would lose the quorum: %d of the %d voters left are running", m.ID.Name(), up, total)
		}
		if m.ID == n.self.ID {
			if err := n.transfer(""); err != nil {
				return err
			}
			return errNotLeading
		}
		n.log.Info("removing a member", "member", m.ID.Name())
		if err := n.commitChange(n.raft.RemoveServer(raft.ServerID(m.ID), 0, changeTimeout)); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) transfer(name string) error {
	if name == n.self.ID.Name() {
		return nil
	}
	// Left to choose, Raft may pick a member that is down.
	roster := n.roster()
	for _, r := range quickestFirst(n.otherVoters(roster)) {
		if m, _ := roster.member(r.id); r.isUp() && (name == "" || name == r.id.Name()) {
			return n.commitChange(n.raft.LeadershipTransferToServer(raft.ServerID(m.ID), raft.ServerAddress(m.String())))
		}
	}
	if name == "" {
		return errors.New("no other voter is running")
	}
	return fmt.Errorf("no running voter is called %q", name)
}

func (n *Node) commitChange(future raft.Future) error {
	result := make(chan error, 1)
	go func() { result <- n.await(future) }()
	var err error
	select {
	case err = <-result:
	case <-time.After(changeTimeout): // Raft may be waiting for the disk
		return resp.Uncertain.Errorf("the change took over %v; it may yet be made", changeTimeout)
	}
	switch {
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return errNotLeading
	case errors.Is(err, raft.ErrLeadershipLost), errors.Is(err, raft.ErrRaftShutdown):
		return resp.Uncertain.Errorf("the leader was lost before it answered; the change may have been made")
	default:
		return err
	}
}
