package clientlib

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const bufferBytes = 8 << 10

var (
	errSilent = errors.New("no reply in time")
	errLeft   = errors.New("the client has left this member")
)

// A conn is a go-redis client on a single socket. Cancelling a context does not interrupt
// a read in go-redis, and its pool hides which socket to close, so a link keeps the pool.
type conn struct {
	*redis.Client
	socket net.Conn
	// greeted is false while a command cannot have been written: before the handshake,
	// and once go-redis has found the socket dead and asked for another.
	greeted atomic.Bool
}

func newConn(socket net.Conn, member *redis.Options) *conn {
	cn := &conn{socket: socket}
	cn.Client = redis.NewClient(&redis.Options{
		Addr: member.Addr, DB: member.DB, ClientName: member.ClientName, Username: member.Username, Password: member.Password,
		CredentialsProvider: member.CredentialsProvider, CredentialsProviderContext: member.CredentialsProviderContext,
		StreamingCredentialsProvider: member.StreamingCredentialsProvider,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			cn.greeted.Store(false)
			return socket, nil
		},
		OnConnect: func(ctx context.Context, rc *redis.Conn) error {
			defer cn.greeted.Store(true)
			if member.OnConnect == nil {
				return nil
			}
			return member.OnConnect(ctx, rc)
		},
		MaxRetries:  -1, // it would resend a write that has no ONCE
		ReadTimeout: -1, // it would end a wait after 5 s
		Protocol:    3, PoolSize: 1, PipelinePoolSize: -1, ConnMaxIdleTime: -1, DisableIdentity: true,
		ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return cn
}

// interrupt fails whatever is using the connection. A TLS close could block on its goodbye.
func (cn *conn) interrupt() {
	socket := cn.socket
	if secure, ok := socket.(interface{ NetConn() net.Conn }); ok {
		socket = secure.NetConn()
	}
	_ = socket.Close()
}

func (cn *conn) close() {
	cn.interrupt()
	_ = cn.Close()
}

// A link is one stay with one member. Closing it fails every call in flight there.
type link struct {
	index   int
	options *redis.Options
	life    context.Context
	end     context.CancelFunc
	users   atomic.Int64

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

// enter returns a context that also ends with the link, and after limit unless that is 0.
func (l *link) enter(ctx context.Context, limit time.Duration) (_ context.Context, exit func()) {
	var cancel context.CancelFunc
	if limit == 0 {
		ctx, cancel = context.WithCancel(ctx)
	} else {
		ctx, cancel = context.WithTimeout(ctx, limit)
	}
	l.users.Add(1)
	stop := context.AfterFunc(l.life, cancel)
	return ctx, func() {
		stop()
		cancel()
		l.users.Add(-1)
	}
}

func (l *link) dial(ctx context.Context) (*conn, error) {
	socket, err := l.options.Dialer(ctx, l.options.Network, l.options.Addr)
	if err != nil {
		return nil, err
	}
	return newConn(socket, l.options), nil
}

func (l *link) take(ctx context.Context) (*conn, error) {
	l.mu.Lock()
	if last := len(l.idle) - 1; last >= 0 {
		defer l.mu.Unlock()
		cn := l.idle[last]
		l.idle[last], l.idle = nil, l.idle[:last]
		return cn, nil
	}
	l.mu.Unlock()
	return l.dial(ctx)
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
	ctx, exit := l.enter(ctx, limit)
	defer exit()
	cn, err := l.take(ctx)
	if err != nil {
		return nil, false, err
	}
	stop := context.AfterFunc(ctx, cn.interrupt)
	reply, err = r.send(context.WithoutCancel(ctx), cn.Client)
	sent, intact := cn.greeted.Load(), stop()
	if sent && intact && isAnswer(err) {
		l.put(cn, c.config.MaxCalls)
	} else {
		cn.close()
	}
	switch {
	case isAnswer(err):
		return reply, sent, err
	case strings.HasPrefix(err.Error(), "redis: can't marshal"): // the caller's mistake, not the member's
		return nil, false, &Error{Code: "ERR", Message: err.Error()}
	case l.life.Err() != nil:
		err = errLeft
	case !intact:
		err = errSilent
	}
	return nil, sent, fmt.Errorf("%s: %w", l.options.Addr, err)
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

func (c *Client) ping(ctx context.Context, l *link) error {
	_, _, err := c.attempt(ctx, l, &request{words: []any{"PING"}}, c.config.Silence)
	return err
}

// probe tells a member that has gone silent from one that has nothing to say yet.
func (c *Client) probe() {
	for sleep(c.life, c.config.Silence/2) {
		if l := c.link.Load(); l.users.Load() > 0 && !isAnswer(c.ping(c.life, l)) {
			c.leave(l)
		}
	}
}
