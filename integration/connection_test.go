package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/resp"
)

// converse sends inline commands, each on a line with "=>" and a pattern for the whole of its reply.
func converse(t *testing.T, conn *harness.Conn, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, pattern, _ := strings.Cut(line, "=>")
		conn.SendRaw(command + "\r\n")
		require.Regexp(t, `(?s)\A`+strings.TrimSpace(pattern)+`\z`, conn.Reply().String(), command)
	}
}

func TestHELLOChoosesTheProtocol(t *testing.T) {
	conn := startAlone(t).Dial()
	conn.Must("PARK.CREATE", "d", "n", "v")
	for _, c := range []struct {
		command []any
		record  resp.Kind
	}{
		{[]any{"HELLO"}, resp.KindArray}, {[]any{"HELLO", 3}, resp.KindMap}, {[]any{"HELLO", 4}, resp.KindMap},
		{[]any{"HELLO", 2}, resp.KindArray}, {[]any{"hello", 3}, resp.KindMap}, {[]any{"RESET"}, resp.KindArray},
	} {
		conn.Do(c.command...)
		require.Equal(t, c.record, conn.Must("PARK.GET", "d", "n").Kind, c.command)
		require.Equal(t, c.record, conn.Must("PARK.SET", "d", "n", "v").Kind, c.command)
	}
	converse(t, conn, `
		HELLO 3 => \[server redis version 7\.\S+ proto 3 id \d+ mode standalone role master .*
		HELLO 4 => -NOPROTO .*
		HELLO three => -ERR .*
		HELLO 3 SETNAME => -ERR syntax error.*
		AUTH anything => -ERR AUTH <password> called without any password.*`)
}

func TestAPasswordGuardsEveryCommandUntilRESET(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{Password: "sesame"}).Members[0]
	converse(t, server.Dial(), `
		PARK.NEXTID => -NOAUTH .*
		INFO => -NOAUTH .*
		SUBSCRIBE park:domain:d => -NOAUTH .*
		HELLO 3 => -NOAUTH .*
		AUTH barley => -WRONGPASS .*
		HELLO 3 AUTH default barley => -WRONGPASS .*
		AUTH nobody sesame => -WRONGPASS .*
		AUTH sesame => OK
		AUTH barley => -WRONGPASS .*
		PARK.NEXTID => \d+
		RESET => RESET
		PARK.NEXTID => -NOAUTH .*
		HELLO 3 AUTH default sesame SETNAME cave => .*proto 3.*
		CLIENT GETNAME => cave`)

	// Clients send their first commands without waiting for the login.
	conn, large := server.Dial(), strings.Repeat("x", 100<<10)
	conn.SendRaw(harness.Encode("AUTH", "sesame") + harness.Encode("ECHO", large))
	require.Equal(t, "OK", conn.Reply().String())
	require.Equal(t, large, conn.Reply().Text)
	require.NotRegexp(t, "sesame|barley", server.Log())
}

func TestWhatEveryClientSends(t *testing.T) {
	server := startAlone(t)
	conn := server.Dial()
	converse(t, conn, `
		ping => PONG
		PING "two words" => two words
		ECHO 'it is' => it is
		CLIENT GETNAME => nil
		CLIENT SETNAME "a b" => -ERR .*spaces.*
		client setname worker => OK
		CLIENT SETINFO lib-name park-test => OK
		CLIENT SETINFO LIB-VER 1.2 => OK
		SELECT 3 => OK
		SET key three => OK
		CLIENT INFO => id=\d+ addr=127\S+ .*name=worker .*db=3 .*user=default resp=2 lib-name=park-test lib-ver=1.2\n
		INFO keyspace => # Keyspace\r\ndb3:keys=1.*
		MULTI => OK
		SET key lost => QUEUED
		RESET => RESET
		EXEC => -ERR EXEC without MULTI
		CLIENT GETNAME => nil
		GET key => nil
		SUBSCRIBE news => \[subscribe news 1\]
		GET key => -ERR .*only.*SUBSCRIBE.*
		PING => \[pong \]
		RESET => RESET
		PUBSUB NUMSUB news => \[news 0\]
		COMMAND COUNT => \d{3}
		COMMAND DOCS park.create => \[park.create \[summary .*`)
	require.Contains(t, server.Dial().Must("CLIENT", "LIST").Text, fmt.Sprintf("id=%d addr=%s ", conn.Must("CLIENT", "ID").Int, conn.LocalAddr()))

	conn.SendRaw("QUIT\r\nPARK.CREATE late n v\r\n")
	require.Equal(t, "[OK]", fmt.Sprint(conn.AwaitClose()))
	require.Empty(t, server.Dial().Must("PARK.DOMAINS").Items)
}

func TestRepliesKeepTheOrderOfAMixedPipeline(t *testing.T) {
	conn := startAlone(t).Dial()
	conn.SendRaw("INCR n\nNOPE\nINCR n\nSELECT 1\nINCR n\nPARK.LOCK n TTL 1000 WAIT 1\nPING\nINCR n\nSUBSCRIBE c\nUNSUBSCRIBE\nGET n\nQUIT\n")
	require.Regexp(t, `^\[1 -ERR unknown .* 2 OK 1 nil PONG 2 \[subscribe c 1\] \[unsubscribe c 0\] 2 OK\]$`, fmt.Sprint(conn.AwaitClose()))
}

func TestEveryMemberLooksLikeAPrimary(t *testing.T) {
	cluster := startTrio(t)
	leader := cluster.Leader()
	revision := leader.Dial().Must("PARK.NEXTID").Int
	roles := map[string]int{}
	for _, m := range cluster.Members {
		m.AwaitInfo("revision", int(revision))
		info := m.Info()
		require.Subset(t, info, map[string]string{"redis_mode": "standalone", "role": "master", "loading": "0", "connected_slaves": "0"})
		require.Regexp(t, `^7\.`, info["redis_version"])
		require.Regexp(t, `^[1-9]`, info["raft_term"])
		require.Contains(t, info, "raft_leader")
		require.NotEmpty(t, info["park_version"])
		roles[info["raft_role"]]++
	}
	require.Equal(t, map[string]int{"leader": 1, "follower": 2}, roles)
}
