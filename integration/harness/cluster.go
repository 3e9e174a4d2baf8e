// Package harness starts real park processes for tests, and kills, freezes and restarts them.
package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for what must happen, however busy the machine is.
const Patience = 30 * time.Second

// Options describe a cluster. The zero value is one server.
type Options struct {
	Members int
	// Flags and Env are given to every member.
	Flags []string
	Env   []string
	// Password is the default user's. The members then get a secret too.
	Password string
	// Client adjusts the options of every client, the harness's own too.
	Client func(*redis.Options)
	// Prepare may change each member before its first start.
	Prepare func(*Member)
}

// A Cluster is stopped, and its logs are shown if the test failed, when the test ends.
type Cluster struct {
	Members []*Member

	t       testing.TB
	options Options
}

// Start starts a cluster, and returns once every member has joined it.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := New(t, options)
	c.StartAll()
	return c
}

// New lays out a cluster, and starts nothing.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: options}
	var founders []string
	for range max(options.Members, 1) {
		m := c.newMember()
		founders = append(founders, m.Name+"="+m.Contact())
	}
	for _, m := range c.Members {
		if len(founders) > 1 {
			m.Flags = append(m.Flags, "--cluster", strings.Join(founders, ","))
		}
		c.prepare(m)
	}
	return c
}

func (c *Cluster) prepare(m *Member) {
	if c.options.Prepare != nil {
		c.options.Prepare(m)
	}
}

func (c *Cluster) newMember() *Member {
	m := &Member{
		Name: fmt.Sprint("n", len(c.Members)+1), Dir: c.t.TempDir(),
		Addr: FreeAddr(c.t), PeerAddr: FreeAddr(c.t), HTTPAddr: FreeAddr(c.t),
		Flags: slices.Clone(c.options.Flags), Env: slices.Clone(c.options.Env), cluster: c,
	}
	if password := c.options.Password; password != "" {
		m.Env = append(m.Env, "PARK_PASSWORD="+password, "PARK_CLUSTER_SECRET=secret of "+c.t.Name())
	}
	c.Members = append(c.Members, m)
	c.t.Cleanup(m.finish)
	return m
}

// Add lays out a member that joins through the others, with these extra flags. It is not started.
func (c *Cluster) Add(flags ...string) *Member {
	var contacts []string
	for _, m := range c.Members {
		contacts = append(contacts, m.Contact())
	}
	m := c.newMember()
	m.Flags = append(append(m.Flags, "--join", strings.Join(contacts, ",")), flags...)
	c.prepare(m)
	return m
}

// StartAll starts the members that are not running, and waits until each can answer a read.
func (c *Cluster) StartAll() {
	c.t.Helper()
	for _, m := range c.Members {
		if !m.Running() {
			m.Launch()
		}
	}
	for _, m := range c.Members {
		m.AwaitReady()
	}
}

// KillAll is kill -9 of every member.
func (c *Cluster) KillAll() {
	for _, m := range c.Members {
		m.Kill()
	}
}

// Leader waits until a member that is running and not frozen leads, and can answer a read.
func (c *Cluster) Leader() (leader *Member) {
	c.t.Helper()
	Eventually(c.t, "a leader", func() bool {
		i := slices.IndexFunc(c.Members, func(m *Member) bool { return m.Info()["raft_role"] == "leader" && m.Ready() })
		if i >= 0 {
			leader = c.Members[i]
		}
		return i >= 0
	})
	return leader
}

// Followers returns the other running members, once there is a leader.
func (c *Cluster) Followers() []*Member {
	c.t.Helper()
	leader := c.Leader()
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *Member) bool { return m == leader || !m.responsive() })
}

// Follower returns the first of Followers.
func (c *Cluster) Follower() *Member {
	c.t.Helper()
	followers := c.Followers()
	require.NotEmpty(c.t, followers, "no follower is running")
	return followers[0]
}

// Addrs returns every member's client address.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Members))
	for i, m := range c.Members {
		addrs[i] = m.Addr
	}
	return addrs
}

// Eventually waits, on the test's own goroutine, until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > Patience {
			require.FailNow(t, "gave up waiting for "+what)
		}
	}
}
