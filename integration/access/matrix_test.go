package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// An action is a command on the name $, and the rights that it needs there.
type action struct {
	needs, setup, command string
	// code is the error that someone with those rights gets.
	code string
}

func actions() []action {
	const node, key, list = "PARK.CREATE $ n hidden", "SET $ hidden", "RPUSH $ hidden"
	return []action{
		{needs: "C", command: "PARK.CREATE $ n v"},
		{needs: "C", command: "PARK.SET $ n v"},
		{needs: "C", command: "SET $ v"},
		{needs: "C", command: "HSET $ f v"},
		{needs: "C", setup: key, command: "SET $ v NX PX 60000"},
		{needs: "C", setup: key, command: "SETNX $ v"},

		{needs: "R", setup: node, command: "PARK.GET $ n"},
		{needs: "R", setup: node, command: "PARK.GET $ n STALE"},
		{needs: "R", setup: node, command: "PARK.LIST $"},
		{needs: "R", setup: node, command: "PARK.LATEST $ * 0"},
		{needs: "R", setup: key, command: "GET $"},
		{needs: "R", setup: key, command: "PARK.TOKEN $ hidden"},
		{needs: "R", command: "PARK.LOCKINFO $"},
		{needs: "R", command: "PARK.LEADER $"},
		{needs: "R", command: "PARK.CHECK $ 1", code: "FENCED"},
		{needs: "R", command: "PARK.NEXTID FENCE $ 1", code: "FENCED"},

		{needs: "U", setup: node, command: "PARK.UPDATE $ n v"},
		{needs: "U", setup: node, command: "PARK.SET $ n v"},
		{needs: "U", setup: key, command: "SET $ v"},
		{needs: "U", setup: key, command: "SET $ v IFNE nx"},
		{needs: "U", command: "PARK.LOCK $ TTL 600000"},
		{needs: "U", command: "PARK.UNLOCK $ 1"},

		{needs: "D", setup: node, command: "PARK.DEL $ n"},
		{needs: "D", setup: node + ";PARK.DELETABLE $", command: "PARK.DROP $"},
		{needs: "D", setup: key, command: "DEL $"},

		{needs: "A", setup: node, command: "PARK.DELETABLE $", code: "DENIED"},
		{needs: "UA", setup: node, command: "PARK.UPDATE $ n v POLICY READ", code: "DENIED"},
		{needs: "UD", setup: node, command: "PARK.UPDATE $ n v TTL 600000"},
		{needs: "RU", setup: key, command: "SET $ v GET"},
		{needs: "UD", setup: "PARK.CREATE $ n v TTL 900000", command: "PARK.UPDATE $ n v TTL 600000"},
		{needs: "U", setup: "PARK.CREATE $ n v TTL 600000", command: "PARK.UPDATE $ n v TTL 900000"},
		{needs: "RU", setup: "ZADD $ 1 m", command: "ZADD $ INCR 0 m"},
		{needs: "RU", setup: list, command: "LPOP $"},
		{needs: "RD", setup: key, command: "GETDEL $"},
	}
}

func inTransaction(conn *harness.Conn, command []any) harness.Reply {
	conn.Must("MULTI")
	queued, result := conn.Do(command...), conn.Do("EXEC")
	switch {
	case queued.Code() != "":
		return queued
	case result.Code() != "":
		_, result.Text, _ = strings.Cut(result.Text, "applied: ")
		return result
	}
	return result.List()[0]
}

func inScript(conn *harness.Conn, command []any) harness.Reply {
	return conn.Do(append([]any{"EVAL", "return redis.pcall(unpack(ARGV))", 0}, command...)...)
}

func directly(conn *harness.Conn, command []any) harness.Reply { return conn.Do(command...) }

func TestEachRightAloneOnEveryPath(t *testing.T) {
	t.Parallel()
	leader, follower := startTrio(t)
	admin := leader.Dial()
	// RWA has every right, but not on these names.
	users := map[string]string{"RWA": "~other:*"}
	for _, letters := range []string{"C", "R", "U", "D", "A", "UA", "UD", "RU", "RD"} {
		users[letters] = "%" + letters + "~mine:*"
	}
	for user, grant := range users {
		addUser(admin, user, "+@all -@admin "+grant)
	}
	revision := func() int64 { return admin.Must("PARK.LIST", "none").Field("asof").Int }

	for path, via := range map[string]struct {
		member *harness.Member
		send   func(*harness.Conn, []any) harness.Reply
	}{
		"direct": {leader, directly}, "forwarded": {follower, directly},
		"transaction": {follower, inTransaction}, "script": {follower, inScript},
	} {
		conns := map[string]*harness.Conn{}
		for user := range users {
			conns[user] = logIn(via.member, user)
		}
		for i, a := range actions() {
			named := strings.NewReplacer("$", fmt.Sprint("mine:", path, i))
			if a.setup != "" {
				run(admin, strings.Split(named.Replace(a.setup), ";")...)
			}
			command, before := words(named.Replace(a.command)), revision()
			for _, user := range []string{"C", "R", "U", "D", "A", "RWA"} {
				if user != a.needs {
					assert.Equal(t, noPerm, via.send(conns[user], command).Code(), "%s: %s by %s", path, a.command, user)
				}
			}
			assert.Equal(t, before, revision(), "%s: %s was refused, yet changed something", path, a.command)
			reply := via.send(conns[a.needs], command)
			assert.Equal(t, a.code, reply.Code(), "%s: %s gave %s", path, a.command, reply)
			if !strings.Contains(a.needs, "R") {
				assert.NotContains(t, reply.String(), "hidden", "%s: %s", path, a.command)
			}
		}
	}
}

func TestEveryKeyOfACommandIsChecked(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	addUser(admin, "ann", "+@all -@admin ~mine:* %R~shared")
	run(admin, "SET mine:k v", "RPUSH mine:l v", "SADD mine:s v")
	ann := logIn(m, "ann")
	for _, command := range []string{
		"MGET mine:k other", "MSET mine:k v other v", "DEL mine:k other", "EXISTS mine:k other", "RENAME mine:k other",
		"RENAME other mine:k", "LMOVE mine:l other LEFT LEFT", "RPOPLPUSH other mine:l", "BLPOP mine:l other 1",
		"BLMOVE mine:l other LEFT LEFT 1", "SMOVE mine:s other v", "SUNION mine:s other", "WATCH mine:k other",
		"ZUNIONSTORE mine:z 2 mine:s other", "ZINTERSTORE other 1 mine:s",
	} {
		assert.Equal(t, noPerm, ask(ann, command).Code(), command)
	}
	require.Equal(t, "0", ann.Must("EVAL", "return redis.call('EXISTS', KEYS[1])", 1, "shared").String())
}

func TestTheAdminRightIsForACreator(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	addUser(admin, "ann", "+@write %C~d")
	ann := logIn(m, "ann")
	run(ann, "PARK.CREATE d n v POLICY READ")
	require.Equal(t, noPerm, ask(ann, "PARK.DELETABLE d").Code())
	run(admin, "ACL SETUSER ann resetkeys %A~d")
	run(ann, "PARK.DELETABLE d")
	run(admin, "ACL SETUSER ann %U~d")
	run(ann, "PARK.UPDATE d n v POLICY ALL")
	requireError(t, ask(ann, "PARK.UPDATE d n w FORCE"), "@admin")
}
