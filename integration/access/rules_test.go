package access

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestRulesMeanWhatTheirAuthorsExpect(t *testing.T) {
	t.Parallel()
	m := startOne(t)
	admin := m.Dial()
	const administering = "ACL SETUSER x;ACL DELUSER x;ACL LIST;ACL GETUSER x;FLUSHALL;CLIENT LIST;PARK.SESSION KILL 1;PARK.BACKUP;PARK.NEXTID FORCE"
	for _, c := range []struct{ rules, allowed, refused string }{
		{"+@read", "GET k;KEYS *;PARK.LIST d;PARK.CHANGES d 0;PARK.LOCKHISTORY l;PARK.MEMBER LIST;PING", "SET k v;PARK.NEXTID;" + administering},
		{"+@write", "SET k v;PARK.SET d n v;PARK.LOCK l TTL 9;PARK.SESSION OPEN;PARK.CANCEL id;PARK.FORGET id", "GET k;" + administering},
		{"+@keyspace +@connection +@slow +@park +@sessions +@server +@acl", "DEL k;CLIENT ID", "GET k;" + administering},
		{"+@all -@dangerous", "GET k;SCAN 0;PARK.NEXTID", "KEYS *;INFO;CONFIG GET save;" + administering},
		{"+@all -@dangerous +info +keys +client|list", "INFO;KEYS *;CLIENT LIST", "CLIENT KILL ID 0"},
		{"+@all -@admin", "KEYS *;INFO", administering},
		{"+@all -@write", "GET k;ACL LIST", "SET k v;FLUSHALL;PARK.SET d n v"},
		{"+@all -@slow", "GET k;INCR n", "KEYS *;SMEMBERS s"},
		{"-@all +@fast", "GET k;HSET h f v", "HGETALL h"},
		{"allcommands -debug -shutdown -config|set -@stream -FLUSHALL -module|load -cluster|reset", "GET k;FLUSHDB;CONFIG GET save", "FLUSHALL"},
		{"+@all -client|setname -select", "CLIENT ID", "CLIENT SETNAME x;SELECT 1"},
		{"-@all +@admin", "ACL LIST;FLUSHALL", "GET k"},
		{"allchannels +multi +slaveof +ping +exec +subscribe +config|rewrite +role +publish +info +client|setname +client|kill +script|kill", "ROLE;PUBLISH c m;CLIENT KILL ID 0", "GET k"},
		{"sanitize-payload resetchannels clearselectors -@all +psync +replconf +xadd +@geo +get", "GET k", "SET k v"},
	} {
		addUser(admin, "ann", "~* "+c.rules)
		listed := run(admin, "ACL LIST").List()[0].Text
		run(admin, "ACL SETUSER ann reset "+strings.TrimPrefix(listed, "user ann "))
		require.Equal(t, listed, run(admin, "ACL LIST").List()[0].Text)
		ann := logIn(m, "ann")
		for command := range strings.SplitSeq(c.allowed, ";") {
			assert.Empty(t, ask(ann, command).Code(), "%s: %s", c.rules, command)
		}
		for command := range strings.SplitSeq(c.refused, ";") {
			assert.Equal(t, noPerm, ask(ann, command).Code(), "%s: %s", c.rules, command)
		}
	}
}

func TestABadRuleIsExplainedAndChangesNothing(t *testing.T) {
	t.Parallel()
	admin := startOne(t).Dial()
	for rule, cause := range map[string]string{
		"-flushal": "unknown command", "-client|lst": "unknown command", "+@reed": "category", "+select|0": "arguments",
		"(+get ~x)": "selectors", "%X~k": "letters", "%R": "letters", "#abc": "64 hexadecimal", "<never": "no such password",
		"hunter2": "starts with >", "~a ~b": "white space",
	} {
		reply := admin.Do("ACL", "SETUSER", "ann", "on", rule)
		requireError(t, reply, "modifier 2")
		requireError(t, reply, cause)
	}
	requireError(t, ask(admin, "ACL SETUSER default on nopass ~* &* +@all"), "PARK_PASSWORD")
	require.Equal(t, "[default]", run(admin, "ACL USERS").String())
}

func TestCategoriesAndNamesAreRedis(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), harness.FreeAddr(t)
	host, port, _ := net.SplitHostPort(address)
	server := harness.Command(ctx, harness.Need(t, "redis-server"), "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it
	theirs, ours := newClient(t, &redis.Options{Addr: address, PoolSize: 4096}), startOne(t).Client()
	harness.Eventually(t, "Redis", func() bool { return theirs.Ping(ctx).Err() == nil })
	list := func(client *redis.Client, command string) []string {
		names, err := client.Do(ctx, words(command)...).StringSlice()
		require.NoError(t, err, command)
		return names
	}
	if !strings.Contains(theirs.Info(ctx).Val(), "redis_version:7.0.") {
		harness.Skip(t, "it needs Redis 7.0")
	}

	theirNames, ourNames := list(theirs, "COMMAND LIST"), list(ours, "COMMAND LIST")
	for _, name := range theirNames {
		require.NoError(t, ours.Do(ctx, "ACL", "SETUSER", "ann", "reset", "-"+name).Err(), name)
	}
	// Redis puts containers in @slow, and these two do nothing in Park.
	apart := []string{"cluster", "function|flush"}
	shared := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			isContainer := slices.ContainsFunc(theirNames, func(other string) bool { return strings.HasPrefix(other, name+"|") })
			return isContainer || slices.Contains(apart, name) || !slices.Contains(theirNames, name) || !slices.Contains(ourNames, name)
		})
	}
	for _, category := range list(theirs, "ACL CAT") {
		want, got := shared(list(theirs, "ACL CAT "+category)), shared(list(ours, "ACL CAT "+category))
		if category == "admin" {
			want = slices.DeleteFunc(want, func(name string) bool { return name == "role" || name == "config|get" || name == "client|no-evict" })
			want = append(want, "flushall", "flushdb")
		}
		assert.ElementsMatch(t, want, got, category)
	}
}
