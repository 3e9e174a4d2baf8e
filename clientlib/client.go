// Package clientlib is the Go client of Park.
//
// A [Client] has a typed method for every PARK command. It moves to another member when
// one dies or goes silent, and sends each write so that it takes effect once. On it stand
// the recipes: [Session], [Mutex], [RWMutex], [Semaphore], [Election], [Client.Watch],
// [Mirror], [LiveJSON], [Registration], [Service], [Barrier], [DoubleBarrier] and [Queue].
//
// Everything here is safe for concurrent use unless it says otherwise. A context passed
// to a function that returns something with a Close method bounds only that call.
package clientlib

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// A Client talks to one Park cluster, through one member at a time.
type Client struct {
	config  Config
	members []*redis.Options
	link    atomic.Pointer[link]
	slots   chan struct{} // one for each call in flight that neither waits nor keeps a session alive
	ids     onceIDs

	life context.Context // ends with ErrClosed
	end  context.CancelCauseFunc

	mu         sync.Mutex
	closing    bool
	sessions   map[*Session]struct{}
	background sync.WaitGroup
}

// Connect connects with the default [Config]. See [Config.Addrs] for the forms of an address.
func Connect(ctx context.Context, addrs ...string) (*Client, error) {
	return Config{Addrs: addrs}.Connect(ctx)
}

// Connect tries each address once, in order, and fails with [ErrUnavailable] if none answers.
func (config Config) Connect(ctx context.Context) (*Client, error) {
	members, err := config.parseAddrs()
	if err != nil {
		return nil, err
	}
	return connect(ctx, config, members)
}

// Wrap connects with the address, dialer, credentials and database of a go-redis client,
// and fails over to otherAddrs (HOST:PORT). It opens connections of its own, because rdb
// would resend writes and cannot interrupt a read. So rdb's hooks do not see its
// commands, and closing either leaves the other open.
func Wrap(ctx context.Context, rdb *redis.Client, otherAddrs ...string) (*Client, error) {
	members := []*redis.Options{rdb.Options()}
	for _, addr := range splitAddrs(otherAddrs) {
		member, err := withAddr(rdb.Options(), addr)
		if err != nil {
			return nil, fmt.Errorf("park: address %d: %w", len(members)+1, err)
		}
		members = append(members, member)
	}
	return connect(ctx, Config{}, members)
}

func connect(ctx context.Context, config Config, members []*redis.Options) (*Client, error) {
	if err := config.fillDefaults(); err != nil {
		return nil, err
	}
	c := &Client{
		config: config, members: members, slots: make(chan struct{}, config.MaxCalls),
		ids: onceIDs{prefix: rand.Text()[:20], full: make(chan struct{}, 1)}, sessions: map[*Session]struct{}{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.link.Store(newLink(members, 0))
	if err := c.findMember(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.spawn(c.probe)
	c.spawn(c.forgetAnswered)
	return c, nil
}

func (c *Client) findMember(ctx context.Context) error {
	var failures []string
	for i := range c.members {
		l, limit := c.link.Load(), c.config.Silence
		if i == len(c.members)-1 {
			limit = c.config.Timeout // there is nowhere else to go
		}
		err := c.ping(ctx, l, limit)
		switch {
		case ctx.Err() != nil:
			return contextError(ctx)
		case isAnswer(err):
			return err
		}
		failures = append(failures, err.Error())
		c.leave(l)
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(failures, "; "))
}

// Addr returns the address of the member that the next call goes to.
func (c *Client) Addr() string { return c.link.Load().options.Addr }

// Close closes the client's sessions, which frees all that they hold, and then ends every
// call, watch and goroutine. An error means that a session is left to expire.
func (c *Client) Close() error {
	c.mu.Lock()
	c.closing = true
	sessions := slices.Collect(maps.Keys(c.sessions))
	c.mu.Unlock()

	for _, s := range sessions {
		s.beginClose() // all at once, so that an outage is waited for only once
	}
	var errs []error
	for _, s := range sessions {
		errs = append(errs, s.Close())
	}

	c.mu.Lock()
	c.end(ErrClosed)
	c.mu.Unlock()
	c.link.Load().close()
	c.background.Wait()
	return errors.Join(errs...)
}

func (c *Client) isClosing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closing
}

// spawn runs a task that returns soon after c.life ends. Close waits for it.
func (c *Client) spawn(task func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		go task()
	} else {
		c.background.Go(task)
	}
}

// Do sends any other command, such as a plain Redis one. Those have no ONCE, so it is
// sent again only when it certainly was not applied, and otherwise fails with [ErrUncertain].
// A nil reply is the error [redis.Nil], as in go-redis.
func (c *Client) Do(ctx context.Context, words ...any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, words...)
	if err := checkStateless(cmd.Name()); err != nil {
		cmd.SetErr(err)
		return cmd
	}
	reply, err := c.call(ctx, &request{effect: unrepeatable, words: words})
	if reply == nil && err == nil {
		err = redis.Nil
	}
	cmd.SetVal(reply)
	cmd.SetErr(err)
	return cmd
}

// checkStateless refuses what would change a connection that other calls go on to use.
func checkStateless(command string) error {
	switch command {
	case "":
		return errors.New("park: the command is empty")
	case "multi", "exec", "discard", "watch", "select", "auth", "hello", "reset", "quit", "subscribe", "psubscribe", "monitor":
		return fmt.Errorf("park: %s would change a shared connection; use Tx, Subscribe or Config", strings.ToUpper(command))
	}
	return nil
}
