package integration

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// describeFiles gives the name, mode and content of all that is under a directory, which may be absent.
func describeFiles(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) //nolint:gosec // the test's own; a directory has none
			files[path] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(content))
		}
		return nil
	})
	return files
}

// requireRefusedStart runs a server that must stop with one line, and leave its directory as it was.
func requireRefusedStart(t *testing.T, data, cause string, env []string, flags ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	listen := (&harness.Member{Addr: harness.FreeAddr(t), PeerAddr: harness.FreeAddr(t)}).Contact()
	command := harness.Command(ctx, harness.Binary(t), append([]string{"serve", "--data", data, "--listen", listen, "--http", "off"}, flags...)...)
	command.Env = append(command.Env, env...)
	before := describeFiles(t, data)
	output, _ := command.CombinedOutput()
	require.Positive(t, command.ProcessState.ExitCode(), "%s", output)
	require.Regexp(t, `\Apark: .*`+cause+`.*\n\z`, string(output))
	require.Equal(t, before, describeFiles(t, data))
}

func TestABadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	busy, err := new(net.ListenConfig).Listen(t.Context(), "tcp", harness.FreeAddr(t))
	require.NoError(t, err)
	defer busy.Close()
	taken, free := busy.Addr().String(), harness.FreeAddr(t)
	contact := (&harness.Member{Addr: free, PeerAddr: harness.FreeAddr(t)}).Contact()
	_, port, _ := net.SplitHostPort(free)
	for name, c := range map[string]struct{ flags, env, cause string }{
		"a busy port":             {flags: "--listen " + taken, cause: "cannot listen on " + taken},
		"a busy peer port":        {flags: "--listen " + (&harness.Member{Addr: free, PeerAddr: taken}).Contact(), cause: "peer port.*" + taken},
		"not in --cluster":        {flags: "--name n2 --cluster n1=" + contact, cause: "--cluster does not list this member, n2"},
		"twice in --cluster":      {flags: "--name n1 --cluster n1=" + contact + ",n1=" + taken, cause: "listed twice"},
		"no name":                 {flags: "--cluster n1=" + contact, cause: "--name"},
		"no port":                 {flags: "--listen 127.0.0.1", cause: "--listen.*HOST:PORT"},
		"all addresses":           {flags: "--listen 0.0.0.0:" + port, cause: "needs a password"},
		"no host":                 {flags: "--listen :" + port, cause: "needs a password"},
		"a blank password":        {flags: "--listen :" + port, env: "PARK_PASSWORD=\n", cause: "needs a password"},
		"a password, no secret":   {flags: "--name n1 --cluster n1=" + contact, env: "PARK_PASSWORD=p", cause: "PARK_CLUSTER_SECRET"},
		"a missing password file": {flags: "--password-file absent", cause: "absent"},
		"a bad variable":          {env: "PARK_MAX_VALUE=lots", cause: "PARK_MAX_VALUE"},
		"a decimal comma":         {env: "PARK_MAX_DATA=1,5GiB", cause: "PARK_MAX_DATA"},
		"a negative size":         {env: "PARK_MAX_VALUE=-1", cause: "PARK_MAX_VALUE"},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusedStart(t, filepath.Join(t.TempDir(), "data"), c.cause, []string{c.env}, strings.Fields(c.flags)...)
		})
	}
}

func TestASecondServerLeavesTheDirectoryToTheFirst(t *testing.T) {
	first := startAlone(t)
	first.Freeze() // so that the files stand still
	requireRefusedStart(t, first.DataDir(), "in use by another park process", nil)
	first.Thaw()
	first.Dial().Must("PARK.NEXTID")
}

