// Package recipes_test runs clientlib's recipes against real processes, through faults.
package recipes_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction(parktest.LingeringGoroutine))
}

func TestRecipesOutliveAKilledLeader(t *testing.T) {
	runRecipes(t, func(leader *harness.Member, _ []*parktest.Proxy) { leader.Kill() })
}

func TestRecipesOutliveAFrozenLeader(t *testing.T) {
	runRecipes(t, func(leader *harness.Member, _ []*parktest.Proxy) { leader.Freeze() })
}

func TestRecipesOutliveLostConnections(t *testing.T) {
	runRecipes(t, func(leader *harness.Member, proxies []*parktest.Proxy) {
		for _, proxy := range proxies {
			proxy.DropReplies()
		}
		letWritesPass(t, leader)
		for _, proxy := range proxies {
			proxy.Reset()
		}
	})
}

// letWritesPass returns after a few writes, along with which the recipes' own have been applied.
func letWritesPass(t *testing.T, leader *harness.Member) {
	direct := leader.Client()
	for range 4 {
		_ = direct.Do(t.Context(), "PARK.NEXTID")
	}
}

// runRecipes runs all recipes at once, through the leader, and strikes when each has said that it is ready.
func runRecipes(t *testing.T, strike func(leader *harness.Member, proxies []*parktest.Proxy)) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 3})
	leader := cluster.Leader()
	proxies := []*parktest.Proxy{parktest.NewProxy(t, leader.Addr)}
	addrs := []string{proxies[0].Addr()}
	for _, follower := range cluster.Followers() {
		proxy := parktest.NewProxy(t, follower.Addr)
		proxies, addrs = append(proxies, proxy), append(addrs, proxy.Addr())
	}

	var ready, finished sync.WaitGroup
	armed, struck := make(chan struct{}), make(chan struct{})
	defer finished.Wait()
	defer close(struck)
	for name, recipe := range map[string]func(*stage){
		"ids": uniqueIDs, "outbox": outbox, "mutex": contendedMutex, "fairness": waitingLine, "rwmutex": rwMutex,
		"semaphore": semaphore, "election": election, "watch": watch, "mirror": mirror, "json": liveJSON,
		"registry": registry, "barrier": barrier, "double barrier": doubleBarrier, "queue": queue, "topic": topic,
	} {
		ready.Add(1)
		signal := sync.OnceFunc(ready.Done)
		finished.Go(func() {
			defer signal()
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 4*harness.Patience)
				s := &stage{T: t, ctx: ctx, addrs: addrs, ready: signal, armed: armed, struck: struck}
				defer s.helpers.Wait()
				defer cancel()
				s.client = s.connect()
				recipe(s)
			})
		})
	}
	ready.Wait()
	close(armed)
	letWritesPass(t, leader)
	strike(leader, proxies)
}

// A stage is what one recipe's test runs on.
type stage struct {
	*testing.T
	ctx     context.Context
	client  *clientlib.Client
	addrs   []string
	ready   func()
	armed   chan struct{} // closed once every recipe is ready
	struck  chan struct{}
	helpers sync.WaitGroup
}

func (s *stage) connect() *clientlib.Client {
	c, err := clientlib.Config{Addrs: s.addrs, Timeout: harness.Patience}.Connect(s.ctx)
	require.NoError(s, err)
	s.Cleanup(func() { _ = c.Close() })
	return c
}

// longLived is for sessions that no fault here, however busy the machine, may end.
func longLived() clientlib.SessionConfig { return clientlib.SessionConfig{TTL: harness.Patience} }

// session opens a session on a client of its own, as another process would.
func (s *stage) session() *clientlib.Session {
	session, err := s.connect().NewSession(s.ctx, longLived())
	require.NoError(s, err)
	return session
}

// fault returns once the fault has struck.
func (s *stage) fault() {
	s.ready()
	<-s.struck
}

// through repeats a step before, during and after the fault, and returns how often.
func (s *stage) through(step func(n int)) (steps int) {
	const margin = 3
	for after := 0; after < margin; {
		steps++
		if step(steps); steps == margin {
			s.ready()
			<-s.armed // going on meanwhile would starve those that are not ready
		}
		select {
		case <-s.struck:
			after++
		default:
		}
	}
	return steps
}

// background starts a task, and returns a function that waits for it to succeed.
func (s *stage) background(task func() error) (wait func()) {
	done := make(chan error, 1)
	s.helpers.Go(func() { done <- task() })
	return func() { require.NoError(s, <-done) }
}

func (s *stage) set(domain, node, value string) clientlib.Receipt {
	receipt, err := s.client.Set(s.ctx, domain, node, value)
	require.NoError(s, err)
	return receipt
}

func (s *stage) list(domain string) []clientlib.Node {
	listing, err := s.client.List(s.ctx, domain)
	require.NoError(s, err)
	return listing.Nodes
}

func (s *stage) awaitWaiters(lock string, count int) {
	harness.Eventually(s, "the waiters of "+lock, func() bool {
		info, err := s.client.LockInfo(s.ctx, lock)
		return err == nil && len(info.Waiters) == count
	})
}

// receive fails the test, where a plain receive would hang it.
func receive[T any](s *stage, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-s.ctx.Done():
		require.FailNow(s, "nothing arrived")
	}
	return value
}
