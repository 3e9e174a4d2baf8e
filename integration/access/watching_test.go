package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// hearUntil returns the messages up to the one that holds last.
func hearUntil(conn *harness.Conn, last string) (heard string) {
	for !strings.Contains(heard, last) {
		heard += conn.Reply().String()
	}
	return heard
}

// Each right is given alone on mine:*. Every user may read end, whose change shows that no more is to come.
func TestOnlyTheRightToReadShowsAnything(t *testing.T) {
	t.Parallel()
	leader, follower := startTrio(t)
	admin := leader.Dial()
	for _, right := range []string{"C", "R", "U", "D", "A"} {
		addUser(admin, right, "+@all -@admin %R~end* %"+right+"~mine:*")
		conn, mine := logIn(follower, right), "mine:"+right
		shows := func(what, seen string) {
			t.Helper()
			require.Equal(t, right == "R", strings.Contains(seen, mine), "%s for %s: %s", what, right, seen)
			require.NotContains(t, seen, "theirs", "%s for %s", what, right)
		}

		listeners := map[string]*harness.Conn{}
		for _, pattern := range []string{"*", "park:*", "p?rk:[d]omain:*", "park:node:*/n", "*:lock:*"} {
			listeners[pattern] = logIn(follower, right)
			listeners[pattern].Must("PSUBSCRIBE", pattern)
		}
		tracker := logIn(follower, right)
		run(tracker, "HELLO 3", "CLIENT TRACKING ON BCAST")
		start := admin.Must("PARK.NEXTID").Int
		for _, name := range []string{mine, "theirs:" + right, "end" + right} {
			run(admin, "PARK.SET "+name+" n v", "SET "+name+":key v", "PARK.LOCK "+name+" TTL 600000")
		}
		for pattern, listener := range listeners {
			shows(pattern, hearUntil(listener, "end"+right))
		}
		shows("tracking", hearUntil(tracker, "end"+right))

		run(follower.Dial(), "SUBSCRIBE park:domain:"+mine+" park:domain:theirs")
		for _, listing := range []string{"PARK.DOMAINS", "PARK.LOCKS", "PARK.LOCKS PREFIX mine KEYS", "KEYS *", "SCAN 0 COUNT 1000"} {
			shows(listing, run(conn, listing).String())
			shows(listing+" in MULTI", inTransaction(conn, words(listing)).String())
			shows(listing+" in a script", inScript(conn, words(listing)).String())
		}
		shows("PUBSUB CHANNELS", run(conn, "PUBSUB CHANNELS").String())
		shows("history", conn.Must("PARK.CHANGES", "", start, "PREFIX").String())

		for _, command := range []string{
			fmt.Sprint("PARK.CHANGES $ ", start), "PARK.LOCKHISTORY $", "PARK.LATEST $ n 0 WAIT 1", "PARK.LEADER $ WAIT 1", "WATCH $",
			"SUBSCRIBE park:domain:$", "SUBSCRIBE park:node:$/n", "SUBSCRIBE park:lock:$",
		} {
			for _, name := range []string{mine, "theirs:" + right} {
				reply := ask(logIn(follower, right), strings.ReplaceAll(command, "$", name))
				require.Equal(t, right != "R" || name != mine, reply.Code() == noPerm, "%s on %s by %s: %s", command, name, right, reply)
			}
		}
	}
}

func TestOrdinaryChannelsGoByTheirOwnPatterns(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	addUser(admin, "ann", "+@pubsub &news.* &park:*")
	ann, listener := logIn(m, "ann"), logIn(m, "ann")
	for _, command := range []string{"SUBSCRIBE private", "PUBLISH private x", "SUBSCRIBE park:domain:private"} {
		require.Equal(t, noPerm, ask(ann, command).Code(), command)
	}
	listener.Must("PSUBSCRIBE", "*")
	run(admin, "PUBLISH private x", "PARK.SET private n v")
	run(ann, "PUBLISH news.last x")
	require.NotContains(t, hearUntil(listener, "news.last"), "private")
}

func TestASessionIsItsUsersOwn(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	addUser(admin, "ann", "+@read +@write ~*")
	addUser(admin, "bob", "+@read +@write ~* +park.session")
	ann, bob := logIn(m, "ann"), logIn(m, "bob")
	handle := run(ann, "PARK.SESSION OPEN TTL 600000").Text
	id, _, _ := strings.Cut(handle, "-")
	token := run(ann, "PARK.LOCK l SESSION "+handle).String()

	for _, command := range []string{
		"PARK.SESSION KEEPALIVE " + handle, "PARK.SESSION CLOSE " + handle, "PARK.SESSION KILL " + id,
		"PARK.SET d n v HEARTBEAT SESSION " + handle, "PARK.UNLOCK l " + token + " FORCE",
	} {
		require.Equal(t, noPerm, ask(bob, command).Code(), command)
	}
	require.Equal(t, "DENIED", ask(bob, "PARK.UNLOCK l "+token).Code())
	require.Equal(t, "nil", ask(bob, "PARK.SESSION INFO "+id).String())
	require.Empty(t, run(bob, "PARK.SESSION LIST").List())
	require.Len(t, run(ann, "PARK.SESSION LIST").List(), 1)
	require.Len(t, run(admin, "PARK.SESSION LIST").List(), 1)
	run(admin, "PARK.SESSION KILL "+id)
}

func TestWaitsNeedTheirRightsBeforeTheyQueue(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	run(admin, "PARK.LOCK x TTL 600000")
	for command, needs := range map[string]string{
		"PARK.LOCK x SESSION $ WAIT 1": "U", "PARK.CAMPAIGN x v SESSION $ WAIT 1": "U",
		"PARK.CLAIM x SESSION $ WAIT 1": "RU", "BLPOP x:list 0.001": "RU",
	} {
		for _, rights := range []string{"C", "R", "U", "D", "A", "RU"} {
			addUser(admin, "ann", "+@all -@admin %"+rights+"~x*")
			ann := logIn(m, "ann")
			reply := ask(ann, strings.ReplaceAll(command, "$", run(ann, "PARK.SESSION OPEN").Text))
			if strings.Contains(rights, needs) {
				require.Equal(t, "nil", reply.String(), "%s by %s", command, rights)
			} else {
				require.Equal(t, noPerm, reply.Code(), "%s by %s", command, rights)
			}
		}
	}
}
