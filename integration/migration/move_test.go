package migration

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A move is a cluster whose upstream is a Redis behind a valve.
type move struct {
	*harness.Cluster
	t     testing.TB
	redis *harness.Redis
	valve *harness.Valve
	// direct is the test's own view of Redis. Its name keeps it out of the list of clients.
	direct *harness.Conn
}

func startMove(t testing.TB, members int, flags ...string) *move {
	m := &move{t: t, redis: harness.StartRedis(t, "--databases", "20", "--enable-debug-command", "local")}
	m.valve = harness.StartValve(t, m.redis.Addr)
	m.Cluster = harness.Start(t, harness.Options{Members: members, Flags: append(flags, "--upstream", "redis://"+m.valve.Addr)})
	m.direct = m.redis.Dial()
	m.direct.Must("CLIENT", "SETNAME", "park-upstream")
	awaitPhase(t, m.dial(), "passing")
	return m
}

func (m *move) dial() *harness.Conn { return m.Members[0].Dial() }

// pauseAt starts a cutover on a member, and holds it up where it sends word to Redis.
func (m *move) pauseAt(member *harness.Member, word string) (operator *harness.Conn, release func()) {
	trap := m.valve.Hold(word, 0)
	operator = member.Dial()
	operator.Send("PARK.CUTOVER", "RUN", "*")
	trap.Await()
	return operator, trap.Release
}

func (m *move) command(args ...string) *exec.Cmd {
	return harness.Command(m.t.Context(), harness.Binary(m.t), append([]string{"cutover", "--addr", m.Members[0].Addr}, args...)...)
}

// park runs park cutover, and returns all that it printed.
func (m *move) park(exitCode int, args ...string) string {
	m.t.Helper()
	command := m.command(args...)
	output, _ := command.CombinedOutput()
	require.Equal(m.t, exitCode, command.ProcessState.ExitCode(), "%s", output)
	return string(output)
}

func (m *move) awaitBlocked(clients int) {
	m.t.Helper()
	harness.Eventually(m.t, "clients to wait in Redis", func() bool {
		return strings.Contains(m.direct.Must("INFO", "clients").Text, fmt.Sprintf("blocked_clients:%d\r", clients))
	})
}

func awaitPhase(t testing.TB, c *harness.Conn, phase string) {
	t.Helper()
	harness.Eventually(t, "the phase "+phase, func() bool { return c.Do("PARK.CUTOVER", "STATUS").Field("phase").Text == phase })
}

func words(line string) (all []any) {
	for word := range strings.FieldsSeq(line) {
		all = append(all, word)
	}
	return all
}

// play sends each line up to " -> ", and expects the reply after it. A reply that ends in "..." is a prefix.
func play(t testing.TB, c *harness.Conn, transcript string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(transcript)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		got := c.Do(words(command)...).String()
		if prefix, isPrefix := strings.CutSuffix(want, "..."); !isPrefix || !strings.HasPrefix(got, prefix) {
			require.Equal(t, want, got, command)
		}
	}
}
