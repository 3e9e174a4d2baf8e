package clientlib_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
)

// deadAddr returns an address that hangs up on every client.
func deadAddr(t *testing.T) string {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestConnectSkipsDeadMembers(t *testing.T) {
	ctx, c := start(t)
	dead := deadAddr(t)
	assert.Equal(t, c.Addr(), parktest.Connect(t, dead+", "+c.Addr()).Addr())

	_, err := clientlib.Connect(ctx, dead)
	require.ErrorIs(t, err, clientlib.ErrUnavailable)
	assert.ErrorContains(t, err, dead)
}

func TestLogin(t *testing.T) {
	ctx, c := start(t)
	check(c.Do(ctx, "ACL", "SETUSER", "ann", "on", ">secret", "~ann.*", "+@all").Err())

	_, err := clientlib.Connect(ctx, "redis://ann:wrong@"+c.Addr())
	require.ErrorIs(t, err, clientlib.ErrAuth)

	ann := parktest.Connect(t, "redis://ann:secret@"+c.Addr())
	must(ann.Set(ctx, "ann.notes", "a", "1"))
	assert.Equal(t, "user:ann", must(c.Get(ctx, "ann.notes", "a")).Creator)
	require.ErrorIs(t, errorOf(ann.Set(ctx, "bob.notes", "a", "1")), clientlib.ErrDenied)
	require.ErrorIs(t, ann.Listen(ctx, "bob.notes", nil), clientlib.ErrDenied)
	assert.Len(t, pull(t, ann.Watch(ctx, "ann.", clientlib.Category()))().Entries, 1)
}

func TestTLS(t *testing.T) {
	ctx, c := start(t)
	issuer := httptest.NewTLSServer(nil) // only for its certificate
	defer issuer.Close()
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: issuer.TLS.Certificates}))
	defer func() { _ = listener.Close() }()
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			inner := must(new(net.Dialer).DialContext(ctx, "tcp", c.Addr()))
			relay := func(to, from net.Conn) {
				_, _ = io.Copy(to, from)
				_ = to.Close()
			}
			go relay(inner, outer)
			go relay(outer, inner)
		}
	}()
	config := clientlib.Config{Addrs: []string{"rediss://" + listener.Addr().String()}}
	require.ErrorContains(t, errorOf(config.Connect(ctx)), "certificate")

	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AddCert(issuer.Certificate())
	secure := must(config.Connect(ctx))
	assert.Positive(t, must(secure.NextID(ctx)))
	require.NoError(t, secure.Close())
}

func TestWrapUsesTheSettingsAndLeavesTheClientOpen(t *testing.T) {
	ctx, c := start(t)
	rdb := redis.NewClient(&redis.Options{Addr: c.Addr(), DB: 3, Protocol: 2})
	defer func() { _ = rdb.Close() }()

	wrapped := must(clientlib.Wrap(ctx, rdb))
	must(wrapped.Lock(ctx, "job", clientlib.TTL(time.Minute)))
	assert.Len(t, must(wrapped.LockInfo(ctx, "job")).Holders, 1)
	require.NoError(t, wrapped.Close())

	assert.EqualValues(t, 1, must(rdb.Exists(ctx, "job").Result()))
	assert.Empty(t, must(c.Locks(ctx)), "database 0")
}

func TestAWriteWhoseReplyIsLostTakesEffectOnce(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	proxy.DropReplies()
	create := later(func() (clientlib.Receipt, error) { return far.Create(ctx, "jobs", "*", "x") })
	awaitNodes(t, c, "jobs", 1)
	proxy.Reset()
	receipt := must(create())

	proxy.DropReplies()
	commit := later(func() (*clientlib.Receipt, error) {
		tx := far.Tx()
		receipt := tx.Create("jobs", "*", "y")
		return receipt, tx.Commit(ctx)
	})
	awaitNodes(t, c, "jobs", 2)
	proxy.Reset()
	second := must(commit())

	nodes := must(c.List(ctx, "jobs")).Nodes
	require.Len(t, nodes, 2)
	assert.Equal(t, []string{receipt.Name, second.Name}, []string{nodes[0].Name, nodes[1].Name})
}

func TestAPlainCommandWhoseReplyIsLostIsNotResent(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{})
	proxy.DropReplies()
	incr := later(func() (int64, error) { return far.Do(ctx, "INCR", "n").Int64() })
	eventually(t, func() bool { return c.Do(ctx, "GET", "n").Err() == nil })
	proxy.Reset()

	require.ErrorIs(t, errorOf(incr()), clientlib.ErrUncertain)
	assert.Equal(t, "1", must(far.Do(ctx, "GET", "n").Text()))
}

func TestAClosedIdleConnectionIsNoReasonToMove(t *testing.T) {
	ctx, c := start(t)
	if runtime.GOOS == "windows" {
		t.Skip("go-redis cannot see there that an idle connection was closed")
	}
	moving := must(clientlib.Config{Addrs: []string{c.Addr(), deadAddr(t)}, Silence: time.Hour}.Connect(ctx))
	defer func() { _ = moving.Close() }()
	id := must(moving.Do(ctx, "CLIENT", "ID").Int64())
	check(c.Do(ctx, "CLIENT", "KILL", "ID", id).Err())
	eventually(t, func() bool {
		return !strings.Contains(must(c.Do(ctx, "CLIENT", "LIST").Text()), fmt.Sprintf("id=%d ", id))
	})

	assert.EqualValues(t, 1, must(moving.Do(ctx, "INCR", "n").Int64()))
	assert.Equal(t, c.Addr(), moving.Addr())
}

