package upstream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/resp"
)

const (
	// clientName tells Park's connections from those of services that have not moved.
	clientName  = "park-upstream"
	dialTimeout = 2 * time.Second
	callTimeout = 10 * time.Second
)

// ParseURL reads --upstream. A password from the environment overrides one in the URL.
func ParseURL(url, password string) (*redis.Options, error) {
	options, err := redis.ParseURL(strings.TrimSpace(url))
	if err != nil { // its text may quote the password
		return nil, errors.New("--upstream must be redis://[USER@]HOST:PORT or rediss://[USER@]HOST:PORT")
	}
	if options.DB != 0 {
		return nil, errors.New("--upstream names no database: each client's SELECT is passed on")
	}
	if password != "" {
		options.Password = password
	}
	options.ClientName, options.Protocol, options.DisableIdentity = clientName, 2, true
	options.DialTimeout, options.DialerRetries, options.ReadTimeout, options.MaxRetries = dialTimeout, 1, callTimeout, -1
	return options, nil
}

func (g *Gate) redisClient(db int) *redis.Client {
	options := g.options
	options.DB = db
	return redis.NewClient(&options)
}

// A link is a connection to Redis whose replies stay bytes, which go-redis cannot give.
// It is read all the time, so a Redis that restarts or drops idle clients is noticed before the next command.
type link struct {
	conn    net.Conn
	id      int64
	replies chan string
	life    context.Context
	end     context.CancelCauseFunc
}

var errHungUp = errors.New("the connection was closed")

func (g *Gate) dial() (*link, error) {
	o := &g.options
	conn, err := redis.NewDialer(o)(g.ctx, o.Network, o.Addr)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, replies: make(chan string)}
	l.life, l.end = context.WithCancelCause(g.ctx)
	context.AfterFunc(l.life, func() { _ = conn.Close() })
	go l.read()
	var greeting [][]string
	if o.Username != "" {
		greeting = append(greeting, []string{"AUTH", o.Username, o.Password})
	} else if o.Password != "" {
		greeting = append(greeting, []string{"AUTH", o.Password})
	}
	id, err := l.insist(append(greeting, []string{"CLIENT", "SETNAME", clientName}, []string{"CLIENT", "ID"})...)
	if err != nil {
		l.close()
		return nil, err
	}
	l.id = id.Int
	return l, nil
}

func (l *link) close() { l.end(errHungUp) }

// whenBroken calls report if the link ends other than by close.
func (l *link) whenBroken(report func()) {
	context.AfterFunc(l.life, func() {
		if !errors.Is(context.Cause(l.life), errHungUp) {
			report()
		}
	})
}

func (l *link) read() {
	defer close(l.replies)
	for reader := bufio.NewReader(l.conn); l.life.Err() == nil; {
		reply, err := receive(reader)
		if err != nil {
			l.end(err)
		} else if resp.Kind(reply[0]) != resp.KindPush { // which answers no command
			select {
			case l.replies <- reply:
			case <-l.life.Done():
			}
		}
	}
}

// limit breaks the link unless the timer is stopped in time.
func (l *link) limit() *time.Timer {
	return time.AfterFunc(callTimeout, func() { l.end(os.ErrDeadlineExceeded) })
}

func (l *link) send(commands ...[]string) error {
	var out resp.Writer
	for _, words := range commands {
		out.Strings(words)
	}
	_, err := l.conn.Write(out.Buf)
	if err != nil {
		l.end(err)
	}
	return err
}

// call returns each command's reply. Given gone, it waits until that closes, and else for callTimeout.
func (l *link) call(gone <-chan struct{}, commands ...[]string) (replies []string, err error) {
	if gone == nil {
		defer l.limit().Stop()
	}
	for err = l.send(commands...); err == nil && len(replies) < len(commands); {
		select {
		case reply, open := <-l.replies:
			if replies = append(replies, reply); !open {
				err = context.Cause(l.life)
			}
		case <-gone:
			err = errHungUp
		}
	}
	return replies, err
}

// insist fails if Redis refuses any of the commands, and else returns the last reply.
func (l *link) insist(commands ...[]string) (last resp.Value, err error) {
	replies, err := l.call(nil, commands...)
	for i := 0; i < len(replies) && err == nil; i++ {
		if last, _, err = resp.Parse(replies[i]); last.Kind == resp.KindError {
			err = errors.New("it refused " + commands[i][0] + " with " + strings.SplitN(last.Text, " ", 2)[0]) // the rest may quote a password
		}
	}
	return last, err
}

// receive reads one whole reply.
func receive(reader *bufio.Reader) (string, error) {
	var reply strings.Builder
	for pending := int64(1); pending > 0; pending-- {
		line, err := reader.ReadString('\n')
		if err != nil {
			return "", err
		}
		reply.WriteString(line)
		size, _ := strconv.ParseInt(strings.TrimSpace(line[1:]), 10, 64)
		switch kind := resp.Kind(line[0]); {
		case size < 0:
		case kind == resp.KindBulk || kind == resp.KindVerbatim:
			if _, err := io.CopyN(&reply, reader, size+2); err != nil {
				return "", err
			}
		case kind == resp.KindMap:
			pending += 2 * size
		case kind == resp.KindArray || kind == resp.KindSet || kind == resp.KindPush:
			pending += size
		}
	}
	return reply.String(), nil
}

func unreachable(err error) error {
	return resp.TryAgain.Errorf("cannot use the upstream Redis, and nothing was applied: %v", err)
}
