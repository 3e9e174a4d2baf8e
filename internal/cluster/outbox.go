package cluster

import (
	"slices"
	"sync"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

const (
	// holdTime is how long a request waits for there to be a leader.
	holdTime = 3 * time.Second
	// maxHoldTime is how long it waits for a leader that is there but slow.
	maxHoldTime = 10 * time.Second
	resendTime  = time.Second

	maxBatchBytes = 512 << 10
	// busyRequests in a batch show that an entry's cost matters more than its delay.
	busyRequests = 6
)

var (
	errNoLeader = resp.TryAgain.Errorf("no leader could be reached, and nothing was applied")
	errNoReply  = resp.Uncertain.Errorf("the leader was lost before it answered; the command may have been applied")
	errSkipped  = resp.Uncertain.Errorf("this member fell behind and missed the reply; the command may have been applied")
)

// A Proposal carries one connection's requests, one at a time.
type Proposal struct {
	// Unhurried says that the request only joins a queue behind others.
	Unhurried bool

	out      *resp.Writer
	progress commands.Progress
	done     chan error
}

// NewProposal returns a proposal whose replies are appended to out.
func NewProposal(out *resp.Writer) *Proposal { return &Proposal{out: out, done: make(chan error, 1)} }

// Propose passes a request through the log, and returns once this member has applied it.
// Its errors are TRYAGAIN and UNCERTAIN.
func (n *Node) Propose(p *Proposal, req *commands.Request, scripted bool) (commands.Progress, error) {
	if n.outbox.add(p, req, scripted) {
		n.wakePump.raise()
	}
	if err := <-p.done; err != nil {
		return commands.Progress{}, err
	}
	return p.progress, nil
}

// A route is a leader's term and the link to it. A batch is sent once on each.
type route struct {
	term uint64
	link *link
}

type batch struct {
	sequence  uint64
	requests  wire.Buf
	proposals []*Proposal
	scripted  bool
	ticks     int64
	sent      bool // so it takes no more requests, and may be applied
	route     route
}

// An outbox holds this member's batches until it applies them itself, which is also
// where their replies come from. So a lost leader loses nothing: they are sent again.
type outbox struct {
	mu       sync.Mutex
	batches  []*batch // oldest first; those sent come before the rest
	sequence uint64
	lastSize int
	closed   bool
}

// add reports whether the pump has something new to do.
func (o *outbox) add(p *Proposal, req *commands.Request, scripted bool) (wake bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		p.done <- errNoLeader
		return false
	}
	var b *batch
	if len(o.batches) > 0 {
		b = o.batches[len(o.batches)-1]
	}
	// An old batch takes no more, since its requests time out together.
	if b == nil || b.sent || b.ticks > 1 || len(b.requests) >= maxBatchBytes {
		o.sequence++
		b = &batch{sequence: o.sequence, requests: make(wire.Buf, 0, o.lastSize+o.lastSize/4)}
		o.batches = append(o.batches, b)
		wake = len(o.batches) == len(o.sendable())
	}
	b.requests = fsm.AppendRequest(b.requests, req)
	b.proposals = append(b.proposals, p)
	b.scripted = b.scripted || scripted
	return wake
}

// sendable returns the batches that may be on their way. Requests gather behind them.
func (o *outbox) sendable() []*batch {
	if len(o.batches) > 1 && len(o.batches[0].proposals) >= busyRequests {
		return o.batches[:1]
	}
	return o.batches[:min(len(o.batches), 2)]
}

// take appends the batches to send on a route.
func (o *outbox) take(origin waits.Origin, r route, into []fsm.Batch) []fsm.Batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	var after uint64
	for _, b := range o.sendable() {
		if b.route != r {
			b.sent, b.route, o.lastSize = true, r, min(len(b.requests), 32<<10)
			into = append(into, fsm.Batch{
				Origin: origin, Sequence: b.sequence, After: after, Scripted: b.scripted, Requests: wire.Freeze(b.requests),
				Unhurried: len(o.batches) == 1 && len(b.proposals) == 1 && b.proposals[0].Unhurried, // so it holds back no other batch
			})
		}
		after = b.sequence
	}
	return into
}

// resolve hands out replies, and reports whether that lets more be sent.
func (o *outbox) resolve(replies []fsm.Reply) (wake bool) {
	if len(replies) == 0 {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	wake = len(o.batches) > len(o.sendable())
	for _, reply := range replies {
		if len(o.batches) == 0 || o.batches[0].sequence != reply.Sequence {
			continue // it timed out
		}
		b := o.batches[0]
		p := b.proposals[0]
		p.out.Buf, p.progress = append(p.out.Buf, reply.Data...), reply.Progress
		p.done <- nil
		if b.proposals = b.proposals[1:]; len(b.proposals) == 0 {
			o.batches = slices.Delete(o.batches, 0, 1)
		}
	}
	return wake
}

// tick gives up on old batches, and reports whether any should be sent again.
func (o *outbox) tick(hasLeader bool) (wake bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	limit := ticksIn(holdTime)
	if hasLeader {
		limit = ticksIn(maxHoldTime)
	}
	for _, b := range o.batches {
		b.ticks++
	}
	wake = len(o.batches) > 0 && o.batches[0].ticks%ticksIn(resendTime) == 0
	for len(o.batches) > 0 && o.batches[0].ticks >= limit {
		o.failOldest(errNoReply)
		wake = true
	}
	if wake {
		o.reroute()
	}
	return wake
}

// reroute has every batch sent again, no longer after any that has been given up.
func (o *outbox) reroute() {
	for _, b := range o.batches {
		b.route = route{}
	}
}

// failOldest answers errNoLeader if the batch never left this member, and else ifSent.
func (o *outbox) failOldest(ifSent error) {
	b, err := o.batches[0], errNoLeader
	if b.sent {
		err = ifSent
	}
	for _, p := range b.proposals {
		p.done <- err
	}
	o.batches = slices.Delete(o.batches, 0, 1)
}

// skipTo is for a snapshot in which batches up to this one have been applied.
func (o *outbox) skipTo(sequence uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.batches) > 0 && o.batches[0].sequence <= sequence {
		o.failOldest(errSkipped)
	}
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.closed = true; len(o.batches) > 0; {
		o.failOldest(errNoReply)
	}
}
