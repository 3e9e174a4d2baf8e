package stock

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// Each case ends with the one invalidation that it expects, so any other would show first.
func TestTrackingModesInvalidateAsRedisDoes(t *testing.T) {
	t.Parallel()
	servers := map[string]string{"Park": harness.Start(t, harness.Options{}).Members[0].Addr, "Redis": harness.StartRedis(t).Addr}
	for _, reads := range []string{
		"CLIENT TRACKING ON; GET b",
		`CLIENT TRACKING ON; EVAL "return redis.call('get', KEYS[1])" 1 b`,
		"CLIENT TRACKING ON; MULTI; GET b; EXEC",
		"CLIENT TRACKING ON OPTIN; GET a; CLIENT CACHING YES; GET b; GET a",
		"CLIENT TRACKING ON OPTOUT; CLIENT CACHING NO; GET a; GET b",
		"CLIENT TRACKING ON NOLOOP; GET a; SET a 1; GET b",
		"CLIENT TRACKING ON; GET a; CLIENT TRACKING OFF; CLIENT TRACKING ON BCAST PREFIX b",
	} {
		for name, addr := range servers {
			reader, writer := harness.Dial(t, addr), harness.Dial(t, addr)
			reader.Must("HELLO", 3)
			for command := range strings.SplitSeq(reads, "; ") {
				reader.SendRaw(command + "\r\n")
				require.Empty(t, reader.Reply().Code(), "%s: %s", name, command)
			}
			writer.Must("MSET", "a", 1, "b", 1)
			require.Equal(t, "[invalidate [b]]", reader.Reply().String(), "%s: %s", name, reads)
		}
	}
	for name, addr := range servers {
		reader, receiver := harness.Dial(t, addr), harness.Dial(t, addr)
		reader.Must("CLIENT", "TRACKING", "ON", "REDIRECT", receiver.Must("CLIENT", "ID").Int)
		receiver.Must("SUBSCRIBE", "__redis__:invalidate")
		reader.Must("GET", "b")
		reader.Must("DEL", "b")
		require.Equal(t, "[message __redis__:invalidate [b]]", receiver.Reply().String(), name)
	}
}
