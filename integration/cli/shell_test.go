// Package cli_test runs the verbs of the real park program against real clusters.
package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A shell runs park with some variables set.
type shell struct {
	t   *testing.T
	env []string
}

func shellAt(t *testing.T, addrs ...string) shell {
	// A program built with the race detector would sleep for a second at its exit.
	return shell{t, []string{"PARK_ADDR=" + strings.Join(addrs, ","), "GORACE=atexit_sleep_ms=0"}}
}

func startCluster(t *testing.T, members int) (*harness.Cluster, shell) {
	cluster := harness.Start(t, harness.Options{Members: members})
	return cluster, shellAt(t, cluster.Addrs()...)
}

func (s shell) with(variables ...string) shell {
	return shell{s.t, append(append([]string{}, s.env...), variables...)}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func (s shell) program(program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*harness.Patience)
	p := &process{Cmd: harness.Command(ctx, program, args...), t: s.t}
	p.Env, p.Stdout, p.Stderr, p.WaitDelay = append(p.Env, s.env...), &p.stdout, &p.stderr, time.Second
	s.t.Cleanup(func() {
		cancel()
		_ = p.Wait()
		if s.t.Failed() {
			s.t.Logf("%q\nstdout: %.2000q\nstderr: %s", args, p.stdout.String(), p.stderr.String())
		}
	})
	return p
}

func (s shell) park(args ...string) *process { return s.program(harness.Binary(s.t), args...) }

func (s shell) start(args ...string) *process {
	p := s.park(args...)
	require.NoError(s.t, p.Start())
	return p
}

func (p *process) exitCode() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) await(text string) {
	p.t.Helper()
	harness.Eventually(p.t, "the output has "+text, func() bool { return strings.Contains(p.stdout.String(), text) })
}

// ok returns the output of a run that must succeed, and say nothing on stderr.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	p := s.start(args...)
	require.Zero(s.t, p.exitCode(), "%q: %s", args, &p.stderr)
	require.Empty(s.t, p.stderr.String())
	return p.stdout.String()
}

// fails expects an exit code, a message on stderr and nothing on stdout.
func (s shell) fails(code int, message string, args ...string) {
	s.t.Helper()
	p := s.start(args...)
	require.Equal(s.t, code, p.exitCode(), "%q: %s", args, &p.stderr)
	require.Contains(s.t, p.stderr.String(), message)
	require.Empty(s.t, p.stdout.String())
}

func (s shell) awaitOutput(text string, args ...string) {
	s.t.Helper()
	harness.Eventually(s.t, "the output has "+text, func() bool {
		p := s.start(args...)
		p.exitCode()
		return strings.Contains(p.stdout.String(), text)
	})
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}
