package operations

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const hour = 3_600_000

// holdings are what clients had when their cluster was lost.
type holdings struct {
	session                     string
	lease, sessionLock, keyLock int64
	cursor                      int64
}

func takeHoldings(m *harness.Member) (h holdings) {
	conn := m.Dial()
	h.session = conn.Must("PARK.SESSION", "OPEN", "TTL", hour).Text
	h.lease = conn.Must("PARK.LOCK", "lease", "TTL", hour, "ONCE", "the lease").Int
	h.sessionLock = conn.Must("PARK.LOCK", "mutex", "SESSION", h.session).Int
	conn.Must("SET", "setnx", "mine", "NX", "PX", hour)
	h.keyLock = conn.Must("PARK.TOKEN", "setnx", "mine").Int
	conn.Must("PARK.CREATE", "services", "alive", "here", "HEARTBEAT", "SESSION", h.session)
	conn.Must("PARK.CREATE", "jobs", "job", "to do", "ONCE", "the job")
	conn.Must("PARK.CLAIM", "jobs", "SESSION", h.session)
	h.cursor = conn.Must("PARK.LIST", "jobs").Field("asof").Int
	m.Dial().Send("PARK.LOCK", "lease", "TTL", hour, "WAIT", 0, "ONCE", "the wait")
	m.AwaitInfo("waiters", 1)
	return h
}

// requireEnded checks a cluster that has started over from one that got as far as lastID.
func (h holdings) requireEnded(t *testing.T, m *harness.Member, lastID int64) {
	t.Helper()
	for _, field := range []string{"sessions", "locks", "waiters"} {
		require.Equal(t, "0", m.Info()[field], field)
	}
	conn := m.Dial()
	require.Equal(t, "NOSESSION", conn.Do("PARK.SESSION", "KEEPALIVE", h.session).Code())
	require.Equal(t, "nil", conn.Do("PARK.GET", "services", "alive").String())
	for name, token := range map[string]int64{"lease": h.lease, "mutex": h.sessionLock, "setnx": h.keyLock} {
		require.Equal(t, "FENCED", conn.Do("PARK.CHECK", name, token).Code(), name)
	}
	for _, cursor := range []int64{h.cursor, lastID} {
		require.Equal(t, "COMPACTED", conn.Do("PARK.CHANGES", "jobs", cursor).Code())
	}
	require.Greater(t, conn.Must("PARK.TOKEN", "setnx", "mine").Int, lastID)
	require.Positive(t, conn.Must("PTTL", "setnx").Int)
	require.Greater(t, conn.Must("PARK.LOCK", "lease", "TTL", hour, "ONCE", "the lease").Int, lastID)
	conn.Must("PARK.CREATE", "jobs", "job", "to do", "ONCE", "the job") // a resend still gets its first reply
	session := conn.Must("PARK.SESSION", "OPEN").Text
	require.EqualValues(t, 2, conn.Must("PARK.CLAIM", "jobs", "SESSION", session).Field("attempts").Int)
}

func TestABackupUnderLoadRestoresAndOthersJoin(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 3})
	first, file := c.Members[0], filepath.Join(t.TempDir(), "park.backup")
	held, large := takeHoldings(first), strings.Repeat("0123456789", 100_000)
	first.Dial().Must("MSET", "large", large, "large too", large)
	load := startLoad(t, c.Members...)
	before := load.written()
	require.Contains(t, mustPark(t, "backup", "--addr", c.Follower().Addr, file), "Saved")
	if info, err := os.Stat(file); runtime.GOOS != "windows" {
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode().Perm())
	}
	load.awaitProgress()
	load.stop()

	// The second round shows that tokens rise even when one backup is restored twice.
	for _, restored := range c.Members[:2] {
		lastID, oldCluster := first.Dial().Must("PARK.NEXTID").Int, first.Info()["raft_cluster"]
		c.KillAll()
		for _, m := range c.Members {
			m.Wipe()
		}
		require.Contains(t, mustPark(t, "restore", "--data", restored.DataDir(), file), "Restored revision")
		c.StartAll()
		awaitMembers(t, "n1 n2 n3", c.Members...)
		require.NotEqual(t, oldCluster, first.Info()["raft_cluster"])

		restored.Kill()
		c.StartAll()
		requireWritten(t, before, c.Members...)
		require.Equal(t, large, c.Members[2].Dial().Must("GET", "large").Text)
		held.requireEnded(t, c.Members[2], lastID)
	}

	// Restoring on every member would make a cluster of each.
	first.Wipe()
	mustPark(t, "restore", "--data", first.DataDir(), file)
	first.Launch()
	require.NotZero(t, first.ExitCode())
	require.Contains(t, first.Log(), "is running in another")
}

