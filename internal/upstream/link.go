package upstream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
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
type link struct {
	conn   net.Conn
	reader *bufio.Reader
	id     int64
	forget func() bool
}

func (g *Gate) dial() (*link, error) {
	o := &g.options
	conn, err := redis.NewDialer(o)(g.ctx, o.Network, o.Addr)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, reader: bufio.NewReader(conn), forget: context.AfterFunc(g.ctx, func() { _ = conn.Close() })}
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

func (l *link) close() {
	l.forget()
	_ = l.conn.Close()
}

func (l *link) send(commands ...[]string) error {
	var out resp.Writer
	for _, words := range commands {
		out.Strings(words)
	}
	_ = l.conn.SetWriteDeadline(time.Now().Add(callTimeout)) // a failure shows in the write
	_, err := l.conn.Write(out.Buf)
	return err
}

// call returns each command's reply. A timeout of 0 waits for ever.
func (l *link) call(timeout time.Duration, commands ...[]string) (replies []string, err error) {
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	_ = l.conn.SetReadDeadline(deadline) // a failure shows in the read
	err = l.send(commands...)
	for len(replies) < len(commands) && err == nil {
		var reply string
		reply, err = l.receive()
		replies = append(replies, reply)
	}
	return replies, err
}

// insist fails if Redis refuses any of the commands, and else returns the last reply.
func (l *link) insist(commands ...[]string) (last resp.Value, err error) {
	replies, err := l.call(callTimeout, commands...)
	for i := 0; i < len(replies) && err == nil; i++ {
		if last, _, err = resp.Parse(replies[i]); last.Kind == resp.KindError {
			err = errors.New("it refused " + commands[i][0] + " with " + strings.SplitN(last.Text, " ", 2)[0]) // the rest may quote a password
		}
	}
	return last, err
}

// receive reads one whole reply.
func (l *link) receive() (string, error) {
	var reply strings.Builder
	for pending := int64(1); pending > 0; pending-- {
		line, err := l.reader.ReadString('\n')
		if err != nil {
			return "", err
		}
		reply.WriteString(line)
		size, _ := strconv.ParseInt(strings.TrimSpace(line[1:]), 10, 64)
		switch kind := resp.Kind(line[0]); {
		case size < 0:
		case kind == resp.KindBulk || kind == resp.KindVerbatim:
			if _, err := io.CopyN(&reply, l.reader, size+2); err != nil {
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
