package operations

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// frequentSnapshots has the log compacted again and again while members come and go.
var frequentSnapshots = []string{"--snapshot-after", "16KiB"}

func TestGrowingToFiveMembersAndBackLosesNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Flags: frequentSnapshots})
	load := startLoad(t, c.Members...)
	for _, want := range []string{"n1 n2 n3", "n1 n2 n3 n4 n5"} {
		newcomers := []*harness.Member{c.Add(), c.Add()}
		c.StartAll()
		awaitMembers(t, want, c.Members...)
		load.useAlso(newcomers...)
		load.awaitProgress()
	}

	// The leader goes each time, which is the hardest case.
	staying := slices.Clone(c.Members)
	var removed []*harness.Member
	for len(staying) > 1 {
		leader := c.Leader()
		staying, removed = slices.DeleteFunc(staying, func(m *harness.Member) bool { return m == leader }), append(removed, leader)
		insist(t, staying[0], "PARK.MEMBER", "REMOVE", leader.Name)
		load.awaitProgress()
	}
	awaitMembers(t, staying[0].Name, staying[0])
	for _, m := range removed {
		require.NotZero(t, m.ExitCode())
		require.Contains(t, m.Log(), "has been removed")
	}
	load.stop()
	requireWritten(t, load.written(), staying[0])
}

func TestARollingRestartLosesNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 3, Flags: frequentSnapshots})
	load := startLoad(t, c.Members...)
	for _, m := range slices.Concat(c.Followers(), []*harness.Member{c.Leader()}, c.Members) {
		m.Stop()
		load.awaitProgress()
		c.StartAll()
	}
	load.stop()
	requireWritten(t, load.written(), c.Members...)
}

func TestAMemberMayComeBackAtAnotherAddress(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 3})
	awaitMembers(t, "n1 n2 n3", c.Members...)
	moved := c.Follower()
	moved.Stop()
	moved.PeerAddr = harness.FreeAddr(t)
	moved.Flags = append(moved.Flags, "--advertise", moved.Contact())
	c.StartAll()
	awaitMembers(t, "n1 n2 n3", c.Members...)
	moved.Dial().Must("SET", "k", "v")
}

func TestAnObserverServesButVotesOnlyOncePromoted(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{})
	first, observer := c.Members[0], c.Add("--observer")
	c.StartAll()
	awaitMembers(t, "n1 n2:observer", first, observer)
	require.Equal(t, "observer", observer.Info()["raft_role"])
	conn := observer.Dial()
	conn.Must("SET", "k", "through the observer")
	require.Contains(t, conn.Do("PARK.MEMBER", "TRANSFER", "n2").Text, `no running voter is called "n2"`)
	require.Contains(t, conn.Do("PARK.MEMBER", "REMOVE", "n1").Text, "would lose the quorum")

	observer.Kill()
	awaitMembers(t, "n1 n2:observer:down", first)
	first.Dial().Must("SET", "k", "without the observer")
	require.Contains(t, first.Dial().Do("PARK.MEMBER", "PROMOTE", "n2").Text, "cannot be reached")

	c.StartAll()
	insist(t, observer, "PARK.MEMBER", "PROMOTE", "n2")
	awaitMembers(t, "n1 n2", first, observer)
	observer.Stop()
	c.StartAll() // still with --observer
	harness.Eventually(t, "n2 to lead", func() bool {
		insist(t, first, "PARK.MEMBER", "TRANSFER", "n2")
		return c.Leader() == observer
	})
	require.Equal(t, "without the observer", observer.Dial().Must("GET", "k").Text)
}

func TestARemovalThatWouldLoseTheQuorumIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 3})
	n1, n2, n3 := c.Members[0], c.Members[1], c.Members[2]
	awaitMembers(t, "n1 n2 n3", c.Members...)
	n3.Stop()
	awaitMembers(t, "n1 n2 n3:down", n1, n2)
	conn := n1.Dial()
	for _, name := range []string{"n1", "n2"} {
		require.Contains(t, conn.Do("PARK.MEMBER", "REMOVE", name).Text, "would lose the quorum")
	}
	require.Contains(t, conn.Do("PARK.MEMBER", "REMOVE", "n9").Text, `no member is called "n9"`)
	insist(t, n1, "PARK.MEMBER", "REMOVE", "n3")
	awaitMembers(t, "n1 n2", n1, n2)

	// It was down at its removal, and learns of it when it is back.
	n3.Launch()
	require.NotZero(t, n3.ExitCode())
	require.Contains(t, n3.Log(), "has been removed")
	n3.Wipe()
	c.StartAll()
	awaitMembers(t, "n1 n2 n3", c.Members...)
}

