package clientlib

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const bufferBytes = 8 << 10

var errSilent = errors.New("no reply in time")

// A conn is a go-redis client on a single socket. Cancelling a context does not interrupt
// a read in go-redis, and its pool hides which socket to close, so a link keeps the pool.
type conn struct {
	*redis.Client
	socket net.Conn
	alarm  *time.Timer // interrupts it; set for each request
	detach func() bool // from its link
	// greeted is false while a command cannot have been written: before the handshake,
	// and once go-redis has found the socket dead and asked for another.
	greeted atomic.Bool
}

// newConn returns a connection that is interrupted when life ends.
func newConn(life context.Context, socket net.Conn, member *redis.Options) *conn {
	cn := &conn{socket: socket}
	cn.alarm, cn.detach = time.AfterFunc(forever, cn.interrupt), context.AfterFunc(life, cn.interrupt)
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
	cn.alarm.Stop()
	cn.detach()
	cn.interrupt()
	_ = cn.Close()
}

// exchange sends r and reads its reply. If reusable is false, the connection must be closed.
func (cn *conn) exchange(ctx context.Context, r *request, limit time.Duration) (reply any, sent, reusable bool, err error) {
	cn.alarm.Reset(limit)
	stop := context.AfterFunc(ctx, cn.interrupt)
	reply, err = r.send(context.WithoutCancel(ctx), cn.Client)
	sent, wanted, inTime := cn.greeted.Load(), stop(), cn.alarm.Stop()
	switch {
	case isAnswer(err):
		return reply, sent, sent && wanted && inTime, err
	case strings.HasPrefix(err.Error(), "redis: can't marshal"): // the caller's mistake, not the member's
		return nil, false, false, &Error{Code: "ERR", Message: err.Error()}
	case !inTime:
		err = errSilent
	}
	return nil, sent, false, err
}
