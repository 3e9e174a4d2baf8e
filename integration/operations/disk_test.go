package operations

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A smallDisk is a tmpfs in a mount namespace of its own, which ends with the test.
type smallDisk struct {
	t    *testing.T
	path string
}

func newSmallDisk(t *testing.T, size string) smallDisk {
	dir := t.TempDir()
	holder := harness.Command(t.Context(), harness.Need(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size="$1" tmpfs "$0" && echo mounted && exec sleep 600`, dir, size)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	holder.Stderr = holder.Stdout
	require.NoError(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() }) // the end of the test's context kills it
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "mounted\n" {
		harness.Skip(t, "it needs a mount namespace: "+line)
	}
	return smallDisk{t, fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)}
}

func (d smallDisk) flags() []string { return []string{"--data", filepath.Join(d.path, "data")} }

// fill takes every free byte, as another program might, and returns what frees them.
func (d smallDisk) fill() (free func()) {
	filler, err := os.CreateTemp(d.path, "filler")
	require.NoError(d.t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	require.ErrorIs(d.t, err, syscall.ENOSPC)
	require.NoError(d.t, filler.Close())
	return func() { require.NoError(d.t, os.Remove(filler.Name())) }
}

func awaitDiskFull(t *testing.T, m *harness.Member, full bool) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("disk_full:", full), func() bool { return m.Info()["disk_full"] == fmt.Sprint(full) })
}

func requireRefusal(t *testing.T, reply harness.Reply) {
	t.Helper()
	require.Equal(t, "TRYAGAIN", reply.Code(), reply.String())
	require.Contains(t, reply.Text, "the disk of this member is full")
}

func TestAServerThatFillsItsDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t, "24m")
	other := filepath.Join(disk.path, "other")
	require.NoError(t, os.WriteFile(other, make([]byte, 12<<20), 0o600))
	c := harness.Start(t, harness.Options{Flags: disk.flags()})
	m, value, written := c.Members[0], strings.Repeat("v", 100<<10), 0
	conn := m.Dial()
	for ; conn.Do("SET", written, value).Code() == ""; written++ {
		require.Less(t, written, 200, "more was written than fits")
	}
	requireRefusal(t, conn.Do("SET", "refused", value))
	require.EqualValues(t, written, conn.Must("DBSIZE").Int)

	// It starts and serves reads with not one byte free.
	m.Kill()
	free := disk.fill()
	c.StartAll()
	conn = m.Dial()
	requireRefusal(t, conn.Do("SET", "refused", "v"))
	require.EqualValues(t, written, conn.Must("DBSIZE").Int)
	awaitLog(t, m, "the disk is full")

	free()
	require.NoError(t, os.Remove(other))
	awaitDiskFull(t, m, false)
	insist(t, m, "SET", written, value)
	m.Kill()
	c.StartAll()
	conn = m.Dial()
	require.EqualValues(t, written+1, conn.Must("DBSIZE").Int)
	require.Equal(t, value, conn.Must("GET", written-1).Text)
}

func TestAClusterGoesOnAroundAMemberWhoseLogCannotGrow(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t, "32m")
	c := harness.New(t, harness.Options{Members: 3})
	cramped, other := c.Members[0], c.Members[1]
	cramped.Flags = append(cramped.Flags, disk.flags()...)
	c.StartAll()
	awaitMembers(t, "n1 n2 n3", c.Members...)
	load, value := startLoad(t, c.Members...), strings.Repeat("v", 1<<20)

	for _, leader := range []*harness.Member{other, cramped} {
		insist(t, other, "PARK.MEMBER", "TRANSFER", leader.Name)
		free := disk.fill()
		insist(t, other, "MSET", "a", value, "b", value) // more than the log has set aside
		load.awaitProgress()
		awaitDiskFull(t, cramped, true)
		requireRefusal(t, cramped.Dial().Do("SET", "refused", "v"))
		requireRefusal(t, cramped.Dial().Do("GET", "a"))
		cramped.Dial().Must("PARK.LIST", "domain", "STALE")
		if leader == other { // a stop does not wait for room
			cramped.Stop()
			cramped.Start()
		}
		free()
		cramped.AwaitReady()
		awaitDiskFull(t, cramped, false)
	}
	load.stop()
	requireWritten(t, load.written(), c.Members...)
	cramped.Kill()
	c.StartAll()
	requireWritten(t, load.written(), cramped)
}

func TestASnapshotThatDoesNotFitLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t, "16m")
	m := harness.Start(t, harness.Options{Flags: append(disk.flags(), "--snapshot-after", "9MiB")}).Members[0]
	conn, value := m.Dial(), strings.Repeat("v", 1<<20)
	for key := range 9 {
		conn.Must("SET", key, value)
	}
	awaitLog(t, m, "cannot take a snapshot")
	harness.Eventually(t, "the unfinished snapshot to go", func() bool {
		entries, err := os.ReadDir(filepath.Join(disk.path, "data", "snapshots"))
		return err == nil && len(entries) == 0
	})
	insist(t, m, "FLUSHALL")
	harness.Eventually(t, "a snapshot", func() bool { return m.Info()["snapshots"] != "0" })
}
