package cluster

import (
	"archive/zip"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/integration/harness"
	"github.com/park/park/internal/backup"
	"github.com/park/park/internal/cluster/disk"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/sessions"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

var sampleToWrite = flag.String("write-sample", "", "write what this release stores into testdata/`NAME`")

// Each sample has the same contents twice, under these names.
var sampleParts = []string{"snap", "log"}

// A step is a line of a sample's script, and what it must answer.
type step struct{ command, want string }

func readSteps(t *testing.T, path string) (steps []step) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if command, want, _ := strings.Cut(strings.TrimSpace(line), " => "); command != "" && command[0] != '#' {
			steps = append(steps, step{command, want})
		}
	}
	return steps
}

func placeholders(part, session string) *strings.Replacer {
	return strings.NewReplacer("$P", part, "$SESSION", session, "$LONG", strings.Repeat("0123456789", 10_000), "$BINARY", "\x00\xff")
}

func TestEveryStoredSampleOpensWhole(t *testing.T) {
	if *sampleToWrite != "" {
		writeSample(t, filepath.Join("testdata", *sampleToWrite))
	}
	checks, err := filepath.Glob("testdata/*/checks.txt")
	require.NoError(t, err)
	require.NotEmpty(t, checks)
	for _, path := range checks {
		sample := filepath.Dir(path)
		t.Run(filepath.Base(sample)+" directory", func(t *testing.T) {
			dir, err := disk.Open(unpack(t, sample, t.TempDir()), "", "")
			require.NoError(t, err)
			defer dir.Close()
			store := keyspace.New()
			require.NoError(t, replayWhole(dir, store))
			checkSample(t, store, readSteps(t, path))
		})
		t.Run(filepath.Base(sample)+" backup", func(t *testing.T) {
			file, err := os.Open(filepath.Join(sample, "park.backup"))
			require.NoError(t, err)
			defer file.Close()
			store, err := backup.Read(file)
			require.NoError(t, err)
			checkSample(t, store, readSteps(t, path))
		})
		t.Run(filepath.Base(sample)+" served", func(t *testing.T) {
			upgraded, restored := harness.New(t, harness.Options{}).Members[0], harness.New(t, harness.Options{}).Members[0]
			unpack(t, sample, upgraded.DataDir())
			runPark(t, "restore", "--data", restored.DataDir(), filepath.Join(sample, "park.backup"))
			for _, m := range []*harness.Member{upgraded, restored} {
				m.Start()
				m.AwaitReady()
				require.EqualValues(t, 8, m.Dial().Must("INCR", "snap:counter").Int)
				require.Equal(t, "second", m.Dial().Must("PARK.GET", "log.config", "updated").Field("value").Text)
			}
		})
	}
}

func unpack(t *testing.T, sample, dir string) string {
	archive, err := zip.OpenReader(filepath.Join(sample, "data.zip"))
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

// checkSample leaves the cluster clock where it is, so that nothing expires.
func checkSample(t *testing.T, store *keyspace.Store, checks []step) {
	defer store.Close()
	handles := map[string]string{}
	store.View(func(tx *keyspace.Tx) {
		for s := range sessions.After(tx, 0) {
			handles[s.Name] = s.Handle()
		}
	})
	origin, sequence := waits.Origin{Member: "checker", Boot: 1}, uint64(0)
	machine := fsm.New(store, commands.NewTable(), commands.Member{Origin: origin})
	for _, part := range sampleParts {
		fill := placeholders(part, handles[part])
		for _, check := range checks {
			sequence++
			request := commands.Request{
				Caller:   waits.Caller{User: "default", Protocol: resp.RESP3},
				Commands: [][]string{strings.Fields(fill.Replace(check.command))},
			}
			if words := request.Commands[0]; words[0] == "SELECT" { // as a prefix of another command
				db, _ := strconv.Atoi(words[1])
				request.DB, request.Commands[0] = uint8(db), words[2:]
			}
			entry := fsm.Entry{
				Term: 1, Wall: store.Position().Wall, Limits: commands.Limits{NameBytes: 1 << 10, ValueBytes: 1 << 20, DataBytes: 1 << 30},
				Batches: []fsm.Batch{{Origin: origin, Sequence: sequence, Scripted: true, Requests: string(fsm.AppendRequest(nil, &request))}},
			}
			machine.Rehearse(&entry)
			reply, _, err := resp.Parse(string(machine.Apply(store.Position().Index+1, 1, &entry).Replies[0].Data))
			require.NoError(t, err)
			got, want := harness.Reply(reply).String(), fill.Replace(check.want)
			if got != want {
				assert.Regexp(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*")+"$", got, "%s in %s", check.command, part)
			}
		}
	}
}

func runPark(t *testing.T, args ...string) {
	output, err := harness.Command(t.Context(), harness.Binary(t), args...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func writeSample(t *testing.T, sample string) {
	m := harness.Start(t, harness.Options{Flags: []string{"--snapshot-after", "1"}}).Members[0]
	writes := readSteps(t, filepath.Join(sample, "writes.txt"))
	writePart(m, sampleParts[0], writes)
	for range 2 { // the first may have begun too early
		conn, before := m.Dial(), m.Info()["snapshots"]
		harness.Eventually(t, "a snapshot", func() bool {
			conn.Must("PUBLISH", "padding", strings.Repeat(" ", 50_000))
			return m.Info()["snapshots"] != before
		})
	}
	m.Kill()
	m.Flags = nil
	m.Start()
	writePart(m, sampleParts[1], writes)
	runPark(t, "backup", "--addr", m.Addr, filepath.Join(sample, "park.backup"))
	m.Kill()

	file, err := os.Create(filepath.Join(sample, "data.zip"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(m.DataDir())))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func writePart(m *harness.Member, part string, writes []step) {
	conn := m.Dial()
	fill := placeholders(part, conn.Must("PARK.SESSION", "OPEN", "TTL", 3_600_000, "NAME", part).Text)
	for _, write := range writes {
		var words []any
		for word := range strings.FieldsSeq(fill.Replace(write.command)) {
			words = append(words, word)
		}
		if write.want != "waits" {
			conn.Must(words...)
			continue
		}
		waiters, _ := strconv.Atoi(m.Info()["waiters"])
		m.Dial().Send(words...)
		m.AwaitInfo("waiters", waiters+1)
	}
}
