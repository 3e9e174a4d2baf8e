package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/upstream"
	"github.com/park/park/internal/waits"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

// flushBytes of replies are sent before a pipeline goes on.
const flushBytes = 128 << 10

// A connection is one client. Its goroutine owns all but the fields that say otherwise.
type connection struct {
	server *Server
	conn   *resp.Conn
	id     int64
	opened time.Time

	caller   waits.Caller
	loggedIn bool
	out      resp.Writer
	spilled  [][]byte // what comes before out
	outbox   *pubsub.Outbox
	closing  bool

	inv      commands.Invocation // the command in hand
	reader   *commands.Executor
	proposal *cluster.Proposal
	run      run
	// caughtUp says that this member has applied all that was acknowledged before the pipeline arrived.
	caughtUp    bool
	waited      bool // the pipeline has parked, so its time is no measure of latency
	backlog     backlog
	transaction transaction
	subscriber  *pubsub.Subscriber
	caching     caching
	upstream    *upstream.Client // nil until used

	// For any goroutine.
	busy     atomic.Bool
	evicted  atomic.Bool // its user has been removed or turned off
	access   atomic.Pointer[commands.Access]
	tracker  atomic.Pointer[pubsub.Tracker] // caching's
	labelsMu sync.Mutex
	labels   labels
}

func newConnection(s *Server, conn *resp.Conn, id int64) *connection {
	c := &connection{
		server: s, conn: conn, id: id, opened: time.Now(), reader: commands.NewExecutor(s.table, commands.Member{}),
		caller: waits.Caller{Address: conn.RemoteAddr().String()},
	}
	c.outbox = pubsub.NewOutbox(conn, int(s.config.SubscriberBytes), func() {
		s.notices.warn("closed a subscriber that fell too far behind (--max-subscriber)", "address", c.caller.Address, "limit", s.config.SubscriberBytes)
	})
	c.proposal, c.subscriber = cluster.NewProposal(&c.out), s.hub.NewSubscriber(c.outbox, c)
	c.caller.Protocol, c.out.Protocol, c.labels.protocol = resp.RESP2, resp.RESP2, resp.RESP2
	c.reader.Spill = c.spill
	c.demandLogin()
	return c
}

// Serve implements resp.Handler.
func (c *connection) Serve(pipeline [][]string) bool {
	began := time.Now()
	c.busy.Store(true)
	defer c.busy.Store(false)
	c.caughtUp, c.waited = false, false
	c.backlog.arrived = began
	c.holdInvalidations()
	for rest := pipeline; len(rest) > 0 && !c.closing; {
		rest = rest[c.answer(rest):]
		c.caching.next(c.transaction.open)
		if c.out.Len() >= flushBytes || len(c.spilled) > 0 {
			c.flush()
			c.holdInvalidations()
		}
	}
	c.commit()
	c.checkBacklog()
	c.flush()
	c.inv = commands.Invocation{}
	if !c.waited {
		c.server.stats.served(began)
	}
	return !c.closing && !c.evicted.Load()
}

// Closed implements resp.Handler.
func (c *connection) Closed() {
	c.stopTracking()
	c.subscriber.Clear()
	if c.upstream != nil {
		c.upstream.Close()
	}
	c.outbox.Close()
	c.server.clients.remove(c)
}

// answer deals with the first commands of a pipeline, and returns how many.
func (c *connection) answer(pipeline [][]string) int {
	if c.server.gate.Active() {
		if passed := c.passPlain(pipeline); passed > 0 {
			return passed
		}
	}
	if err := c.handle(pipeline[0]); err != nil {
		c.commit()
		c.fail(err)
	}
	return 1
}

// handle answers one command, or adds it to the run of writes. Its error is the reply.
func (c *connection) handle(words []string) (err error) {
	inv := &c.inv
	*inv, err = c.server.table.Parse(words)
	if inv.Command != nil && inv.Command.Has(commands.Internal) {
		err = commands.UnknownCommand(words)
	}
	if err == nil {
		err = c.checkLogin(inv)
	}
	if err == nil {
		err = c.checkListening(inv)
	}
	if err == nil && c.server.gate.Active() {
		err = c.checkBeforeCutover(inv)
	}
	if err != nil {
		c.transaction.spoil(inv.Command, err)
		return err
	}
	c.server.stats.count(inv.Command)
	switch kind := inv.Kind(); {
	case c.transaction.open && !endsTransaction(inv.Command):
		return c.queue(inv)
	case kind == commands.Write:
		return c.write(inv)
	case kind == commands.Local:
		c.commit()
		return c.runLocal(inv)
	default:
		c.commit()
		return c.read(inv)
	}
}

func (c *connection) fail(err error) {
	if code := resp.CodeOf(err); code == resp.TryAgain || code == resp.Uncertain {
		c.backlog.refuse()
	}
	c.out.Error(err)
}

// spill cannot send, since a message might then land in the middle of the reply.
func (c *connection) spill() {
	if c.out.Len() >= flushBytes {
		c.spilled, c.out.Buf = append(c.spilled, c.out.Buf), make([]byte, 0, flushBytes+flushBytes/16)
	}
}

// flush sends the replies so far, and reports whether the client may have got them.
func (c *connection) flush() bool {
	c.spilled = append(c.spilled, c.out.Buf)
	err := c.outbox.Reply(c.spilled...)
	clear(c.spilled)
	c.spilled = c.spilled[:0]
	c.out.Reset()
	c.closing = c.closing || err != nil
	return err == nil
}
