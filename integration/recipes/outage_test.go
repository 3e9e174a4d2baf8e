package recipes_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
	"github.com/park/park/integration/harness"
)

func TestAWriteThatIsTurnedAwayUntilTheTimeoutIsNotUncertain(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 3})
	survivor := cluster.Members[0]
	cluster.KillAll()
	survivor.Start()
	client, err := clientlib.Config{Addrs: []string{survivor.Addr}, Timeout: 12 * time.Second, Silence: time.Minute}.Connect(t.Context())
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Set(t.Context(), "d", "n", "v")
	require.ErrorIs(t, err, clientlib.ErrUnavailable)
	require.NotErrorIs(t, err, clientlib.ErrUncertain)
}
