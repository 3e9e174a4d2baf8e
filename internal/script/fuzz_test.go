package script

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/resp"
)

// FuzzScript checks that any script gives one reply or passes a limit, and leaves the engine fit for the next.
func FuzzScript(f *testing.F) {
	corpus, err := os.ReadFile("testdata/scripts.txt")
	require.NoError(f, err)
	for line := range strings.Lines(string(corpus)) {
		f.Add(line)
	}
	engine := NewEngine()
	f.Fuzz(func(t *testing.T, body string) {
		if reply, err := run(engine, body, heldLock); err != nil {
			require.NotContains(t, err.Error(), "internal error")
			require.Empty(t, reply)
		} else {
			_, rest, err := resp.Parse(reply)
			require.NoError(t, err, "%q", reply)
			require.Empty(t, rest)
			require.NotContains(t, reply, "runtime error: ", "a Go panic became a Lua error")
		}
		require.Equal(t, ":1\r\n", mustRun(t, engine, releaseScript))
	})
}
