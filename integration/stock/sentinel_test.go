package stock

import (
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestASentinelClientOutlivesItsMember(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 3})
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "park", SentinelAddrs: cluster.Addrs()})
	defer client.Close()
	require.NoError(t, client.Set(t.Context(), "job", "mine", 0).Err())
	name := client.InfoMap(t.Context(), "raft").Item("Raft", "raft_name")
	var listener *harness.Conn
	var used *harness.Member
	for _, member := range cluster.Members {
		if member.Name == name {
			used = member
		} else {
			listener = member.Dial()
		}
	}
	listener.Must("SUBSCRIBE", "+switch-master")
	used.Kill()

	harness.Eventually(t, "the client to carry on", func() bool { return client.Get(t.Context(), "job").Val() == "mine" })
	require.Equal(t, int64(1), client.Incr(t.Context(), "count").Val())
	host, port, _ := net.SplitHostPort(used.Addr)
	require.True(t, strings.HasPrefix(listener.Reply().List()[2].Text, "park "+host+" "+port+" "))
}

func TestProbesGetHarmlessAnswers(t *testing.T) {
	t.Parallel()
	member := harness.Start(t, harness.Options{}).Members[0]
	host, port, _ := net.SplitHostPort(member.Addr)
	c := member.Dial()
	for _, probe := range []struct {
		words []any
		reply string
	}{
		{[]any{"ROLE"}, `^\[master \d+ \[\]\]$`},
		{[]any{"sentinel", "get-master-addr-by-name", "any"}, host + " " + port},
		{[]any{"SENTINEL", "MASTER", "any"}, "name any ip " + host + " port " + port + " flags master"},
		{[]any{"SENTINEL", "MASTERS"}, "name park .*name mymaster "},
		{[]any{"SENTINEL", "SENTINELS", "any"}, `^\[\]$`},
		{[]any{"SENTINEL", "REPLICAS", "any"}, `^\[\]$`},
		{[]any{"CONFIG", "GET", "maxmemory-*", "nothing"}, `^\[maxmemory-policy noeviction\]$`},
		{[]any{"WAIT", 1, 0}, "^0$"},
		{[]any{"CLUSTER", "SLOTS"}, "cluster support disabled"},
		{[]any{"FUNCTION", "FLUSH"}, "^OK$"},
	} {
		require.Regexp(t, probe.reply, c.Do(probe.words...).String())
	}
}
