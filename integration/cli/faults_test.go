//go:build unix

package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

func TestVerbsOutliveTheLeader(t *testing.T) {
	t.Parallel()
	cluster, _ := startCluster(t, 3)
	leader := cluster.Leader()
	sh := shellAt(t, append([]string{leader.Addr}, cluster.Addrs()...)...)
	sh.ok("set", "config", "limit", "1")
	sh.fails(66, "no leader", "elect", "chief")

	holder := sh.start("lock", "job", "--", "sh", "-c", idle)
	chief := sh.start("elect", "chief", "ann")
	instance := sh.start("register", "web", "web-1", "10.0.0.5:80", "--", "sh", "-c", idle)
	watch := sh.start("watch", "config", "--json")
	handler := sh.start("watch", "config", "limit", "--", "sh", "-c", `echo "$PARK_EVENT $PARK_DOMAIN/$PARK_NODE $(cat)"; exit 1`)
	follower := sh.start("elect", "--follow", "chief")
	for p, text := range map[*process]string{holder: "running", chief: "ann", instance: "running", watch: "listed", handler: "listed", follower: "ann"} {
		p.await(text)
	}
	deputy := sh.start("elect", "chief", "bob", "--", "sh", "-c", idle)
	sh.awaitOutput("waiting", "locks", "chief")

	leader.Kill()
	sh.ok("set", "config", "limit", "2")
	sh.ok("set", "config", "other", "")
	sh.ok("del", "config", "limit")
	sh.fails(75, "held", "lock", "job", "--", "true")
	assert.Equal(t, "10.0.0.5:80", sh.ok("get", "web", "web-1"))
	assert.Contains(t, sh.ok("elect", "chief"), "ann")

	watch.await("deleted")
	handler.await("deleted")
	assert.Equal(t, "listed config/limit 1\nupdated config/limit 2\ndeleted config/limit \n", handler.stdout.String())
	var types []string
	for line := range strings.Lines(watch.stdout.String()) {
		types = append(types, decode[struct{ Type string }](t, line).Type)
	}
	assert.Equal(t, []string{"listed", "updated", "created", "deleted"}, types)

	assert.Empty(t, deputy.stdout.String())
	chief.signal(syscall.SIGTERM)
	assert.Zero(t, chief.exitCode())
	deputy.await("running")
	follower.await("bob")
	for p, code := range map[*process]int{holder: 143, deputy: 143, instance: 143, watch: 0, handler: 0, follower: 0} {
		p.signal(syscall.SIGTERM)
		assert.Equal(t, code, p.exitCode(), p.Args)
	}
	sh.ok("del", "config", "--all")
	assertEmptyCluster(sh)
}

func TestVerbsComeBackAfterSilence(t *testing.T) {
	t.Parallel()
	cluster, sh := startCluster(t, 1)
	proxy := parktest.NewProxy(t, cluster.Addrs()[0])
	cut := shellAt(t, proxy.Addr())
	holder := sh.start("lock", "job", "--", "sh", "-c", idle)
	holder.await("running")
	waiter := cut.start("lock", "--ttl", "3s", "--wait", "forever", "job", "--", "echo", "ran")
	instance := cut.start("register", "--ttl", "3s", "web", "web-1")
	chief := cut.start("elect", "--ttl", "3s", "chief", "ann")
	watch := cut.start("watch", "config")
	instance.await("registered")
	chief.await("ann")
	watch.await("listed")
	sh.awaitOutput("waiting", "locks")

	proxy.Silence()
	sh.ok("set", "config", "limit", "missed")
	assert.Equal(t, 76, chief.exitCode())
	harness.Eventually(t, "only the holder's session is left", func() bool { return len(decode[[]struct{}](t, sh.ok("sessions", "--json"))) == 1 })
	sh.fails(66, "no such node", "get", "web", "web-1")

	proxy.Reset()
	holder.signal(syscall.SIGTERM)
	assert.Zero(t, waiter.exitCode())
	assert.Equal(t, "ran\n", waiter.stdout.String())
	watch.await("created  config/limit  missed")
	sh.awaitOutput("web-1", "get", "web", "web-1")
}

func TestAStoppedBenchLeavesNothing(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	for workload, verb := range map[string]string{"pipeline": "ls", "notify": "ls", "handoff": "locks"} {
		p := sh.start("bench", workload, "--clients", "2", "--duration", "30s")
		sh.awaitOutput("park-bench.", verb)
		p.signal(syscall.SIGTERM)
		assert.Equal(t, 143, p.exitCode())
		assertEmptyCluster(sh)
	}
}
