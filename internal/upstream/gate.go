// Package upstream moves a live fleet off Redis. Until the cutover every member passes plain
// commands to that Redis, so services that have moved and those that have not share their locks.
//
// Nothing is acknowledged from Redis that the copy could have missed. A member asks the cluster
// for the phase before it passes a command, and again once Redis has answered.
package upstream

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

const (
	pollInterval = 5 * time.Millisecond
	// stallTime without a sign of life from a cutover ends its pause.
	stallTime = 3 * time.Second
	// lingerTime lets the messages that Redis has already sent arrive after the switch.
	lingerTime = time.Second
)

// ErrSwitched means that the commands were not passed, because Park answers them itself now.
var ErrSwitched = errors.New("the cutover has been made")

var errMaybeMissed = resp.Uncertain.Errorf("Redis answered, but this member could not learn whether that was before the cutover")

// A Gate is one member's way to Redis.
type Gate struct {
	options redis.Options
	node    *cluster.Node
	limits  commands.Limits
	log     *slog.Logger
	admin   *redis.Client

	ctx      context.Context // ends the connections to Redis
	end      context.CancelFunc
	stopped  chan struct{}
	switched atomic.Bool

	mu       sync.Mutex
	inFlight map[*Client]struct{}
	changed  chan struct{} // closed and replaced with each phase
	refusal  error         // why the cluster will not begin passing
}

// Open starts following the cluster's phase.
func Open(options *redis.Options, node *cluster.Node, limits commands.Limits, log *slog.Logger) *Gate {
	g := &Gate{
		options: *options, node: node, limits: limits, log: log,
		stopped: make(chan struct{}), inFlight: map[*Client]struct{}{}, changed: make(chan struct{}),
	}
	g.admin = g.redisClient(0)
	g.ctx, g.end = context.WithCancel(context.Background())
	go g.follow()
	return g
}

// Close ends every connection to Redis, once the node has stopped.
func (g *Gate) Close() {
	if g != nil {
		<-g.stopped
	}
}

// Active reports whether plain commands may still belong to Redis. A nil Gate is never active.
func (g *Gate) Active() bool {
	return g != nil && !g.switched.Load() && g.state().Phase != commands.Switched
}

func (g *Gate) state() (state commands.Cutover) {
	g.node.Store.View(func(tx *keyspace.Tx) { state = commands.ReadCutover(tx) })
	return state
}

func (g *Gate) member() string {
	origin := g.node.Origin()
	return origin.Member + "/" + strconv.FormatInt(origin.Boot, 10)
}

// Send passes steps through the log, and returns the first error among their replies.
func Send(node *cluster.Node, steps ...[]string) error {
	var out resp.Writer
	_, err := node.Propose(cluster.NewProposal(&out), &commands.Request{Commands: steps}, false)
	for rest := string(out.Buf); rest != "" && err == nil; {
		var reply resp.Value
		if reply, rest, err = resp.Parse(rest); reply.Kind == resp.KindError {
			err = resp.ParseError(reply.Text)
		}
	}
	return err
}

// follow does this member's part in each phase.
func (g *Gate) follow() {
	defer close(g.stopped)
	defer g.admin.Close()
	defer g.end()
	var last commands.Cutover
	var lastLife time.Time
	for delay := time.Duration(0); g.node.Sleep(delay); {
		state := g.state()
		if state.Phase != last.Phase {
			g.mu.Lock()
			close(g.changed)
			g.changed = make(chan struct{})
			g.mu.Unlock()
		}
		if state.Attempt != last.Attempt || state.Touched != last.Touched {
			lastLife = time.Now()
		}
		last, delay = state, pollInterval
		switch {
		case state.Phase == commands.Switched:
			g.switched.Store(true)
			g.log.Info("the cutover has been made, so --upstream has no effect")
			g.node.Sleep(lingerTime)
			return
		case state.Phase == commands.NoUpstream && !g.begin():
			delay = time.Second
		case state.Phase != commands.Paused:
		case time.Since(lastLife) > stallTime:
			_ = Send(g.node, commands.StepResume.Command(state.Attempt)) // the next turn tries again
		case !slices.Contains(state.Drained, g.member()) && g.drain():
			_ = Send(g.node, commands.StepDrained.Command(state.Attempt, g.member())) // as above
		default:
			delay = time.Millisecond
		}
	}
}

func (g *Gate) begin() bool {
	err := Send(g.node, commands.StepBegin.Command(""))
	if resp.CodeOf(err) != resp.Err || g.node.Barrier() != nil || g.state().Phase != commands.NoUpstream {
		err = nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && g.refusal == nil {
		g.log.Error("cannot pass commands to the upstream Redis", "error", err)
	}
	g.refusal = err
	return err == nil
}

// drain reports whether nothing is under way in Redis, and hurries the commands that wait there.
func (g *Gate) drain() bool {
	g.mu.Lock()
	clients := slices.Collect(maps.Keys(g.inFlight))
	g.mu.Unlock()
	unblock := g.admin.Pipeline()
	for _, c := range clients {
		if id := c.blockedID.Load(); id != 0 {
			unblock.ClientUnblockWithError(g.ctx, id)
		}
	}
	_, _ = unblock.Exec(g.ctx) // if Redis will not, the cutover goes on without this member
	return len(clients) == 0
}

// settle waits out a pause, and then calls decide with the gate locked.
func (g *Gate) settle(decide func(commands.Cutover) error) error {
	for {
		g.mu.Lock()
		var err error
		state, changed := g.state(), g.changed
		settled := state.Phase == commands.Passing || state.Phase == commands.Switched
		if settled {
			err = decide(state)
		} else if state.Phase == commands.NoUpstream {
			err = g.refusal
		}
		g.mu.Unlock()
		if settled || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(100 * time.Millisecond):
			if err := g.node.Barrier(); err != nil {
				return err
			}
		}
	}
}

// enter lets a client's commands through. The caller has passed a read barrier, and must call leave.
func (g *Gate) enter(c *Client) error {
	return g.settle(func(state commands.Cutover) error {
		if state.Phase == commands.Switched {
			return ErrSwitched
		}
		g.inFlight[c] = struct{}{}
		return nil
	})
}

func (g *Gate) leave(c *Client) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.inFlight, c)
}

// confirm returns nil if what Redis has just answered is, or will be, in any copy that Park switches to.
func (g *Gate) confirm() error {
	err := g.node.Barrier()
	if err == nil {
		err = g.settle(func(state commands.Cutover) error {
			if state.Phase == commands.Switched && !slices.Contains(state.Drained, g.member()) {
				return errMaybeMissed
			}
			return nil
		})
	}
	if err != nil {
		return errMaybeMissed
	}
	return nil
}
