package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A heldLock is the lock "job", with the connection that holds it.
type heldLock struct {
	t     *testing.T
	conn  *harness.Conn
	token harness.Reply
}

func holdLock(t *testing.T, conn *harness.Conn) *heldLock {
	t.Helper()
	return &heldLock{t, conn, conn.Must("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0)}
}

func (l *heldLock) waiters() []harness.Reply {
	return l.conn.Do("PARK.LOCKINFO", "job").Field("waiters").List()
}

func (l *heldLock) awaitWaiters(count int) {
	l.t.Helper()
	harness.Eventually(l.t, fmt.Sprint(count, " waiters"), func() bool { return len(l.waiters()) == count })
}

// queue returns a new connection, once its request is last in the queue.
func (l *heldLock) queue(m *harness.Member, options ...any) *harness.Conn {
	l.t.Helper()
	ahead, conn := len(l.waiters()), m.Dial()
	conn.Send(append([]any{"PARK.LOCK", "job", "WAIT", 0}, options...)...)
	l.awaitWaiters(ahead + 1)
	return conn
}

// passTo releases the lock, and expects this waiter to get it.
func (l *heldLock) passTo(waiter *harness.Conn) {
	l.t.Helper()
	l.release()
	token := waiter.Reply()
	require.Greater(l.t, token.Int, l.token.Int, token.String())
	l.token = token
}

func (l *heldLock) release() {
	l.t.Helper()
	require.Equal(l.t, "1", l.conn.Do("PARK.UNLOCK", "job", l.token).String())
}

func (l *heldLock) awaitFree() {
	l.t.Helper()
	harness.Eventually(l.t, "the lock to be free", func() bool { return len(l.conn.Must("PARK.LOCKS").Items) == 0 })
}

func TestWaitersKeepTheirOrderThroughAFailover(t *testing.T) {
	cluster := startTrio(t)
	leader, followers := cluster.Leader(), cluster.Followers()
	lock := holdLock(t, followers[0].Dial())
	var waiters []*harness.Conn
	for i := range 8 {
		waiters = append(waiters, lock.queue(followers[i%2], "TTL", longTTL))
	}
	for i, waiter := range waiters {
		if i == 2 {
			leader.Kill()
		}
		lock.passTo(waiter)
	}
}

func TestAWaiterWhoseSessionEndsDoesNotKeepTheLock(t *testing.T) {
	cluster := startTrio(t)
	conn, closer := cluster.Members[0].Dial(), cluster.Members[1].Dial()
	for round := range 20 {
		lock, session := holdLock(t, conn), openSession(closer, longTTL)
		waiter := lock.queue(cluster.Members[round%3], "SESSION", session)
		closer.Send("PARK.SESSION", "CLOSE", session)
		if round == 0 { // the later rounds race
			require.Equal(t, "NOSESSION", waiter.Reply().Code())
		}
		lock.release()
		closer.Reply()
		require.Empty(t, conn.Must("PARK.LOCKS").Items)
	}
}

func TestAWaiterWhoseWaitRunsOutDoesNotKeepTheLock(t *testing.T) {
	cluster := startTrio(t)
	conn, waiter := cluster.Members[0].Dial(), cluster.Members[1].Dial()
	lock := holdLock(t, conn)
	require.Equal(t, "nil", waiter.Do("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 20).String())
	lock.release()
	for round := range 40 {
		lock = holdLock(t, conn)
		waiter.Send("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 1+round%3)
		for range round % 8 {
			conn.Must("PARK.NEXTID")
		}
		lock.release()
		if lock.token = waiter.Reply(); lock.token.String() != "nil" {
			lock.release()
		}
		require.Empty(t, conn.Must("PARK.LOCKS").Items)
	}
}

func TestAWaiterWhoseConnectionClosesDoesNotKeepTheLock(t *testing.T) {
	cluster := startTrio(t)
	conn := cluster.Leader().Dial()
	for round := range 30 {
		lock := holdLock(t, conn)
		require.NoError(t, lock.queue(cluster.Members[round%3], "TTL", longTTL).Close())
		if round == 0 { // the later rounds race
			lock.awaitWaiters(0)
		}
		lock.release()
		lock.awaitFree()
	}
	// A paused member learns of the grant and of the close at the same moment.
	for m := cluster.Follower(); conn.Must("INCR", "round").Int <= 30; {
		lock := holdLock(t, conn)
		waiter := lock.queue(m, "TTL", longTTL)
		m.AwaitInfo("waiters", 1)
		m.Freeze()
		require.NoError(t, waiter.Close())
		lock.release()
		m.Thaw()
		lock.awaitFree()
	}
}

func TestAWaiterWhoseMemberDiesDoesNotKeepTheLock(t *testing.T) {
	cluster := startTrio(t)
	for _, victim := range []func() *harness.Member{cluster.Follower, cluster.Leader} {
		m := victim()
		survivor := cluster.Followers()[1]
		lock := holdLock(t, survivor.Dial())
		lock.queue(m, "TTL", longTTL)
		behind := lock.queue(survivor, "TTL", longTTL)
		m.Kill()
		lock.awaitWaiters(1)
		lock.passTo(behind)
		lock.release()
		cluster.StartAll()
	}
}

// No one can tell whether a dead member passed a grant on, so its client asks again, or cancels.
func TestAGrantThatRacesAMembersDeathCanBeCancelled(t *testing.T) {
	cluster := startTrio(t)
	m, lock := cluster.Follower(), holdLock(t, cluster.Leader().Dial())
	lock.queue(m, "TTL", longTTL, "ONCE", "request")
	m.Freeze()
	lock.release()
	m.Kill()
	lock.conn.Must("PARK.CANCEL", "request")
	require.Empty(t, lock.conn.Must("PARK.LOCKS").Items)
}

func TestAResentRequestKeepsItsPlaceAndGetsOneGrant(t *testing.T) {
	cluster := startTrio(t)
	leader, followers := cluster.Leader(), cluster.Followers()
	subscriber, lock := followers[0].Dial(), holdLock(t, followers[0].Dial())
	listenTo(t, subscriber, "park:lock:job")
	lock.queue(leader, "TTL", longTTL, "OWNER", "first", "ONCE", "request")
	behind := lock.queue(followers[0], "TTL", longTTL, "OWNER", "second")
	leader.Kill()

	resent, request := followers[1].Dial(), []any{"PARK.LOCK", "job", "WAIT", 0, "TTL", longTTL, "OWNER", "first", "ONCE", "request"}
	resent.Send(request...)
	followers[1].AwaitInfo("blocked_clients", 1)
	lock.passTo(resent)
	require.Equal(t, lock.token, lock.conn.Do(request...))
	lock.passTo(behind)
	lock.release()
	for _, want := range []string{"released ", "acquired first", "released first", "acquired second", "released second"} {
		event := nextEvent(t, subscriber)
		require.Equal(t, want, event.Type+" "+event.Owner)
	}
	require.Empty(t, lock.conn.Must("PARK.LOCKS").Items)
}

func TestAClaimWhoseConnectionClosesIsOfferedAgain(t *testing.T) {
	cluster := startTrio(t)
	m, conn := cluster.Follower(), cluster.Leader().Dial()
	gone := m.Dial()
	gone.Send("PARK.CLAIM", "jobs", "SESSION", openSession(conn, longTTL), "WAIT", 0)
	m.AwaitInfo("waiters", 1)
	require.NoError(t, gone.Close())
	conn.Must("PARK.CREATE", "jobs", "*", "work")
	require.Equal(t, "work", conn.Must("PARK.CLAIM", "jobs", "SESSION", openSession(conn, longTTL), "WAIT", 0).Field("value").Text)
}