func TestDamagedDataStopsTheStart(t *testing.T) {
	server := startAlone(t, "--snapshot-after", "64KiB")
	server.Dial().Must("PARK.CREATE", "d", "old", "in the snapshot")
	fillLog(t, server)
	server.Stop()
	server.Flags = nil
	server.Start()
	conn := server.Dial()
	conn.Must("PARK.CREATE", "d", "new", "in the log")
	for range 3 {
		conn.Must("PARK.NEXTID")
	}
	server.Stop()

	replace := func(old, with string) func([]byte) []byte {
		return func(content []byte) []byte { return bytes.ReplaceAll(content, []byte(old), []byte(with)) }
	}
	cut := func(content []byte) []byte { return content[:min(len(content)/2, 200)] }
	for name, c := range map[string]struct {
		files, cause string
		damage       func([]byte) []byte // nil removes the file
	}{
		"an unknown format":      {"park.json", "format 99", replace(`"format":1`, `"format":99`)},
		"a changed identity":     {"park.json", "park.json is corrupt", replace(`"n1"`, `"n2"`)},
		"a cut identity":         {"park.json", "park.json is corrupt", cut},
		"no identity":            {"park.json", "no park.json", nil},
		"a cut list of the log":  {"log/meta.json", "meta.json is corrupt", cut},
		"no list of the log":     {"log/meta.json", "meta.json is missing", nil},
		"a changed log":          {"log/*.wal", "log", replace("in the log", "in the fog")},
		"a cut log":              {"log/*.wal", "log", cut},
		"no log":                 {"log/*.wal", "log", nil},
		"a changed snapshot":     {"snapshots/*/state.bin", "snapshot", func(b []byte) []byte { b[len(b)/2]++; return b }},
		"a cut snapshot":         {"snapshots/*/state.bin", "snapshot", cut},
		"a cut snapshot's label": {"snapshots/*/meta.json", "snapshot", cut},
	} {
		t.Run(name, func(t *testing.T) {
			data := filepath.Join(t.TempDir(), "data")
			require.NoError(t, os.CopyFS(data, os.DirFS(server.DataDir())))
			files, _ := filepath.Glob(filepath.Join(data, c.files))
			require.NotEmpty(t, files)
			for _, file := range files {
				content, err := os.ReadFile(file) //nolint:gosec // the test's own
				require.NoError(t, err)
				require.NoError(t, os.Remove(file))
				if c.damage != nil {
					require.NoError(t, os.WriteFile(file, c.damage(content), 0o600)) //nolint:gosec // as above
				}
			}
			requireRefusedStart(t, data, c.cause, nil)
		})
	}
	requireRefusedStart(t, server.DataDir(), "belongs to member n1, not n2", nil, "--name", "n2")
}

func TestVariablesStandInForFlags(t *testing.T) {
	t.Parallel()
	dir, at := t.TempDir(), &harness.Member{Addr: harness.FreeAddr(t), PeerAddr: harness.FreeAddr(t)}
	command := harness.Command(t.Context(), harness.Binary(t), "serve", "--name", "typed")
	command.Dir = dir
	command.Env = append(command.Env, "PARK_NAME=ignored", "PARK_LISTEN="+at.Contact()+"\r", "PARK_HTTP=off", "PARK_MAX_VALUE= 1 kib ")
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	harness.Eventually(t, "the port", func() bool { return isListening(t, at.Addr) })

	conn := harness.Dial(t, at.Addr)
	conn.Must("PARK.SET", "d", "n", strings.Repeat("x", 1024))
	require.Contains(t, conn.Do("PARK.SET", "d", "n", strings.Repeat("x", 1025)).String(), "--max-value")
	require.Contains(t, conn.Must("INFO", "raft").Text, "raft_leader:typed\r\n")
	info, err := os.Stat(filepath.Join(dir, "park-data"))
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		require.Equal(t, fs.FileMode(0o700), info.Mode().Perm())
	}
}

func isListening(t *testing.T, address string) bool {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	return err == nil && conn.Close() == nil
}

func TestPasswordFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const password = "pâté en croûte"
	save := func(t *testing.T, content string) string {
		path := filepath.Join(t.TempDir(), "password")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for name, content := range map[string]string{
		"bare": password, "echo": password + "\n", "Notepad": "\uFEFF" + password + "\r\n", "padded": "\n " + password + "\t\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			server := harness.Start(t, harness.Options{Password: password, Prepare: func(m *harness.Member) {
				m.Env = []string{"PARK_PASSWORD_FILE=" + save(t, content), "PARK_CLUSTER_SECRET_FILE=" + save(t, content)}
			}}).Members[0]
			conn := server.Dial()
			require.Equal(t, "NOAUTH", conn.Do("PING").Code())
			require.Equal(t, "OK", conn.Do("AUTH", password).String())
			require.NotContains(t, server.Log(), password)
		})
	}
	for name, c := range map[string]struct{ content, cause string }{
		"empty": {"\n", "is empty"}, "two lines": {"a\nb\n", "one line"},
		"UTF-16": {"\xff\xfep\x00w\x00", "UTF-8"}, "Latin-1": {"p\xe2t\xe9\n", "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusedStart(t, filepath.Join(t.TempDir(), "data"), c.cause, nil, "--password-file", save(t, c.content))
		})
	}
}

func TestAPasswordWithNoSecretKeepsThePeerPortShut(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{Password: "p", Prepare: func(m *harness.Member) {
		m.Env, m.Flags = []string{"PARK_PASSWORD=p"}, []string{"--listen", m.Addr, "--advertise", m.Contact()}
	}}).Members[0]
	require.False(t, isListening(t, server.PeerAddr))
}
