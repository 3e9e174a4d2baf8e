package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/park/park/internal/cluster/peer"
)

const (
	pingInterval   = 200 * time.Millisecond
	maxRedialDelay = 100 * time.Millisecond
	// goneTime is how long a silent member keeps its waiters' places.
	goneTime = 3 * time.Second
	// doubtTime is ample to redial a member whose link has broken, and so learn whether it has died.
	doubtTime = 20 * time.Millisecond
	// forgetTime lets a removed member hear of its removal before its connections close.
	forgetTime = 2 * time.Second
)

// A remote is another member, as this one sees it.
type remote struct {
	node    *Node
	id      peer.ID
	address atomic.Pointer[string] // its peer port
	ctx     context.Context        // ends when it is forgotten
	forget  context.CancelFunc

	link   atomic.Pointer[link] // nil while down
	redial signal
	// refused says that the last dial failed at once: its process is gone, not just silent.
	refused atomic.Bool
	inbound atomic.Int32              // its links to this member
	brokeAt atomic.Pointer[time.Time] // when a link in either direction last did
	boot    atomic.Int64              // the latest known
	applied atomic.Uint64

	// In ticks.
	silence     atomic.Int64
	linkSilence atomic.Int64
	unlisted    int64 // the watcher's

	replication replication
}

type remotes struct {
	mu      sync.Mutex
	byID    map[peer.ID]*remote
	workers sync.WaitGroup
}

func (rs *remotes) all() []*remote {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	all := make([]*remote, 0, len(rs.byID))
	for _, r := range rs.byID {
		all = append(all, r)
	}
	return all
}

func (rs *remotes) find(id peer.ID) *remote {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.byID[id]
}

func (rs *remotes) wait() {
	rs.mu.Lock() // whoever is starting workers now saw the member running
	rs.byID = nil
	rs.mu.Unlock()
	rs.workers.Wait()
}

// remote returns the member's remote, which starts dialing if it is new.
func (n *Node) remote(m peer.Member) *remote {
	rs := &n.remotes
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.byID[m.ID]; r != nil {
		return r
	}
	r := &remote{node: n, id: m.ID, redial: newSignal()}
	r.address.Store(&m.Peer)
	r.replication.announce = newSignal()
	r.ctx, r.forget = context.WithCancel(n.ctx)
	if n.ctx.Err() == nil {
		if rs.byID == nil {
			rs.byID = map[peer.ID]*remote{}
		}
		rs.byID[m.ID] = r
		rs.workers.Go(r.keepLinked)
		rs.workers.Go(r.keepAnnouncing)
	}
	return r
}

// remoteAt is remote for a Raft address, which it parses only if it has to.
func (n *Node) remoteAt(id peer.ID, address string) *remote {
	if r := n.remotes.find(id); r != nil {
		return r
	}
	return n.remote(peer.ParseMember(address))
}

func (n *Node) leaderLink(r reign) *link {
	if r.leader == "" {
		return nil
	}
	return n.remoteAt(r.leader, string(r.address)).link.Load()
}

// dial opens a connection that closes when the remote is forgotten.
func (r *remote) dial(purpose peer.Purpose) (conn *peer.Conn, release func(), err error) {
	conn, welcome, err := r.node.dial(r.ctx, *r.address.Load(), purpose, r.id)
	if err != nil {
		return nil, nil, err
	}
	r.greeted(welcome.Boot)
	stop := context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	return conn, func() { stop(); _ = conn.Close() }, nil
}

// greeted is for a handshake in either direction.
func (r *remote) greeted(boot int64) {
	if boot > r.boot.Load() {
		r.boot.Store(boot)
	}
	r.refused.Store(false)
	r.heard()
}

func (r *remote) heard() { r.silence.Store(0) }

