package clientlib

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

var errLeft = errors.New("the client has left this member")

// A link is one stay with one member. Closing it fails every call in flight there.
type link struct {
	index     int
	options   *redis.Options
	life      context.Context
	end       context.CancelFunc
	users     atomic.Int64 // calls and subscriptions
	answers   atomic.Int64
	gathering gathering

	mu   sync.Mutex
	idle []*conn
}

func newLink(members []*redis.Options, index int) *link {
	l := &link{index: index, options: members[index]}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

func (l *link) close() {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, cn := range l.idle {
		cn.close()
	}
	l.idle = nil
}

func (l *link) dial(ctx context.Context, limit time.Duration) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	socket, err := l.options.Dialer(ctx, l.options.Network, l.options.Addr)
	if err != nil {
		// Only its words: a time limit of ours must not pass for the end of the caller's context.
		return nil, errors.New(err.Error())
	}
	return newConn(l.life, socket, l.options), nil
}

// take returns an idle connection, or nil.
func (l *link) take() (cn *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		cn = l.idle[last]
		l.idle = slices.Delete(l.idle, last, last+1)
	}
	return cn
}

func (l *link) put(cn *conn, maxIdle int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil || len(l.idle) > maxIdle {
		cn.close()
	} else {
		l.idle = append(l.idle, cn)
	}
}

// attempt sends a request once. If sent is false, the member cannot have seen it.
func (c *Client) attempt(ctx context.Context, l *link, r *request, limit time.Duration) (reply any, sent bool, err error) {
	l.users.Add(1)
	defer l.users.Add(-1)
	for {
		cn, reusable := l.take(), false
		wasIdle := cn != nil
		if !wasIdle {
			if cn, err = l.dial(ctx, limit); err != nil {
				return nil, false, l.blame(err)
			}
		}
		if reply, sent, reusable, err = cn.exchange(ctx, r, limit); reusable {
			l.put(cn, c.config.MaxCalls)
		} else {
			cn.close()
		}
		if isAnswer(err) {
			l.answers.Add(1)
			return reply, sent, err
		}
		// An idle connection that something has closed says nothing of the member.
		if sent || !wasIdle {
			return nil, sent, l.blame(err)
		}
	}
}

func (l *link) blame(err error) error {
	if l.life.Err() != nil {
		err = errLeft
	}
	return fmt.Errorf("%s: %w", l.options.Addr, err)
}

// leave moves to the member after l's, unless another call has done so.
func (c *Client) leave(l *link) {
	c.mu.Lock()
	if c.link.Load() == l && c.life.Err() == nil {
		c.link.Store(newLink(c.members, (l.index+1)%len(c.members)))
	}
	c.mu.Unlock()
	l.close()
}

func (c *Client) ping(ctx context.Context, l *link, limit time.Duration) error {
	_, _, err := c.attempt(ctx, l, &request{words: []any{"PING"}}, limit)
	return err
}

// probe tells a member that has gone silent from one that has nothing to say yet.
func (c *Client) probe() {
	for sleep(c.life, c.config.Silence/2) {
		l := c.link.Load()
		// Any answer will do: leaving a member that is only overloaded would add to its load.
		if heard := l.answers.Load(); l.users.Load() > 0 && c.ping(c.life, l, c.config.Silence) != nil && l.answers.Load() == heard {
			c.leave(l)
		}
	}
}