func TestAnOutageSaysWhetherTheWriteMayHaveHappened(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{Timeout: time.Second, Silence: time.Minute})
	proxy.Silence()
	_, err := far.Set(ctx, "d", "n", "sent into the silence")
	require.ErrorIs(t, err, clientlib.ErrUnavailable)
	require.ErrorIs(t, err, clientlib.ErrUncertain)

	_, err = far.Set(ctx, "d", "n", "never got past the handshake")
	require.ErrorIs(t, err, clientlib.ErrUnavailable)
	require.NotErrorIs(t, err, clientlib.ErrUncertain)
}

func TestAWaitMovesOffASilentMemberAndKeepsItsPlace(t *testing.T) {
	ctx, c := start(t)
	proxy := parktest.NewProxy(t, c.Addr())
	far := must(clientlib.Config{Addrs: []string{proxy.Addr(), c.Addr()}, Silence: time.Second}.Connect(ctx))
	defer func() { _ = far.Close() }()
	lock := func(c *clientlib.Client) func() (int64, error) {
		return later(func() (int64, error) { return c.Lock(ctx, "l", clientlib.TTL(time.Minute), clientlib.WaitForever()) })
	}
	token := must(lock(c)())
	first := lock(far)
	awaitLock(t, c, "l", 1, 1)
	second := lock(c)
	awaitLock(t, c, "l", 1, 2)

	proxy.Silence()
	eventually(t, func() bool { return far.Addr() == c.Addr() })
	must(c.Unlock(ctx, "l", token))
	assert.True(t, must(c.Unlock(ctx, "l", must(first()))))
	assert.Positive(t, must(second()))
}

func TestCancellingInterruptsAReadAndGivesBackTheWin(t *testing.T) {
	ctx, c := start(t)
	far, proxy := behindProxy(t, c, clientlib.Config{Silence: time.Hour})
	proxy.DropReplies()
	attempt, cancel := context.WithCancel(ctx)
	lock := later(func() (int64, error) { return far.Lock(attempt, "l", clientlib.TTL(time.Hour)) })
	awaitLock(t, c, "l", 1, 0)

	cancel()
	require.ErrorIs(t, errorOf(lock()), context.Canceled)
	proxy.Reset()
	awaitLock(t, c, "l", 0, 0)
}

func TestWaitsDoNotHoldUpOtherCalls(t *testing.T) {
	ctx, c := start(t)
	narrow, _ := behindProxy(t, c, clientlib.Config{MaxCalls: 1})
	mutex := newSession(ctx, narrow).Mutex("l")
	hold := must(mutex.Lock(ctx))
	var waiters sync.WaitGroup
	for range 30 {
		waiters.Go(func() { assert.NoError(t, must(mutex.Lock(ctx)).Unlock()) })
	}
	awaitLock(t, narrow, "l", 1, 30)
	require.NoError(t, hold.Unlock())
	waiters.Wait()
}

func TestAnsweredIDsAreForgotten(t *testing.T) {
	ctx, c := start(t)
	var commands recorder
	rdb := redis.NewClient(&redis.Options{Addr: c.Addr(), Dialer: commands.dial})
	defer func() { _ = rdb.Close() }()
	recorded := must(clientlib.Wrap(ctx, rdb))
	defer func() { _ = recorded.Close() }()

	first := must(recorded.NextID(ctx))
	id := regexp.MustCompile(`ONCE\r\n\$\d+\r\n(\w+)`).FindStringSubmatch(commands.String())[1]
	for range 256 {
		must(recorded.NextID(ctx))
	}
	eventually(t, func() bool { return must(c.NextID(ctx, clientlib.Once(id))) != first })
}

// A recorder keeps all that is written to the connections that it dials.
type recorder struct {
	sync.Mutex
	written []byte
}

type recordedConn struct {
	net.Conn
	*recorder
}

func (r *recorder) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	return recordedConn{conn, r}, err
}

func (r *recorder) String() string {
	r.Lock()
	defer r.Unlock()
	return string(r.written)
}

func (c recordedConn) Write(data []byte) (int, error) {
	c.Lock()
	defer c.Unlock()
	c.written = append(c.written, data...)
	return c.Conn.Write(data)
}

func TestCloseFreesWhatIsHeldAndEndsEverything(t *testing.T) {
	ctx, c := start(t)
	other := parktest.Connect(t, c.Addr())
	hold := must(newSession(ctx, other).Mutex("l").Lock(ctx))
	registration := must(other.Register(ctx, "web", "a", "", clientlib.SessionConfig{}))
	mirror := must(other.Mirror(ctx, "web"))
	watch := later(func() (bool, error) {
		return true, other.Listen(ctx, "web", func(clientlib.Event) bool { return true })
	})

	require.NoError(t, other.Close())
	assert.Empty(t, must(c.Sessions(ctx)))
	require.ErrorIs(t, context.Cause(hold.Context()), clientlib.ErrLost)
	require.Error(t, registration.Err())
	require.ErrorIs(t, mirror.Err(), clientlib.ErrClosed)
	require.ErrorIs(t, errorOf(watch()), clientlib.ErrClosed)
	require.ErrorIs(t, errorOf(other.NextID(ctx)), clientlib.ErrClosed)
	require.NoError(t, other.Close())
}
