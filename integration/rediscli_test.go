package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// pipeToRedisCLI types lines into redis-cli, and returns what it prints.
func pipeToRedisCLI(t *testing.T, m *harness.Member, lines string, flags ...string) string {
	t.Helper()
	command := harness.Command(t.Context(), harness.Need(t, "redis-cli"), append([]string{"-u", "redis://" + m.Addr}, flags...)...)
	command.Stdin = strings.NewReader(lines)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestRedisCLIShowsRecordsAndHelp(t *testing.T) {
	server := startAlone(t)
	require.Equal(t, "node\nlimit\nversion\n1\nrevision\n1\n", pipeToRedisCLI(t, server, "PARK.CREATE config limit 100\n"))
	require.Contains(t, pipeToRedisCLI(t, server, "PARK.GET config limit\n", "-3", "--no-raw"), `"value" => "100"`)
	require.Contains(t, pipeToRedisCLI(t, server, strings.Repeat("PARK.NEXTID\r\n", 1000), "--pipe"), "errors: 0, replies: 1000")
	for _, protocol := range []string{"-2", "-3"} {
		require.Regexp(t, `(?s)PARK.CREATE.*domain node value.*POLICY.*summary:`, pipeToRedisCLI(t, server, "help PARK.CREATE\n", protocol))
	}
}

func TestRedisCLIHintsAtArguments(t *testing.T) {
	server, cli := startAlone(t), harness.Need(t, "redis-cli")
	// A socket's path must be short, which that of t.TempDir is not.
	dir, err := os.MkdirTemp("", "tmux")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	tmux := func(args ...string) string {
		command := harness.Command(t.Context(), harness.Need(t, "tmux"), append([]string{"-f", os.DevNull, "-S", filepath.Join(dir, "socket")}, args...)...)
		command.Env = append(command.Env, "HOME="+dir)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	awaitScreen := func(text string) {
		harness.Eventually(t, "the screen to show "+text, func() bool { return strings.Contains(tmux("capture-pane", "-p"), text) })
	}
	tmux("new-session", "-d", "-x", "250", "-y", "20", cli, "-u", "redis://"+server.Addr)
	defer tmux("kill-session")
	awaitScreen(server.Addr + ">")
	tmux("send-keys", "-l", "park.create ")
	awaitScreen("park.create domain node value [POLICY")
}
