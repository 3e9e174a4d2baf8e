package clientlib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// closeLimit is how long closing a session waits for the cluster.
const closeLimit = 4 * time.Second

var (
	errSessionClosed  = fmt.Errorf("%w: it was closed", ErrNoSession)
	errSessionExpired = fmt.Errorf("%w: no keepalive was acknowledged in time", ErrNoSession)
)

// A SessionConfig describes a session. The zero SessionConfig is a good one.
type SessionConfig struct {
	// TTL is how long the session outlives its process, and so the longest outage that it
	// could survive. It is 10 s by default, and at least 200 ms.
	TTL time.Duration
	// Name is shown to operators. By default it is PROGRAM@HOST:PID.
	Name string
	// Margin is how long before the server could end the session its contexts end, which is
	// the time that work has to stop. It is a tenth of TTL by default, and at most half.
	Margin time.Duration
}

func (config *SessionConfig) fillDefaults() error {
	config.TTL = cmp.Or(config.TTL, 10*time.Second)
	config.Margin = cmp.Or(config.Margin, config.TTL/10)
	if config.TTL > 0 && (config.Margin < 0 || config.Margin > config.TTL/2) {
		return fmt.Errorf("park: a session's Margin must be between 0 and half its TTL, not %v", config.Margin)
	}
	if config.Name == "" {
		host, _ := os.Hostname()
		config.Name = fmt.Sprintf("%s@%s:%d", filepath.Base(os.Args[0]), host, os.Getpid())
	}
	return nil
}

// A Session keeps itself alive until it is closed or lost. Its heartbeat nodes, locks and
// claims end with it. A lost session never comes back: open another.
type Session struct {
	client *Client
	config SessionConfig
	handle string
	id     int64
	serial atomic.Int64 // tells its contenders apart

	life     context.Context
	end      context.CancelCauseFunc
	inUse    context.Context // until its owner closes it, which may be after life has ended
	release  context.CancelFunc
	expiry   atomic.Pointer[time.Time]
	closed   chan struct{} // once the server has been told, with closeErr
	closeErr error

	mu     sync.Mutex
	grants map[*grant]struct{}
}

// NewSession opens a session.
func (c *Client) NewSession(ctx context.Context, config SessionConfig) (*Session, error) {
	if err := config.fillDefaults(); err != nil {
		return nil, err
	}
	if c.isClosing() {
		return nil, ErrClosed
	}
	s := &Session{client: c, config: config, closed: make(chan struct{}), grants: map[*grant]struct{}{}}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.inUse, s.release = context.WithCancel(context.Background())

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return nil, ErrClosed // it holds nothing, and expires
	}
	c.sessions[s] = struct{}{}
	c.background.Go(s.keepAlive)
	c.background.Go(s.auditGrants)
	c.background.Go(s.closeWhenOver)
	return s, nil
}

func (s *Session) open(ctx context.Context) (err error) {
	for {
		sent := time.Now()
		if s.handle, err = s.client.OpenSession(ctx, TTL(s.config.TTL), Name(s.config.Name)); err != nil {
			return err
		}
		id, _, _ := strings.Cut(s.handle, "-")
		s.id, _ = strconv.ParseInt(id, 10, 64)
		s.expiry.Store(new(sent.Add(s.config.TTL)))
		if time.Since(sent) < s.interval() {
			return nil
		}
		// A failover has used up much of the lease, or all of it.
		if err := s.renew(ctx); !errors.Is(err, ErrNoSession) {
			return err
		}
	}
}

// interval leaves time for three keepalives, to different members, before the session is lost.
func (s *Session) interval() time.Duration { return (s.config.TTL - s.config.Margin) / 4 }

func (s *Session) renew(ctx context.Context) error {
	r := sessionRequest("KEEPALIVE", s.handle, min(s.interval(), parkedAfter))
	_, err := s.client.call(ctx, r)
	if err == nil {
		s.expiry.Store(new(r.sentAt.Add(s.config.TTL)))
	}
	return err
}

func (s *Session) keepAlive() {
	for sleep(s.life, time.Until(s.Expiry())-s.config.TTL+s.interval()) && s.Err() == nil {
		if err := s.renew(s.life); errors.Is(err, ErrNoSession) {
			s.finish(err)
		} else if err != nil {
			sleep(s.life, min(s.interval(), maxPause))
		}
	}
}

