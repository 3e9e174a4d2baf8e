package clientlib

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// DefaultAddr is where a server listens unless told otherwise.
const DefaultAddr = "127.0.0.1:" + defaultPort

const (
	defaultPort = "7379"
	// maxTimeout keeps every resend well within the minute for which the server knows its ONCE id.
	maxTimeout = 45 * time.Second
)

// A Config says how to reach a cluster. The zero Config reaches [DefaultAddr].
type Config struct {
	// Addrs lists members as HOST, HOST:PORT or redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB].
	// An entry may be a comma-separated list. A plain address takes the login, database
	// and TLS of the URL before it.
	Addrs []string
	// Username, Password and DB apply where a URL gives none.
	Username string
	Password string
	DB       int
	// TLS, if set, is used for every address.
	TLS *tls.Config
	// Timeout is how long a call goes on trying members, not counting time spent in a
	// queue that it asked to wait in. It is 15 s by default, and at most 45 s.
	Timeout time.Duration
	// Silence is how long a member may answer nothing, not even a PING, before the client moves on.
	// It is 2 s by default; above 3 s, a waiter may lose its place when a member freezes.
	Silence time.Duration
	// MaxCalls bounds the calls in flight, each of which may use a connection; more take
	// turns. Waits and keepalives do not count. It is 128 by default.
	MaxCalls int
}

func (config *Config) fillDefaults() error {
	switch {
	case config.Timeout < 0 || config.Timeout > maxTimeout:
		return fmt.Errorf("park: Timeout must be between 0 and %v, not %v", maxTimeout, config.Timeout)
	case config.Silence != 0 && config.Silence < time.Millisecond:
		return fmt.Errorf("park: Silence must be at least 1ms, not %v", config.Silence)
	case config.MaxCalls < 0:
		return fmt.Errorf("park: MaxCalls cannot be negative, as %d is", config.MaxCalls)
	}
	config.Timeout = cmp.Or(config.Timeout, 15*time.Second)
	config.Silence = cmp.Or(config.Silence, 2*time.Second)
	config.MaxCalls = cmp.Or(config.MaxCalls, 128)
	return nil
}

func splitAddrs(lists []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, " "), ",", " "))
}

// parseAddrs names a bad address by its position, since its text may hold a password.
func (config *Config) parseAddrs() ([]*redis.Options, error) {
	addrs := splitAddrs(config.Addrs)
	if len(addrs) == 0 {
		addrs = []string{DefaultAddr}
	}
	members := make([]*redis.Options, len(addrs))
	member := &redis.Options{Username: config.Username, Password: config.Password, DB: config.DB, TLSConfig: config.TLS}
	for i, addr := range addrs {
		var err error
		if strings.Contains(addr, "://") {
			member, err = config.parseURL(addr)
		} else {
			member, err = withAddr(member, addr)
		}
		if err != nil {
			return nil, fmt.Errorf("park: address %d: %w", i+1, err)
		}
		member.Dialer = dialer(member.TLSConfig)
		members[i] = member
	}
	return members, nil
}

func (config *Config) parseURL(text string) (*redis.Options, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("it is not a valid URL; percent-encode any punctuation in its password")
	}
	password, _ := u.User.Password()
	member := &redis.Options{
		Username: cmp.Or(u.User.Username(), config.Username), Password: cmp.Or(password, config.Password),
		DB: config.DB, TLSConfig: config.TLS,
	}
	switch {
	case u.Scheme != "redis" && u.Scheme != "rediss":
		return nil, errors.New("a URL must start with redis:// or rediss://")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("a URL takes nothing after ? or #; percent-encode any punctuation in its password")
	case u.Scheme == "rediss" && config.TLS == nil:
		member.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if db := strings.Trim(u.Path, "/"); db != "" {
		if member.DB, err = strconv.Atoi(db); err != nil || member.DB < 0 {
			return nil, errors.New("a URL's path must be the number of a database")
		}
	}
	return withAddr(member, u.Host)
}

// withAddr returns the same settings for another member.
func withAddr(settings *redis.Options, addr string) (*redis.Options, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host, port = strings.Trim(addr, "[]"), defaultPort
	}
	if _, notANumber := strconv.Atoi(host); notANumber == nil {
		return nil, errors.New("it needs a host before its port, as in 127.0.0.1:7379")
	}
	if _, notIP := netip.ParseAddr(host); strings.ContainsAny(addr, "@/") || (notIP != nil && strings.Contains(host, ":")) {
		return nil, errors.New("it must be HOST:PORT, or a URL that starts with redis:// or rediss://")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("its port must be a number from 1 to 65535")
	}
	member := *settings
	member.Network, member.Addr = "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	return &member, nil
}

func dialer(secure *tls.Config) func(ctx context.Context, network, addr string) (net.Conn, error) {
	// A wait sends nothing, so only TCP can tell that a firewall has dropped its one connection.
	plain := &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}}
	if secure == nil {
		return plain.DialContext
	}
	return (&tls.Dialer{NetDialer: plain, Config: secure}).DialContext
}
