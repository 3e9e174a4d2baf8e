//go:build unix

package cli_test

import (
	"io"
	"os"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A terminal shows what runs on it in the process's stdout.
type terminal struct {
	*process
	keyboard *os.File
}

// onTerminal runs a script, in which $0 is park.
func (s shell) onTerminal(script string) terminal {
	p := s.program("sh", "-c", script, harness.Binary(s.t))
	p.Stdout, p.Stderr = nil, nil
	keyboard, err := pty.Start(p.Cmd)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = keyboard.Close() })
	go func() { _, _ = io.Copy(&p.stdout, keyboard) }()
	return terminal{p, keyboard}
}

func (t terminal) press(keys string) {
	_, err := t.keyboard.WriteString(keys)
	require.NoError(t.t, err)
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	const ask = `"$0" lock job -- sh -c 'echo ready; read a; echo "command got $a"'`
	for _, script := range []string{ask, ask + " | cat", "set -m; " + ask, "set -m; " + ask + " & fg"} {
		tty := sh.onTerminal(script + `; read b; echo "script got $b"`)
		tty.await("ready")
		tty.press("one\n")
		tty.await("command got one")
		tty.press("two\n")
		tty.await("script got two")
		assert.Zero(t, tty.exitCode(), script)
	}

	tty := sh.onTerminal("set -m; " + ask)
	tty.await("ready")
	tty.press("\x1a") // Ctrl-Z
	tty.await("^Z")
	tty.press("more\n")
	tty.await("command got more")
	assert.Zero(t, tty.exitCode())

	tty = sh.onTerminal(ask + "; exit 0")
	tty.await("ready")
	tty.press("\x03") // Ctrl-C
	assert.NotZero(t, tty.exitCode(), "the script must end too")
	sh.ok("lock", "job", "--", "true")

	sh.ok("set", "config", "motd", "\x1b]0;title\a\u202ecafé\rx\n\tb")
	sh.onTerminal(`"$0" get config motd`).await(`\x1b]0;title\a\u202ecafé\rx` + "\r\n\tb\r\n")
}
