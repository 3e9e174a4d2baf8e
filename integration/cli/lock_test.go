//go:build unix

package cli_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

// idle ends by itself, so that a failed test leaves nothing running for long.
const idle = "echo running; exec sleep 60"

func (p *process) signal(s syscall.Signal) { require.NoError(p.t, p.Process.Signal(s)) }

// A witness is a FIFO that a command and all its descendants hold open.
// Unlike a process id, it tells a dead process that nobody has reaped from a live one.
type witness struct {
	path string
	fd   int
}

func newWitness(t *testing.T) witness {
	w := witness{path: filepath.Join(t.TempDir(), "witness")}
	require.NoError(t, syscall.Mkfifo(w.path, 0o600))
	var err error
	w.fd, err = syscall.Open(w.path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Close(w.fd) })
	return w
}

// stubborn is the start of a script that ignores SIGTERM, as does the process that it starts.
func (w witness) stubborn() string { return "trap '' TERM; exec 9>'" + w.path + "'; sleep 60 & " }

func (w witness) allGone() bool {
	n, err := syscall.Read(w.fd, make([]byte, 1))
	return n == 0 && err == nil
}

func TestLockRunsTheCommandAsItIs(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	p := sh.park("lock", "job", "--", "sh", "-c", `cat; cat <&3; echo "$PARK_LOCK $PARK_TOKEN $1"; echo oops >&2; exit 7`, "sh", "--json *")
	extra := filepath.Join(t.TempDir(), "extra")
	require.NoError(t, os.WriteFile(extra, []byte("three "), 0o600))
	file, err := os.Open(extra)
	require.NoError(t, err)
	defer file.Close()
	p.Stdin, p.ExtraFiles = strings.NewReader("input "), []*os.File{file}
	require.NoError(t, p.Start())
	assert.Equal(t, 7, p.exitCode())
	assert.Regexp(t, `^input three job \d+ --json \*\n$`, p.stdout.String())
	assert.Equal(t, "oops\n", p.stderr.String())

	assert.Equal(t, 137, sh.start("lock", "job", "--", "sh", "-c", "kill -9 $$").exitCode())
	sh.fails(126, "permission denied", "lock", "job", "--", extra)
	require.NoError(t, os.Chmod(extra, 0o700))
	sh.fails(126, "exec format error", "lock", "job", "--", extra)
	sh.ok("lock", "job", "--", "sh", "-c", `"$0" set config limit 1 --fence "$PARK_LOCK" --token "$PARK_TOKEN" && "$0" del config limit`, harness.Binary(t))

	w := newWitness(t)
	sh.ok("lock", "--ttl", "3s", "job", "--", "sh", "-c", w.stubborn())
	assert.True(t, w.allGone(), "what the command left behind")
	assertEmptyCluster(sh)
}

func TestLockExcludesQueuesAndForwardsSignals(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	holder := sh.start("lock", "--owner", "first", "job", "--", "sh", "-c",
		`for s in HUP INT QUIT USR1 USR2; do trap "echo got $s" $s; done; trap 'exit 9' TERM; echo running; for i in $(seq 600); do sleep 0.1 & wait; done`)
	holder.await("running")
	sh.fails(75, "the lock is held by another: job", "lock", "job", "--", "echo", "ran")
	sh.fails(75, "held by another", "lock", "--wait", "50ms", "job", "--", "echo", "ran")

	quitter := sh.start("lock", "--wait", "forever", "job", "--", "echo", "ran")
	sh.awaitOutput("waiting", "locks")
	quitter.signal(syscall.SIGTERM)
	assert.Equal(t, 143, quitter.exitCode())
	assert.Empty(t, quitter.stdout.String())
	assert.Regexp(t, `^LOCK .*\njob +held +exclusive +\d+ +first.*\n$`, sh.ok("locks"))
	sessions := decode[[]struct{ ID int }](t, sh.ok("sessions", "--json"))
	assert.Contains(t, sh.ok("sessions", strconv.Itoa(sessions[0].ID)), "lock  job")

	next := sh.start("lock", "--wait", "1m", "job", "--", "echo", "ran")
	sh.awaitOutput("waiting", "locks", "jo")
	for name, s := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			holder.signal(s)
			holder.await("got " + name)
		}
	}
	assert.Empty(t, next.stdout.String())
	holder.signal(syscall.SIGTERM)
	assert.Equal(t, 9, holder.exitCode())
	assert.Zero(t, next.exitCode())
	assert.Equal(t, "ran\n", next.stdout.String())
}

