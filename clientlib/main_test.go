package clientlib_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
)

const (
	patience = 20 * time.Second
	tick     = 5 * time.Millisecond
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction(parktest.LingeringGoroutine))
}

// must is for steps that are not what a test or an example is about.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// start runs the test in parallel, against a server of its own.
func start(t *testing.T) (context.Context, *clientlib.Client) {
	t.Parallel()
	c := parktest.Start(t).Client(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	return ctx, c
}

// behindProxy returns a second client of c's server, with a network that can be broken.
func behindProxy(t *testing.T, c *clientlib.Client, config clientlib.Config) (*clientlib.Client, *parktest.Proxy) {
	proxy := parktest.NewProxy(t, c.Addr())
	config.Addrs = []string{proxy.Addr()}
	far := must(config.Connect(t.Context()))
	t.Cleanup(func() {
		proxy.Reset()
		_ = far.Close()
	})
	return far, proxy
}

func newSession(ctx context.Context, c *clientlib.Client) *clientlib.Session {
	return must(c.NewSession(ctx, clientlib.SessionConfig{}))
}

// later runs step in the background, and returns a function that waits for its result.
func later[T any](step func() (T, error)) func() (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = step()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return value, err
	}
}

func pull[T any](t *testing.T, seq iter.Seq2[T, error]) func() T {
	next, stop := iter.Pull2(seq)
	t.Cleanup(stop)
	return func() T {
		t.Helper()
		value, err, ok := next()
		require.True(t, ok)
		require.NoError(t, err)
		return value
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, tick)
}

func awaitLock(t *testing.T, c *clientlib.Client, name string, holders, waiters int) {
	t.Helper()
	eventually(t, func() bool {
		info, err := c.LockInfo(t.Context(), name)
		return err == nil && len(info.Holders) == holders && len(info.Waiters) == waiters
	})
}

func awaitNodes(t *testing.T, c *clientlib.Client, domain string, count int) {
	t.Helper()
	eventually(t, func() bool {
		listing, err := c.List(t.Context(), domain)
		return err == nil && len(listing.Nodes) == count
	})
}