// auditGrants notices locks that an administrator has broken.
func (s *Session) auditGrants() {
	for sleep(s.life, s.interval()) {
		s.mu.Lock()
		grants := slices.Collect(maps.Keys(s.grants))
		s.mu.Unlock()
		for _, g := range grants {
			if err := s.client.Check(s.life, g.name, g.token); errors.Is(err, ErrFenced) {
				g.finish(g.lost(err))
			}
		}
	}
}

func (s *Session) closeWhenOver() {
	for s.Err() == nil {
		sleep(s.life, time.Until(s.Expiry())-s.config.Margin)
	}
	s.finish(nil) // returns once every hold's context has ended, whoever is ending them

	// Work has its Margin to stop in. After that even a lost session is closed, in case a
	// keepalive whose reply never came has renewed it.
	sleep(s.inUse, time.Until(s.Expiry()))
	ctx, cancel := context.WithTimeout(s.client.life, min(closeLimit, s.config.TTL))
	defer cancel()
	_, err := s.client.call(ctx, sessionRequest("CLOSE", s.handle, closeLimit/4))
	if err != nil && errors.Is(s.Err(), errSessionClosed) {
		s.closeErr = fmt.Errorf("%w: session %d is left to expire", ErrUnavailable, s.id)
	}
	s.client.mu.Lock()
	delete(s.client.sessions, s)
	s.client.mu.Unlock()
	close(s.closed)
}

// finish ends the session's context, and its holds' with it. The first cause stands.
func (s *Session) finish(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(cause)
	for g := range s.grants {
		g.end(g.lost(context.Cause(s.life)))
	}
	clear(s.grants)
}

// Close ends the session and frees all that it holds. If the cluster cannot be told within
// a few seconds, the error says so, and the session expires by itself.
func (s *Session) Close() error {
	s.beginClose()
	<-s.closed
	return s.closeErr
}

func (s *Session) beginClose() {
	s.finish(errSessionClosed)
	s.release()
}

// Err returns nil while the session lives, and then an [ErrNoSession] that says why it ended.
func (s *Session) Err() error {
	// The clock is read here since timers fire late in a process that was paused. The wall
	// clock counts too, since the monotonic one stands still while a machine is suspended.
	now, deadline := time.Now(), s.Expiry().Add(-s.config.Margin)
	if !now.Before(deadline) || !now.Round(0).Before(deadline) || s.life.Err() != nil {
		s.finish(errSessionExpired)
	}
	return context.Cause(s.life)
}

// Context ends when the session is closed or lost, a Margin before the server could end it by itself.
func (s *Session) Context() context.Context { return leaseContext{s.life, s} }

// Expiry returns the earliest time at which the server could end the session by itself.
func (s *Session) Expiry() time.Time { return *s.expiry.Load() }

// ID returns the public id of the session.
func (s *Session) ID() int64 { return s.id }

// Handle returns the secret that lets another process act as this session.
func (s *Session) Handle() string { return s.handle }

// String keeps the handle out of logs.
func (s *Session) String() string { return "session " + strconv.FormatInt(s.id, 10) }

// run calls step with a context that also ends with the session.
func (s *Session) run(ctx context.Context, step func(context.Context) error) error {
	if err := s.Err(); err != nil {
		return err
	}
	ctx, cancel := within(ctx, s.life)
	defer cancel()
	err := step(ctx)
	if errors.Is(err, ErrNoSession) && ctx.Err() == nil {
		s.finish(err)
	}
	if err != nil {
		return cmp.Or(s.Err(), err)
	}
	return nil
}

// settle runs a step that gives something back. If the cluster is unavailable it goes on
// in the background, or a session that survives the outage would keep that thing for ever.
func (s *Session) settle(step func(context.Context) error) error {
	err := s.run(context.Background(), step)
	if errors.Is(err, ErrUnavailable) {
		s.client.spawn(func() { _ = insist(s.life, func() error { return step(s.life) }) })
	}
	return err
}

// A leaseContext looks at its session's clock whenever it is asked whether it has ended.
type leaseContext struct {
	context.Context
	session *Session
}

func (l leaseContext) Err() error {
	_ = l.session.Err()
	return l.Context.Err()
}

func (l leaseContext) Done() <-chan struct{} {
	_ = l.session.Err()
	return l.Context.Done()
}