func TestABackupNeedsAnAdministratorAndReplacesAFileOnlyWhenComplete(t *testing.T) {
	t.Parallel()
	m := harness.Start(t, harness.Options{Password: "sesame"}).Members[0]
	require.NoError(t, m.Client().Do(t.Context(), "ACL", "SETUSER", "reader", "on", ">reading", "~*", "+@read").Err())
	dir := t.TempDir()
	file, passwordFile := filepath.Join(dir, "park.backup"), filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte("yesterday's"), 0o600))
	require.NoError(t, os.WriteFile(passwordFile, []byte("sesame\r\n"), 0o600))
	login := []string{"backup", "--addr", harness.FreeAddr(t) + "," + m.Addr, "--password-file", passwordFile}

	refusePark(t, "NOAUTH", "backup", "--addr", m.Addr, file)
	refusePark(t, "NOPERM", "backup", "--addr", "redis://reader:reading@"+m.Addr, file)
	refusePark(t, "is not a plain file", append(login, dir)...)
	refusePark(t, "cannot write "+filepath.Join(dir, "missing", "file"), append(login, filepath.Join(dir, "missing", "file"))...)
	require.Equal(t, map[string]string{"park.backup": "yesterday's"}, filesIn(t, dir))

	mustPark(t, append(login, file)...)
	mustPark(t, "restore", "--data", t.TempDir(), file)
	output, ok := park(t, mustPark(t, append(login, "-")...), "restore", "--data", t.TempDir(), "-")
	require.True(t, ok, output)
}

func TestARefusedRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{})
	m, file := c.Members[0], filepath.Join(t.TempDir(), "park.backup")
	m.Dial().Must("SET", "k", "v")
	mustPark(t, "backup", "--addr", m.Addr, file)
	m.Stop()
	sound, err := os.ReadFile(file)
	require.NoError(t, err)

	before := filesIn(t, m.DataDir())
	refusePark(t, "is not empty", "restore", "--data", m.DataDir(), file)
	require.Equal(t, before, filesIn(t, m.DataDir()))

	changed := slices.Clone(sound)
	changed[len(changed)-20] ^= 1
	for _, bad := range []struct {
		content []byte
		cause   string
	}{
		{changed, "damaged or incomplete"}, {sound[:len(sound)-1], "damaged or incomplete"},
		{nil, "not a Park backup"}, {bytes.Repeat([]byte("text\n"), 9), "not a Park backup"},
	} {
		require.NoError(t, os.WriteFile(file, bad.content, 0o600))
		dir := filepath.Join(t.TempDir(), "data")
		refusePark(t, bad.cause, "restore", "--data", dir, file)
		require.NoDirExists(t, dir)
	}
}

func TestOneOfTwoServersRecovers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Members: 2, Flags: frequentSnapshots})
	survivor, lost := c.Follower(), c.Leader()
	held, load := takeHoldings(lost), startLoad(t, c.Members...)
	load.awaitProgress()
	load.stop()
	lastID := lost.Dial().Must("PARK.NEXTID").Int
	lost.Dial().Must("SET", "k", "the last write")
	lost.Wipe()
	refusePark(t, "in use by another park process", "recover", "--data", survivor.DataDir(), "--yes")
	refusePark(t, "is not a Park data directory", "recover", "--data", lost.DataDir(), "--yes")
	require.NoDirExists(t, lost.DataDir())
	survivor.Stop()

	before := filesIn(t, survivor.DataDir())
	for _, answer := range []string{"", "no\n", "y\n"} {
		output, ok := park(t, answer, "recover", "--data", survivor.DataDir())
		require.False(t, ok)
		require.Contains(t, output, "lost for good")
	}
	require.Equal(t, before, filesIn(t, survivor.DataDir()))
	output, ok := park(t, " Yes\r\n", "recover", "--data", survivor.DataDir())
	require.True(t, ok, output)
	refusePark(t, "recovered already", "recover", "--data", survivor.DataDir(), "--yes")

	survivor.Start()
	survivor.AwaitReady()
	require.Equal(t, "the last write", survivor.Dial().Must("GET", "k").Text)
	held.requireEnded(t, survivor, lastID)
	c.StartAll()
	awaitMembers(t, "n1 n2", c.Members...)
	requireWritten(t, load.written(), c.Members...)
}

func TestTokensRiseAboveThoseThatTheSurvivorNeverSaw(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{})
	lost, survivor := c.Members[0], c.Add("--observer")
	c.StartAll()
	held := takeHoldings(lost)
	survivor.Dial().Must("GET", "setnx")
	survivor.Stop()
	conn := lost.Dial()
	conn.Must("SET", "setnx", "another's")
	conn.Must("PARK.UNLOCK", "mutex", held.sessionLock)
	lastToken := conn.Must("PARK.LOCK", "mutex", "TTL", hour).Int
	lost.Wipe()

	mustPark(t, "recover", "--data", survivor.DataDir(), "--yes")
	survivor.Launch()
	require.NotZero(t, survivor.ExitCode())
	require.Contains(t, survivor.Log(), "leave out --observer")
	survivor.Flags = nil
	survivor.Start()
	survivor.AwaitReady()
	held.requireEnded(t, survivor, lastToken)
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(dir)+1:])] = string(content)
		return err
	}))
	return files
}
