package access

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const noPerm = "NOPERM"

// words splits a command at its spaces.
func words(command string) (all []any) {
	for word := range strings.FieldsSeq(command) {
		all = append(all, word)
	}
	return all
}

// run sends commands that must succeed, and returns the last reply.
func run(conn *harness.Conn, commands ...string) (reply harness.Reply) {
	for _, command := range commands {
		reply = conn.Must(words(command)...)
	}
	return reply
}

func ask(conn *harness.Conn, command string) harness.Reply { return conn.Do(words(command)...) }

// addUser makes a user whose password is "pw", from scratch.
func addUser(admin *harness.Conn, name, rules string) {
	run(admin, "ACL SETUSER "+name+" reset on >pw "+rules)
}

func logIn(m *harness.Member, name string) *harness.Conn {
	conn := m.Dial()
	conn.Must("AUTH", name, "pw")
	return conn
}

// startTrio is patient with its leader, so that a busy machine does not move it during a test.
func startTrio(t *testing.T) (leader, follower *harness.Member) {
	cluster := harness.Start(t, harness.Options{Members: 3, Flags: []string{"--failure-timeout", "1s"}})
	return cluster.Leader(), cluster.Follower()
}

func startOne(t *testing.T, flags ...string) *harness.Member {
	return harness.Start(t, harness.Options{Flags: flags}).Members[0]
}

func requireError(t *testing.T, reply harness.Reply, text string) {
	t.Helper()
	require.NotEmpty(t, reply.Code(), "%.200s", reply)
	require.Contains(t, reply.Text, text)
}

func awaitLog(t *testing.T, m *harness.Member, text string) {
	t.Helper()
	harness.Eventually(t, m.Name+" to log "+text, func() bool { return strings.Contains(m.Log(), text) })
}

func newClient(t *testing.T, options *redis.Options) *redis.Client {
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
