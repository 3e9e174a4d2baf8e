package server

import (
	"sync"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/waits"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

var errWaitLost = resp.Uncertain.Errorf("this member lost touch with the cluster, or is stopping; the wait may have succeeded")

// parking is where connections wait. The queues themselves are replicated state.
type parking struct {
	mu         sync.Mutex
	lastTicket int64
	spots      map[int64]*spot
	cleanups   sync.WaitGroup
}

// A spot is one waiting command's.
type spot struct {
	ticket      int64
	done        chan commands.Completion
	interrupted chan struct{}
}

func (p *parking) enter() *spot {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spots == nil {
		p.spots = map[int64]*spot{}
	}
	p.lastTicket++
	s := &spot{ticket: p.lastTicket, done: make(chan commands.Completion, 1), interrupted: make(chan struct{}, 1)}
	p.spots[s.ticket] = s
	return s
}

func (p *parking) leave(s *spot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.spots, s.ticket)
}

func (p *parking) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.spots)
}

func (p *parking) complete(completions []commands.Completion) {
	if len(completions) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, done := range completions {
		if s := p.spots[done.Ticket]; s != nil {
			s.done <- done
			delete(p.spots, done.Ticket)
		}
	}
}

// interruptAll is for when this member may never hear how the waits end.
func (p *parking) interruptAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.spots {
		select {
		case s.interrupted <- struct{}{}:
		default:
		}
	}
}

// readUntil repeats a read each time that the watch fires, until it is satisfied or
// millis have passed; 0 is for ever. A read writes its reply even if unsatisfied.
func (c *connection) readUntil(watch *pubsub.Watch, millis int64, read func() (satisfied bool, err error)) error {
	start := c.out.Len()
	if satisfied, err := read(); satisfied || err != nil {
		return err
	}
	c.out.Truncate(start)
	spot := c.server.parking.enter()
	defer c.server.parking.leave(spot)
	var timeout <-chan time.Time
	if millis > 0 {
		timeout = time.After(time.Duration(millis) * time.Millisecond)
	}
	c.flush()
	c.waited = true
	closed, stop := c.conn.WatchForClose()
	defer stop()
	for last := false; ; c.out.Truncate(0) {
		if c.server.draining.Load() {
			return errStopping
		}
		var err error
		select {
		case <-watch.Fired:
		case <-timeout:
			last, c.caughtUp = true, false // "nothing has changed" must hold for the whole wait
			err = c.catchUp()
		case <-spot.interrupted:
			c.caughtUp = false
			err = c.catchUp()
		case <-closed:
			c.closing = true
			return nil
		}
		if err != nil {
			return err
		}
		c.holdInvalidations()
		if satisfied, err := read(); satisfied || last || err != nil {
			return err
		}
	}
}

// commitAndWait is commit for a run whose last command may join a queue.
func (c *connection) commitAndWait(once string) {
	s := c.server
	w := wait{server: s, spot: s.parking.enter(), caller: c.caller, once: once}
	switch waiting, err := c.commitRun(w.ticket); {
	case resp.CodeOf(err) == resp.Uncertain:
		w.abandonLater(nil)
		return
	case !waiting:
		s.parking.leave(w.spot)
		return
	}
	c.flush()
	c.waited = true
	closed, stop := c.conn.WatchForClose()
	defer stop()
	select {
	case done := <-w.done:
		c.finish(&w, done, closed)
	case <-closed:
		c.closing = true
		w.abandonLater(nil)
	case <-w.interrupted:
		if !s.draining.Load() || w.send(commands.Abandon(w.ticket, once)) != nil {
			c.fail(errWaitLost)
			w.abandonLater(nil)
		} else if len(w.done) > 0 {
			c.finish(&w, <-w.done, closed)
		} else if s.parking.leave(w.spot); once == "" {
			c.fail(errStopping)
		} else {
			c.fail(errWaitLost)
		}
	}
}

// finish sends the reply that ends a wait, and gives the win back if the client has gone.
func (c *connection) finish(w *wait, done commands.Completion, closed <-chan struct{}) {
	if done.Err != nil {
		c.fail(done.Err)
		return
	}
	select {
	case <-closed:
		c.closing = true
	default:
		if hasHungUp(c.conn.Conn) {
			c.closing = true
		} else if c.out.Raw(done.Reply); c.flush() {
			c.holdInvalidations()
			return
		}
	}
	w.abandonLater(&done)
}

// A wait is a command in a replicated queue. It can outlive its connection.
type wait struct {
	*spot
	server *Server
	caller waits.Caller
	once   string
}

// abandonLater withdraws the wait, or undoes its win, as soon as there is a leader.
func (w *wait) abandonLater(done *commands.Completion) {
	w.server.parking.cleanups.Go(func() {
		defer w.server.parking.leave(w.spot)
		w.insist(commands.Abandon(w.ticket, w.once))
		if len(w.done) > 0 {
			done = new(<-w.done)
		}
		if done != nil && done.GiveBack != nil {
			w.insist(done.GiveBack)
		}
	})
}

func (w *wait) insist(words []string) {
	for w.send(words) != nil {
		select {
		case <-w.server.node.Done():
			return // the leader withdraws the waits of a member that has gone
		default:
		}
	}
}

func (w *wait) send(words []string) error {
	req := commands.Request{Caller: w.caller, Commands: [][]string{words}}
	_, err := w.server.node.Propose(cluster.NewProposal(&resp.Writer{}), &req, false)
	return err
}