func TestPermitsAndAtLeast(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	for range 2 {
		sh.start("lock", "--permits", "2", "pool", "--", "sh", "-c", idle).await("running")
	}
	sh.fails(75, "held", "lock", "--permits", "2", "pool", "--", "true")

	sh.ok("lock", "--at-least", "1h", "hourly", "--", "true")
	sh.fails(75, "held", "lock", "hourly", "--", "true")
	locks := decode[[]struct{ Holders []struct{ TTL int64 } }](t, sh.ok("locks", "hourly", "--json"))
	assert.InDelta(t, time.Hour.Milliseconds(), locks[0].Holders[0].TTL, float64(harness.Patience.Milliseconds()))

	sh.ok("lock", "--at-least", "1ms", "--ttl", "3s", "long", "--", "sleep", "3.5")
	sh.ok("lock", "long", "--", "true")
}

func TestTheGroupIsGoneBeforeTheLockIsFree(t *testing.T) {
	t.Parallel()
	cluster, _ := startCluster(t, 1)
	for name, c := range map[string]struct {
		flag  string
		fault func(*process, *parktest.Proxy)
		code  int
	}{
		"silent network":             {"--wait=0", func(_ *process, c *parktest.Proxy) { c.Silence() }, 76},
		"silent network, --at-least": {"--at-least=1s", func(_ *process, c *parktest.Proxy) { c.Silence() }, 76},
		"park is killed":             {"--wait=0", func(p *process, _ *parktest.Proxy) { p.signal(syscall.SIGKILL) }, -1},
		"park is frozen":             {"--wait=0", func(p *process, _ *parktest.Proxy) { p.signal(syscall.SIGSTOP) }, 76},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, proxy := newWitness(t), parktest.NewProxy(t, cluster.Addrs()[0])
			p := shellAt(t, proxy.Addr()).start("lock", "--ttl", "4s", c.flag, name, "--", "sh", "-c",
				w.stubborn()+"trap 'echo warned' TERM; echo running; wait; wait")
			p.await("running")
			require.False(t, w.allGone())
			c.fault(p, proxy)

			require.NoError(t, cluster.Members[0].Client().Do(t.Context(), "PARK.LOCK", name, "TTL", 1000, "WAIT", 20000).Err())
			assert.True(t, w.allGone())
			_ = p.Process.Signal(syscall.SIGCONT)
			assert.Equal(t, c.code, p.exitCode())
			assert.Equal(t, strings.HasPrefix(name, "silent"), strings.Contains(p.stdout.String(), "warned"))
		})
	}
}

func TestABrokenLockKillsTheGroup(t *testing.T) {
	t.Parallel()
	cluster, sh := startCluster(t, 1)
	for _, flag := range []string{"--wait=0", "--at-least=1h"} {
		w := newWitness(t)
		p := sh.start("lock", "--ttl", "4s", flag, "job", "--", "sh", "-c", w.stubborn()+"echo $PARK_TOKEN; wait")
		p.await("\n")
		require.NoError(t, cluster.Members[0].Client().Do(t.Context(), "PARK.UNLOCK", "job", strings.TrimSpace(p.stdout.String()), "FORCE").Err())
		assert.Equal(t, 76, p.exitCode())
		assert.Contains(t, p.stderr.String(), "lost")
		assert.True(t, w.allGone())
	}
}

func TestKillingParkEndsACommandUnderNestedLocks(t *testing.T) {
	t.Parallel()
	cluster, sh := startCluster(t, 1)
	w := newWitness(t)
	p := sh.start("lock", "--ttl", "4s", "outer", "--", harness.Binary(t), "lock", "--ttl", "1m", "inner", "--", "sh", "-c", w.stubborn()+idle)
	p.await("running")
	p.signal(syscall.SIGKILL)
	require.NoError(t, cluster.Members[0].Client().Do(t.Context(), "PARK.LOCK", "outer", "TTL", 1000, "WAIT", 20000).Err())
	assert.True(t, w.allGone())
}

func TestACommandDoesNotOutliveItsGuard(t *testing.T) {
	t.Parallel()
	pgrep := harness.Need(t, "pgrep")
	_, sh := startCluster(t, 1)
	w := newWitness(t)
	p := sh.start("lock", "job", "--", "sh", "-c", w.stubborn()+idle)
	p.await("running")
	search := sh.program(pgrep, "-P", strconv.Itoa(p.Process.Pid), "-f", "as-guard")
	require.NoError(t, search.Run())
	require.NoError(t, syscall.Kill(decode[int](t, search.stdout.String()), syscall.SIGKILL))
	assert.Equal(t, 1, p.exitCode())
	assert.Contains(t, p.stderr.String(), "guard")
	assert.True(t, w.allGone())
}