func (r *remote) keepLinked() {
	n := r.node
	var delay time.Duration
	var reported string
	for r.ctx.Err() == nil {
		conn, release, err := r.dial(peer.Link)
		if err == nil {
			if reported != "" {
				n.log.Info("a member is back", "member", r.id.Name())
			}
			r.use(conn)
			release()
			delay, reported = 0, ""
			continue
		}
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
			r.refused.Store(true)
			n.election.wake.raise()
			n.wakePump.raise()
		}
		if delay == maxRedialDelay && reported == "" && r.ctx.Err() == nil {
			reported = err.Error()
			n.log.Warn("cannot reach a member", "member", r.id.Name(), "error", err)
		}
		delay = min(max(2*delay, time.Millisecond), maxRedialDelay)
		select {
		case <-time.After(delay):
		case <-r.redial:
		case <-r.ctx.Done():
		}
	}
}

func (r *remote) use(conn *peer.Conn) {
	l := &link{remote: r, conn: conn, pending: map[uint64]chan<- answer{}}
	r.linkSilence.Store(0)
	r.link.Store(l)
	defer r.link.Store(nil)
	defer r.broke()
	r.node.wakePump.raise()
	r.node.remotes.workers.Go(func() {
		for answers := make(chan answer, 1); ; {
			l.ask(question{kind: askApplied}, answers)
			a := <-answers
			if !a.yes {
				return
			}
			r.applied.Store(a.index)
			r.node.Sleep(pingInterval)
		}
	})
	l.readAnswers()
}

func (r *remote) ask(q question, answers chan<- answer) {
	if l := r.link.Load(); l != nil {
		l.ask(q, answers)
	} else {
		answers <- answer{}
	}
}

// isUp reports whether the member answers its pings.
func (r *remote) isUp() bool {
	return r.link.Load() != nil && r.linkSilence.Load() < ticksIn(pingInterval+r.node.config.FailureTimeout)
}

func (r *remote) broke() { r.brokeAt.Store(new(time.Now())) }

// inDoubt reports whether a link has only just broken, and is not back.
func (r *remote) inDoubt() bool {
	at := r.brokeAt.Load()
	return at != nil && time.Since(*at) < doubtTime && (r.link.Load() == nil || r.inbound.Load() == 0)
}

// hasLost reports whether the connections of that boot are beyond reach.
func (r *remote) hasLost(boot int64) bool {
	known := r.boot.Load()
	dead := r.refused.Load() && r.inbound.Load() == 0 && (boot == known || known == 0)
	return boot < known || dead || r.silence.Load() >= ticksIn(goneTime)
}

// quickestFirst puts first the members that have the fewest questions still to answer.
func quickestFirst(all []*remote) []*remote {
	backlog := func(r *remote) int {
		if l := r.link.Load(); l != nil {
			return l.unanswered()
		}
		return 1 << 30
	}
	slices.SortStableFunc(all, func(a, b *remote) int { return cmp.Compare(backlog(a), backlog(b)) })
	return all
}

// tickRemotes keeps a remote for each member, and breaks connections that have gone silent.
func (n *Node) tickRemotes() {
	roster := n.roster()
	for _, m := range roster.members {
		if m.ID == n.self.ID {
			continue
		}
		if r := n.remote(m); *r.address.Load() != m.Peer {
			r.address.Store(&m.Peer)
		}
	}
	for _, r := range n.remotes.all() {
		if r.silence.Add(1) == ticksIn(goneTime) {
			n.wakePump.raise()
		}
		if l := r.link.Load(); l != nil && r.linkSilence.Add(1) > ticksIn(pingInterval+4*n.config.FailureTimeout) {
			_ = l.conn.Close()
			r.replication.hangUp()
		}
		if _, listed := roster.member(r.id); listed || r.id == n.reign().leader {
			r.unlisted = 0
		} else if r.unlisted++; r.unlisted > ticksIn(forgetTime) {
			n.remotes.mu.Lock()
			delete(n.remotes.byID, r.id)
			n.remotes.mu.Unlock()
			r.forget()
		}
	}
}
