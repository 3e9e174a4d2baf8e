package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A crowd is one user's connections, in every state.
type crowd struct {
	idle, queueing, subscribed, tracking *harness.Conn
	lock, pop, latest, changes           *harness.Conn
}

func gather(admin *harness.Conn, m *harness.Member, user string) (c crowd, token string) {
	addUser(admin, user, "+@all -@admin ~"+user+"*")
	token = run(admin, "PARK.LOCK "+user+" TTL 600000").String()
	for _, conn := range []**harness.Conn{&c.idle, &c.queueing, &c.subscribed, &c.tracking, &c.lock, &c.pop, &c.latest, &c.changes} {
		*conn = logIn(m, user)
	}
	run(c.queueing, "MULTI", "PARK.SET "+user+" n late")
	run(c.subscribed, "SUBSCRIBE park:domain:"+user)
	c.subscribed.Reply()
	run(c.tracking, "HELLO 3", "CLIENT TRACKING ON", "EXISTS "+user+":key")
	c.lock.Send("PARK.LOCK", user, "TTL", 600000, "WAIT", 0)
	c.pop.Send("BLPOP", user+":list", 0)
	c.latest.Send("PARK.LATEST", user, "n", 0, "WAIT", 0)
	c.changes.Send("PARK.CHANGES", user, token, "WAIT", 0)
	m.AwaitInfo("waiters", 2)
	m.AwaitInfo("blocked_clients", 4)
	return c, token
}

func TestAChangeOfAUserReachesItsOpenConnections(t *testing.T) {
	t.Parallel()
	leader, follower := startTrio(t)
	admin := leader.Dial()

	for i, change := range []string{"ACL DELUSER $", "ACL SETUSER $ off", "MULTI;ACL DELUSER $;ACL SETUSER $ on >new +@all -@admin ~$*;EXEC"} {
		user := fmt.Sprint("gone", i)
		c, _ := gather(admin, follower, user)
		run(admin, strings.Split(strings.ReplaceAll(change, "$", user), ";")...)
		for _, conn := range []*harness.Conn{c.idle, c.queueing, c.subscribed, c.tracking, c.lock, c.pop, c.latest, c.changes} {
			require.Empty(t, conn.AwaitClose(), change)
		}
		follower.AwaitInfo("waiters", 0)
		require.Equal(t, "WRONGPASS", follower.Dial().Do("AUTH", user, "pw").Code())
	}

	c, token := gather(admin, follower, "ann")
	run(admin, "ACL SETUSER ann resetkeys")
	require.Equal(t, noPerm, ask(c.idle, "PARK.LOCKHISTORY ann").Code())
	require.Equal(t, noPerm, ask(c.idle, "PARK.GET ann n").Code())
	requireError(t, c.queueing.Do("EXEC"), noPerm)
	run(admin, "PARK.SET ann n hidden", "RPUSH ann:list kept", "PARK.UNLOCK ann "+token)
	for _, conn := range []*harness.Conn{c.lock, c.pop, c.latest, c.changes} {
		require.Equal(t, noPerm, conn.Reply().Code())
	}
	require.Empty(t, c.subscribed.AwaitClose())
	require.Empty(t, c.tracking.AwaitClose(), "its cache would go stale in silence")
	require.Equal(t, "kept", run(admin, "LPOP ann:list").Text)
	require.Empty(t, run(admin, "PARK.LOCKINFO ann").Field("holders").List())
	run(admin, "ACL SETUSER ann ~ann")
	run(c.idle, "PARK.GET ann n")

	c, token = gather(admin, follower, "bob")
	run(admin, "ACL SETUSER bob >new <pw", "PARK.SET bob n v", "PARK.UNLOCK bob "+token)
	require.Contains(t, c.subscribed.Reply().String(), "created", "a new password disturbs no one")
	require.Positive(t, c.lock.Reply().Int)
	require.Equal(t, "WRONGPASS", follower.Dial().Do("AUTH", "bob", "pw").Code())
	follower.Dial().Must("AUTH", "bob", "new")
}

func TestAMemberThatLagsDoesNotHonourARightThatIsGone(t *testing.T) {
	t.Parallel()
	leader, follower := startTrio(t)
	admin := leader.Dial()
	for _, command := range []string{"PARK.LOCKHISTORY l", "PARK.CHANGES d 0", "PARK.MEMBER HASH", "GET k", "SET k v"} {
		addUser(admin, "ann", "+@all ~*")
		ann := logIn(follower, "ann")
		follower.Freeze()
		run(admin, "ACL SETUSER ann -@all")
		ann.Send(words(command)...)
		follower.Thaw()
		require.Equal(t, noPerm, ann.Reply().Code(), command)
	}
}

func TestAUserThatRemovesItselfGetsTheReply(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	addUser(m.Dial(), "root", "+@all")
	root := logIn(m, "root")
	require.Equal(t, "1", run(root, "ACL DELUSER root").String())
	require.Empty(t, root.AwaitClose())
}

func TestSomeoneCanAlwaysManageUsers(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	addUser(admin, "writer", "+@write +@acl ~*")
	for _, rule := range []string{"off", "-@admin", "-@dangerous", "-acl", "reset"} {
		requireError(t, admin.Do("ACL", "SETUSER", "default", rule), "no user who can")
	}
	requireError(t, ask(admin, "ACL DELUSER default"), "cannot be removed")
}

func TestTurningTheDefaultUserOffDemandsALogin(t *testing.T) {
	t.Parallel()
	m := startOne(t, "--login-timeout", "2s")
	silent, admin := m.Dial(), m.Dial()
	addUser(admin, "root", "+@all ~*")
	root := logIn(m, "root")
	run(root, "ACL SETUSER default off")
	require.Empty(t, silent.AwaitClose())

	for range 2 {
		require.Equal(t, "NOAUTH", ask(m.Dial(), "GET k").Code())
		requireError(t, m.Dial().Do("ECHO", strings.Repeat("x", loginBytes)), "before login")
		require.Empty(t, m.Dial().AwaitClose())
		m.Stop()
		m.Launch()
		awaitUser(t, m, "root")
	}
}

// awaitUser is for a member that the harness, as the default user, cannot reach.
func awaitUser(t *testing.T, m *harness.Member, name string) {
	options := m.ClientOptions()
	options.Username, options.Password, options.PoolSize = name, "pw", 4096
	client := newClient(t, options)
	harness.Eventually(t, "a login", func() bool { return client.DBSize(t.Context()).Err() == nil })
}

func TestASubscriptionBehindUnreadRepliesNeedsItsRightThen(t *testing.T) {
	t.Parallel()
	const reads = 40 // more than the sockets' buffers hold
	m := harness.Start(t, harness.Options{}).Members[0]
	admin, conn := m.Dial(), m.Dial()
	admin.Must("SET", "big", strings.Repeat("v", 1<<20))
	admin.Must("ACL", "SETUSER", "ann", "on", ">pw", "+@all", "-@admin", "~big", "~secret")
	conn.Must("AUTH", "ann", "pw")
	conn.SendRaw(strings.Repeat(harness.Encode("GETEX", "big"), reads) + harness.Encode("SUBSCRIBE", "park:domain:secret"))
	conn.Reply()
	admin.Must("ACL", "SETUSER", "ann", "resetkeys", "~big")
	for range reads - 1 {
		conn.Reply()
	}
	require.Equal(t, "NOPERM", conn.Reply().Code())
}