func TestEachWipedMemberRejoinsWithItsOldFlags(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *harness.Cluster{
		"founders": func(t *testing.T) *harness.Cluster {
			return harness.Start(t, harness.Options{Members: 3, Flags: frequentSnapshots})
		},
		"a lone server and two that joined it": func(t *testing.T) *harness.Cluster {
			c := harness.Start(t, harness.Options{Flags: frequentSnapshots})
			c.Add()
			c.Add()
			c.StartAll()
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			awaitMembers(t, "n1 n2 n3", c.Members...)
			id, load := c.Members[0].Info()["raft_cluster"], startLoad(t, c.Members...)
			for _, m := range c.Members {
				m.Wipe()
				c.StartAll()
				require.Equal(t, id, m.Info()["raft_cluster"])
				awaitMembers(t, "n1 n2 n3", c.Members...)
				load.awaitProgress()
			}
			load.stop()
			requireWritten(t, load.written(), c.Members...)
		})
	}
}

func TestAWipedFirstServerThatMissedItsPeersStopsWhenTheyCall(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{})
	first, second, third := c.Members[0], c.Add(), c.Add()
	c.StartAll()
	awaitMembers(t, "n1 n2 n3", c.Members...)
	insist(t, first, "SET", "k", "kept")
	c.KillAll()
	first.Wipe()
	first.Launch()
	first.AwaitReady()

	second.Start()
	third.Start()
	require.NotZero(t, first.ExitCode())
	require.Contains(t, first.Log(), "to rejoin, empty the data directory and add --join")
	c.KillAll()
	first.Launch()
	require.NotZero(t, first.ExitCode(), "it needs no second call")

	first.Wipe()
	first.Flags = append(first.Flags, "--join", second.Contact())
	c.StartAll()
	require.Equal(t, "kept", first.Dial().Must("GET", "k").Text)
}

func TestAWipedMemberCannotHelpAStaleOneToLead(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 3})
	wiped, keeper, stale := c.Members[0], c.Members[1], c.Members[2]
	awaitMembers(t, "n1 n2 n3", c.Members...)
	stale.Stop()
	insist(t, keeper, "SET", "k", "acknowledged")
	keeper.Kill()
	wiped.Wipe()

	stale.Start()
	wiped.Start()
	write, read := wiped.Dial(), stale.Dial()
	write.Send("SET", "k", "overwritten")
	read.Send("GET", "k")
	require.Equal(t, "TRYAGAIN", write.Reply().Code())
	require.Equal(t, "TRYAGAIN", read.Reply().Code())

	c.StartAll()
	awaitMembers(t, "n1 n2 n3", c.Members...)
	for _, m := range c.Members {
		require.Equal(t, "acknowledged", m.Dial().Must("GET", "k").Text)
	}
}

func TestStrangersAreTurnedAway(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Env: []string{"PARK_CLUSTER_SECRET=the right secret"}})
	home := c.Members[0]
	home.Dial().Must("SET", "k", "at home")

	wrongSecret, namesake := c.Add(), c.Add("--name", home.Name, "--join", home.Contact())
	wrongSecret.Env = []string{"PARK_CLUSTER_SECRET=a wrong secret"}
	wrongSecret.Start()
	namesake.Start()

	// A member of another cluster finds this one at its peer's address.
	other := harness.New(t, harness.Options{Members: 2, Env: home.Env})
	other.StartAll()
	awaitMembers(t, "n1 n2", other.Members...)
	other.KillAll()
	newcomer := c.Add("--join", home.Contact(), "--observer")
	newcomer.PeerAddr = other.Members[0].PeerAddr
	newcomer.Start()
	awaitMembers(t, "n1 n4:observer", home, newcomer)
	stranger := other.Members[1]
	stranger.Start()

	awaitLog(t, wrongSecret, "the cluster secrets differ")
	awaitLog(t, namesake, "a running member is called n1 already")
	awaitLog(t, stranger, "it belongs to another cluster")
	awaitMembers(t, "n1 n4:observer", home)
	require.Equal(t, "at home", newcomer.Dial().Must("GET", "k").Text)
	for _, m := range []*harness.Member{wrongSecret, namesake, stranger} {
		require.Equal(t, "0", m.Info()["revision"])
		require.NotContains(t, m.Log(), " secret\"")
	}
}
