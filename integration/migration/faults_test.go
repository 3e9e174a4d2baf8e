package migration

import (
	"bufio"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestAMemberKilledMidwayLeavesTheClusterBefore(t *testing.T) {
	t.Parallel()
	m := startMove(t, 3)
	leader, c := m.Leader(), m.Follower().Dial()
	play(t, m.direct, "SET released 1 -> OK\nSELECT 1 -> OK\nSET second 1 -> OK\nSELECT 0 -> OK")
	m.pauseAt(leader, "second")
	harness.Eventually(t, "the first copy", func() bool { return c.Do("PARK.CUTOVER", "STATUS").Field("copied").Int == 1 })
	play(t, c, "PARK.CUTOVER RUN * -> -ERR the cutover was not made: another cutover is under way")
	leader.Kill()

	awaitPhase(t, c, "passing")
	play(t, c, "DEL released -> 1")
	play(t, m.direct, "EXISTS released -> 0")
	c.Must("PARK.CUTOVER", "RUN", "*")
	play(t, c, "EXISTS released -> 0\nSELECT 1 -> OK\nINCR second -> 2")

	m.KillAll()
	m.StartAll()
	for _, member := range m.Members {
		play(t, member.Dial(), "SELECT 1 -> OK\nGET second -> 2\nSET new 1 -> OK")
	}
	play(t, m.direct, "SELECT 1 -> OK\nMGET second new -> [1 nil]")
}

func TestAKilledCommandLeavesTheClusterAfter(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	play(t, m.direct, "SET job 1 -> OK\nSELECT 1 -> OK\nSET second 1 -> OK")
	trap, command := m.valve.Hold("second", 1), m.command() // the survey reads it first
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	for progress := bufio.NewScanner(stderr); progress.Text() != "Copied 1 of 2 keys."; {
		require.True(t, progress.Scan(), "it shows its progress")
	}
	require.NoError(t, command.Process.Kill())
	trap.Release()
	require.Error(t, command.Wait())
	awaitPhase(t, m.dial(), "switched")
	play(t, m.dial(), "SET job 2 NX -> nil")
}

func TestRedisDyingMidwayLeavesTheClusterBefore(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	play(t, m.direct, "SET job 1 -> OK")
	operator, release := m.pauseAt(m.Members[0], "PTTL")
	m.redis.Kill()
	release()
	require.Contains(t, operator.Reply().Text, "the cutover was not made")
	play(t, operator, "PARK.CUTOVER STATUS -> [phase passing copied 0]")
}

func TestAFrozenMemberGrantsNothingFromRedisAfterTheSwitch(t *testing.T) {
	t.Parallel()
	m := startMove(t, 3)
	frozen, c := m.Follower(), m.Leader().Dial()
	early, late := frozen.Dial(), frozen.Dial()
	play(t, late, "GET job -> nil")
	trap := m.valve.Hold("early", 0)
	early.Send("SET", "job", "early", "NX")
	trap.Await()
	frozen.Freeze()
	c.Must("PARK.CUTOVER", "RUN", "*")
	play(t, c, "MSETNX job new other new -> 1")

	trap.Release()
	harness.Eventually(t, "Redis to grant the lock too", func() bool { return m.direct.Do("GET", "job").Text == "early" })
	late.Send("SET", "other", "late", "NX")
	frozen.Thaw()
	require.Equal(t, "UNCERTAIN", early.Reply().Code())
	require.Regexp(t, "^nil|^-TRYAGAIN", late.Reply().String())
	play(t, m.direct, "EXISTS other -> 0")
}

func TestAMemberWithoutAMajorityPassesNothing(t *testing.T) {
	t.Parallel()
	m := startMove(t, 3)
	c := m.Leader().Dial()
	play(t, c, "GET job -> nil")
	for _, follower := range m.Followers() {
		follower.Kill()
	}
	play(t, c, "SET job 1 NX -> -TRYAGAIN...")
	play(t, m.direct, "EXISTS job -> 0")
}
