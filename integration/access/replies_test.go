package access

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestRepliesThatRepeatAValueJustBelowAndJustAbove(t *testing.T) {
	t.Parallel()
	const fit = 63 // values of 1 MiB
	cluster := harness.Start(t, harness.Options{Members: 3})
	conn, value := cluster.Follower().Dial(), strings.Repeat("v", 1<<20)
	conn.Must("SET", "big", value)
	conn.Must("HSET", "hash", "big", value)
	for _, start := range [][]any{{"MGET"}, {"HMGET", "hash"}} {
		require.Len(t, conn.Must(append(start, slices.Repeat([]any{"big"}, fit)...)...).Items, fit)
		require.Contains(t, conn.Do(append(start, slices.Repeat([]any{"big"}, fit+1)...)...).Text, "the reply is over the limit")
	}
	transact := func(reads int) harness.Reply {
		conn.Must("MULTI")
		conn.Must("INCR", "n")
		for range reads {
			conn.Must("GET", "big")
		}
		return conn.Do("EXEC")
	}
	require.Len(t, transact(fit).Items, fit+1)
	require.Equal(t, "EXECABORT", transact(fit+1).Code())
	conn.Must("MULTI")
	conn.Must("INCR", "n")
	conn.Must(append([]any{"MGET"}, slices.Repeat([]any{"big"}, fit+1)...)...)
	require.Equal(t, "EXECABORT", conn.Do("EXEC").Code(), "a reply that was refused has been made too")
	for _, m := range cluster.Members {
		require.Equal(t, "1", m.Dial().Must("GET", "n").Text)
	}
}

func TestAPipelineOfWritesWithLargeRepliesRunsAsTheyAreRead(t *testing.T) {
	t.Parallel()
	const rounds = 60 // more than the sockets' buffers hold
	cluster := harness.Start(t, harness.Options{Members: 3})
	conn, other, value := cluster.Follower().Dial(), cluster.Leader().Dial(), strings.Repeat("v", 1<<20)
	conn.Must("SET", "big", value)
	round := harness.Encode("GETEX", "big") + harness.Encode("EVAL", "return redis.call('incr', 'n')", 0)
	conn.SendRaw(strings.Repeat(round, rounds) + harness.Encode("PARK.LOCK", "l", "TTL", 60_000, "WAIT", 0))
	for i := range int64(rounds) {
		require.Len(t, conn.Reply().Text, len(value))
		require.Equal(t, i+1, conn.Reply().Int)
		if i == 0 {
			require.NotEqual(t, fmt.Sprint(rounds), other.Must("GET", "n").Text)
		}
	}
	other.Must("PARK.CHECK", "l", conn.Reply().Int)
	require.Equal(t, fmt.Sprint(rounds), other.Must("GET", "n").Text)
}
