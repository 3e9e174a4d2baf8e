package cluster

import (
	"strings"
	"sync"

	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/wire"
)

// A messageKind is the first byte of a frame on a link.
type messageKind byte

const (
	forwardBatches messageKind = iota + 1 // has no answer
	askApplied                            // a ping: how far have you applied?
	askTerm                               // is this still the latest term that you know?
	askReadIndex                          // do you still lead this term, and where does your log end?
	askLeaderLost                         // have you too lost the leader of this term, and where does your log end?
)

type question struct {
	kind messageKind
	term uint64
}

// An answer is no if the link broke first.
type answer struct {
	from  peer.ID
	yes   bool
	index uint64
}

// A link is the connection on which this member asks things of another. Every member
// keeps one to every other, so a new leader is already connected.
type link struct {
	remote *remote
	conn   *peer.Conn

	sendMu sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan<- answer // nil once broken
}

// ask sends the answer to a channel that has room for it.
func (l *link) ask(q question, answers chan<- answer) {
	l.mu.Lock()
	if l.pending == nil {
		l.mu.Unlock()
		answers <- answer{}
		return
	}
	l.lastID++
	id := l.lastID
	l.pending[id] = answers
	l.mu.Unlock()

	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.send(l.conn.Frame().Byte(byte(q.kind)).Uint(q.term).Uint(id))
}

func (l *link) forward(term uint64, batches []fsm.Batch) {
	if len(batches) == 0 {
		return
	}
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	frame := l.conn.Frame().Byte(byte(forwardBatches)).Uint(term)
	for i := range batches {
		frame = batches[i].Encode(frame)
	}
	l.send(frame)
}

// send can block only until the silence makes tickRemotes close the link.
func (l *link) send(frame wire.Buf) {
	if l.conn.Send(frame) != nil {
		_ = l.conn.Close()
	}
}

// readAnswers returns when the link breaks.
func (l *link) readAnswers() {
	for {
		fields, err := l.conn.Receive()
		id, a := fields.Uint(), answer{from: l.remote.id, yes: fields.Bool(), index: fields.Uint()}
		if err != nil || fields.End() != nil {
			break
		}
		l.remote.heard()
		l.remote.linkSilence.Store(0)
		l.mu.Lock()
		answers := l.pending[id]
		delete(l.pending, id)
		l.mu.Unlock()
		if answers != nil {
			answers <- a
		}
	}
	_ = l.conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answers := range l.pending {
		answers <- answer{}
	}
	l.pending = nil
}

// unanswered counts the questions that are still out.
func (l *link) unanswered() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pending)
}

// serveLink answers another member's link until it breaks.
func (n *Node) serveLink(conn *peer.Conn, from *remote) {
	from.inbound.Add(1)
	defer n.wakePump.raise() // its waiters may be gone now
	defer from.inbound.Add(-1)
	defer from.broke()
	var sendMu sync.Mutex
	reply := func(id, index uint64, yes bool) {
		sendMu.Lock()
		defer sendMu.Unlock()
		if conn.Send(conn.Frame().Uint(id).Bool(yes).Uint(index)) != nil {
			_ = conn.Close()
		}
	}
	for {
		fields, err := conn.Receive()
		if err != nil {
			return
		}
		from.heard()
		kind, term := messageKind(fields.Byte()), fields.Uint()
		if kind == forwardBatches {
			if n.receiveBatches(term, strings.Clone(fields.Rest())) != nil {
				return
			}
			continue
		}
		switch id := fields.Uint(); {
		case kind == askApplied:
			reply(id, n.applier.index.Load(), true)
		case kind == askTerm:
			reply(id, 0, n.raft.CurrentTerm() <= term)
		case kind == askLeaderLost:
			reply(id, n.raft.LastIndex(), n.hasLostLeader(term))
		case kind != askReadIndex:
			return
		case n.roster().isQuorum(n.self.ID, from.id):
			// The asker saw this term after its reads arrived, so the question is itself the second vote.
			index, ok := n.leaderIndex(term)
			reply(id, index, ok)
		default:
			go func() {
				index, ok := n.confirmLeadership(term)
				reply(id, index, ok)
			}()
		}
	}
}

func (n *Node) receiveBatches(term uint64, encoded string) error {
	var batches []fsm.Batch
	fields := wire.Read(encoded)
	for fields.More() {
		batches = append(batches, fsm.DecodeBatch(&fields))
	}
	if err := fields.End(); err != nil {
		return err
	}
	if n.leads(term) {
		n.inbox.add(term, batches...)
		n.wakePump.raise()
	}
	return nil
}
