package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Member is one park server. Its fields may be changed while it is not running.
type Member struct {
	Name     string
	Dir      string // holds DataDir and the log
	Addr     string
	PeerAddr string
	HTTPAddr string
	// Flags come after the harness's own, and so override them.
	Flags []string
	Env   []string
	// Wrapper is a command that runs park, such as ["nice"]. It must exec it.
	Wrapper []string
	// Program is another build of park to run, in place of Binary.
	Program string

	cluster   *Cluster
	process   atomic.Pointer[process]
	frozen    atomic.Bool
	probe     *redis.Client
	probeOnce sync.Once
}

type process struct {
	*exec.Cmd
	exited chan struct{}
}

// DataDir returns the member's --data.
func (m *Member) DataDir() string { return filepath.Join(m.Dir, "data") }

// Contact returns the member as --cluster and --join name it.
func (m *Member) Contact() string {
	_, port, _ := net.SplitHostPort(m.PeerAddr)
	return m.Addr + "@" + port
}

// Log returns all that the member has written, in every run.
func (m *Member) Log() string {
	text, _ := os.ReadFile(filepath.Join(m.Dir, "output")) // missing before the first run
	return string(text)
}

// Launch starts the process, and does not wait for it.
func (m *Member) Launch() {
	t := m.cluster.t
	t.Helper()
	require.False(t, m.Running(), "%s is running already", m.Name)
	output, err := os.OpenFile(filepath.Join(m.Dir, "output"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	defer output.Close()
	if m.Program == "" {
		m.Program = Binary(t)
	}
	args := slices.Concat(m.Wrapper, []string{
		m.Program, "serve", "--name", m.Name, "--data", m.DataDir(), "--listen", m.Contact(), "--http", m.HTTPAddr,
	}, m.Flags)
	p := &process{Command(context.Background(), args[0], args[1:]...), make(chan struct{})}
	p.Env, p.Stdout, p.Stderr = append(p.Env, m.Env...), output, output
	require.NoError(t, p.Start())
	m.frozen.Store(false)
	m.process.Store(p)
	go func() {
		_ = p.Wait() // ExitCode reports it
		close(p.exited)
	}()
}

// Start starts the process, and waits until it answers PING, with a leader or without.
func (m *Member) Start() {
	m.cluster.t.Helper()
	m.Launch()
	m.await("to listen", func() bool { return m.Info() != nil })
}

// AwaitReady waits until the member has a leader and has caught up.
func (m *Member) AwaitReady() {
	m.cluster.t.Helper()
	m.await("to be ready", m.Ready)
}

func (m *Member) await(what string, holds func() bool) {
	t := m.cluster.t
	t.Helper()
	Eventually(t, m.Name+" "+what, func() bool {
		require.True(t, m.Running(), "%s has exited", m.Name)
		return holds()
	})
}

// Ready reports whether the member answers a linearizable read.
func (m *Member) Ready() bool {
	return m.Info()["raft_leader"] != "" && m.prober().Do(context.Background(), "PARK.DOMAINS", "COUNT", 1).Err() == nil
}

// Info returns the fields of INFO, or nil if the member does not answer.
func (m *Member) Info() map[string]string {
	if !m.responsive() {
		return nil
	}
	text, err := m.prober().Info(context.Background()).Result()
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

// AwaitInfo waits until a numeric field of INFO has this value.
func (m *Member) AwaitInfo(field string, value int) {
	m.cluster.t.Helper()
	m.await(fmt.Sprint("to show ", field, ":", value), func() bool { return m.Info()[field] == fmt.Sprint(value) })
}

// Dial opens a Conn, which has not logged in.
func (m *Member) Dial() *Conn {
	m.cluster.t.Helper()
	return Dial(m.cluster.t, m.Addr)
}

func (m *Member) prober() *redis.Client {
	m.probeOnce.Do(func() {
		options := m.ClientOptions()
		// A pool that has seen many failed dials stops dialing for a second.
		options.ReadTimeout, options.PoolSize = 2*time.Second, 4096
		m.probe = redis.NewClient(options)
	})
	return m.probe
}

// ClientOptions are for a client of this member alone that never sends a command twice.
func (m *Member) ClientOptions() *redis.Options {
	options := &redis.Options{
		Addr: m.Addr, Password: m.cluster.options.Password, MaxRetries: -1, DialerRetries: 1, ReadTimeout: Patience, PoolSize: 64,
	}
	if adjust := m.cluster.options.Client; adjust != nil {
		adjust(options)
	}
	return options
}

// Client returns a client with ClientOptions, which is closed when the test ends.
func (m *Member) Client() *redis.Client {
	client := redis.NewClient(m.ClientOptions())
	m.cluster.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Running reports whether the process is there, frozen or not.
func (m *Member) Running() bool {
	p := m.process.Load()
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (m *Member) responsive() bool { return m.Running() && !m.frozen.Load() }

// Pid returns the id of the latest process.
func (m *Member) Pid() int { return m.process.Load().Process.Pid }

// ExitCode waits for the process to end.
func (m *Member) ExitCode() int {
	m.cluster.t.Helper()
	Eventually(m.cluster.t, m.Name+" to exit", func() bool { return !m.Running() })
	return m.process.Load().ProcessState.ExitCode()
}

// Kill is kill -9.
func (m *Member) Kill() {
	if p := m.process.Load(); p != nil {
		_ = p.Process.Kill() // it may have exited
		<-p.exited
	}
}

// Stop sends SIGTERM, and expects a clean exit.
func (m *Member) Stop() {
	m.cluster.t.Helper()
	m.signal(syscall.SIGTERM)
	require.Zero(m.cluster.t, m.ExitCode(), "%s did not stop cleanly", m.Name)
}

// Freeze is SIGSTOP.
func (m *Member) Freeze() {
	m.frozen.Store(true)
	m.signal(freezeSignal)
}

// Thaw is SIGCONT.
func (m *Member) Thaw() {
	m.signal(thawSignal)
	m.frozen.Store(false)
}

func (m *Member) signal(signal os.Signal) {
	require.NoError(m.cluster.t, m.process.Load().Process.Signal(signal))
}

// Wipe kills the member and empties its disk.
func (m *Member) Wipe() {
	m.Kill()
	require.NoError(m.cluster.t, os.RemoveAll(m.DataDir()))
}

func (m *Member) finish() {
	t := m.cluster.t
	m.Kill()
	_ = m.prober().Close()
	log := m.Log()
	for _, sign := range []string{"DATA RACE", "panic:", "fatal error:", "internal error in"} {
		assert.False(t, strings.Contains(log, sign), "the log of %s has %q", m.Name, sign) //nolint:testifylint // NotContains would print the log again
	}
	if t.Failed() {
		const maxShown = 8 << 10
		t.Logf("the log of %s ends:\n%s", m.Name, log[max(len(log)-maxShown, 0):])
	}
}
