package harness_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestAClusterOutlivesItsLeader(t *testing.T) {
	cluster := harness.Start(t, harness.Options{Members: 3})
	first, client := cluster.Leader(), cluster.Follower().Client()
	require.NoError(t, client.Incr(t.Context(), "count").Err())
	first.Kill()
	require.NoError(t, client.Incr(t.Context(), "count").Err())
	require.NotSame(t, first, cluster.Leader())
	cluster.StartAll()
	cluster.Leader().Stop()
	cluster.StartAll()
	require.Equal(t, "2", first.Client().Get(t.Context(), "count").Val())
}
