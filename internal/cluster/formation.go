package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/internal/cluster/disk"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/resp"
)

const (
	formationRetry = 50 * time.Millisecond
	// patienceBeforeWarning lets the members of a new cluster start one after another in silence.
	patienceBeforeWarning = 3 * time.Second
)

var errRemoved = errors.New("this member has been removed from the cluster; to add it again, empty its data directory")

// takePlace gets this member into its cluster, at its present address, and stops it if it is removed.
func (n *Node) takePlace() {
	if n.identity().Cluster == "" && !n.persist("cannot form the cluster yet", n.findCluster) {
		return
	}
	if r := n.roster(); r.quorum() == 1 && r.votes(n.self.ID) {
		n.transport.campaign() // Raft would wait out a timeout first
	}
	for absent := 0; n.persist("cannot join the cluster yet", n.register); {
		if _, listed := n.roster().member(n.self.ID); listed {
			absent = 0
		} else {
			absent++
		}
		if absent > 2 {
			n.end(errRemoved)
		}
		n.Sleep(time.Second)
	}
}

// persist repeats attempt until it succeeds, and reports whether the member is still running.
func (n *Node) persist(warning string, attempt func() error) bool {
	began, reported := time.Now(), ""
	for n.ctx.Err() == nil {
		err := attempt()
		if err == nil {
			return true
		}
		if time.Since(began) > patienceBeforeWarning && err.Error() != reported && n.ctx.Err() == nil {
			reported = err.Error()
			n.log.Warn(warning, "reason", err)
		}
		n.Sleep(min(formationRetry+time.Since(began)/20, time.Second))
	}
	return false
}

// listing is the same for members that were given the same --cluster.
func listing(founders []Contact) string {
	names := make([]string, len(founders))
	for i, f := range founders {
		names[i] = f.Name
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

func (c *Config) contacts() []Contact {
	return slices.DeleteFunc(slices.Concat(c.Founders, c.Join), func(other Contact) bool { return other.Name != "" && other.Name == c.Name })
}

func (n *Node) contacts() []Contact {
	contacts := n.config.contacts()
	if caller := n.caller.Load(); caller != nil && caller.Cluster == n.identity().Cluster {
		contacts = append(contacts, Contact{Address: peer.Address{Client: caller.From.Client, Peer: caller.From.Peer}})
	}
	return contacts
}

// noteCaller remembers a member that is looking for this one as it was before it lost its
// disk. A server that began alone has no flag that would lead it back to its cluster.
func (n *Node) noteCaller(hello peer.Hello) {
	if hello.To == n.self.ID || hello.To.Name() != n.self.ID.Name() {
		return
	}
	n.caller.Store(&hello)
	// It is too late to go back, and serving on would grant the locks of that cluster a second time.
	if id := n.identity(); id.Alone && id.Cluster != "" && id.Cluster != hello.Cluster && len(n.roster().members) == 1 {
		reason := fmt.Sprintf("this server started a new cluster on an empty directory, but %s knows it as a member of theirs; "+
			"to rejoin, empty the data directory and add --join %s", hello.From.ID.Name(), hello.From.Client)
		n.end(errors.Join(errors.New(reason), n.changeIdentity(func(id *disk.Identity) { id.Barred = reason })))
	}
}

// findCluster adopts the cluster of any contact that has one. A new one starts only when
// every founder is there and empty, so members that lost their disks cannot start a second.
func (n *Node) findCluster() error {
	if len(n.roster().members) > 0 { // it stopped in the middle of founding
		return n.adopt(rand.Text())
	}
	founders := []peer.Member{n.self}
	var obstacles []error
	for _, contact := range n.contacts() {
		conn, welcome, err := n.dial(n.ctx, contact.Address.Peer, peer.Probe, "")
		if err == nil {
			_ = conn.Close()
		}
		switch name := welcome.Self.ID.Name(); {
		case err != nil:
		case contact.Name != "" && name != contact.Name:
			err = fmt.Errorf("it is called %s, not %s", name, contact.Name)
		case welcome.Cluster != "":
			return n.adopt(welcome.Cluster)
		case contact.Name == "":
			err = errors.New("it has no cluster yet")
		case welcome.Listed != listing(n.config.Founders):
			err = fmt.Errorf("its --cluster names %q", welcome.Listed)
		}
		if founders = append(founders, welcome.Self); err != nil {
			obstacles = append(obstacles, fmt.Errorf("%s: %w", contact.Address.Client, err))
		}
	}
	if len(obstacles) > 0 {
		return obstacles[0]
	}
	if first := slices.MinFunc(founders, func(a, b peer.Member) int { return strings.Compare(a.ID.Name(), b.ID.Name()) }); first != n.self {
		return fmt.Errorf("waiting for %s to found it", first.ID.Name())
	}
	if len(founders) == 1 && n.config.Name != "" && n.config.Listener != nil && !n.Sleep(2*maxRedialDelay) {
		return n.ctx.Err()
	}
	if caller := n.caller.Load(); caller != nil {
		return n.adopt(caller.Cluster)
	}
	if err := n.changeIdentity(func(id *disk.Identity) { id.Alone = len(founders) == 1 }); err != nil {
		return err
	}
	return n.found(founders)
}

func votersOf(members ...peer.Member) (configuration raft.Configuration) {
	for _, m := range members {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.String())})
	}
	return configuration
}

func (n *Node) found(founders []peer.Member) error {
	if err := n.await(n.raft.BootstrapCluster(votersOf(founders...))); err != nil {
		return err
	}
	return n.adopt(rand.Text())
}

func (n *Node) adopt(cluster string) error {
	return n.changeIdentity(func(id *disk.Identity) { id.Cluster = cluster })
}

// register returns nil once the cluster has this member as it should be, or has removed it.
func (n *Node) register() error {
	roster, joined := n.roster(), n.identity().Joined
	if !joined && roster.votes(n.self.ID) { // a founder, or it stopped just as it got its vote
		if err := n.markJoined(); err != nil {
			return err
		}
		joined = true
	}
	listed, isListed := roster.member(n.self.ID)
	inPlace := isListed && listed.Client == n.self.Client && listed.Peer == n.self.Peer
	if joined {
		// A member that was down at its removal is sent no more entries, so it has to ask.
		if isListed && (!inPlace || !n.hasLiveLeader()) {
			if err := n.requestChange(change{Action: reportMember, Member: n.self}); resp.CodeOf(err) == notAMember {
				n.end(errRemoved)
			} else if !inPlace {
				return err
			}
		}
		return nil
	}
	if !inPlace {
		if err := n.requestChange(change{Action: addMember, Member: n.self}); err != nil {
			return err
		}
	}
	// Only a member that has caught up gets a vote.
	if err := n.Barrier(); err != nil {
		return errors.New("there is no leader, or this member is still catching up")
	}
	if err := n.requestChange(change{Action: settleMember, Member: n.self}); err != nil {
		return err
	}
	return n.markJoined()
}

func (n *Node) markJoined() error {
	return n.changeIdentity(func(id *disk.Identity) { id.Joined = true })
}
