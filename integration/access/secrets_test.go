package access

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A tap passes connections on, and keeps what crosses it in either direction.
type tap struct {
	mu   sync.Mutex
	seen bytes.Buffer
}

func (w *tap) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen.Write(p)
}

func (w *tap) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen.String()
}

func (w *tap) forward(t *testing.T, target string) (address string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", harness.FreeAddr(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(io.MultiWriter(w, to), from)
		_ = to.Close()
	}
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			if out, err := new(net.Dialer).DialContext(t.Context(), "tcp", target); err != nil {
				_ = in.Close()
			} else {
				go pipe(in, out)
				go pipe(out, in)
			}
		}
	}()
	return listener.Addr().String()
}

// tapped starts a cluster whose members reach each other only through a tap.
func tapped(t *testing.T, options harness.Options) (*harness.Cluster, *tap) {
	cluster, wire := harness.New(t, options), new(tap)
	var founders []string
	for _, m := range cluster.Members {
		_, port, _ := net.SplitHostPort(wire.forward(t, m.PeerAddr))
		founders = append(founders, m.Name+"="+m.Addr+"@"+port)
	}
	for _, m := range cluster.Members {
		m.Flags = append(m.Flags, "--cluster", strings.Join(founders, ","))
	}
	cluster.StartAll()
	return cluster, wire
}

func storedBy(t *testing.T, m *harness.Member) (stored string) {
	require.NoError(t, filepath.WalkDir(m.DataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		stored += string(bytes.TrimRight(data, "\x00"))
		return err
	}))
	return stored
}

func metricsOf(t *testing.T, m *harness.Member, password string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+m.HTTPAddr+"/metrics", nil)
	require.NoError(t, err)
	request.SetBasicAuth("default", password)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func assertHides(t *testing.T, place, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		for _, form := range []string{secret, hex.EncodeToString([]byte(secret)), base64.RawStdEncoding.EncodeToString([]byte(secret[:len(secret)/3*3]))} {
			assert.False(t, strings.Contains(text, form), "%s shows %s", place, secret) //nolint:testifylint // NotContains would print it all
		}
	}
}

func TestNoSecretIsShownStoredOrSent(t *testing.T) {
	t.Parallel()
	const password, userPassword, mistyped, clusterSecret = "default-password", "user-password", "mistyped-password", "cluster-secret"
	cluster, wire := tapped(t, harness.Options{
		Members: 3, Password: password, Flags: []string{"--log-level", "debug"},
		Prepare: func(m *harness.Member) { m.Env = append(m.Env, "PARK_CLUSTER_SECRET="+clusterSecret) },
	})
	m := cluster.Follower()
	admin, listener, ann, waiter := m.Dial(), m.Dial(), m.Dial(), m.Dial()
	run(listener, "AUTH "+password, "PSUBSCRIBE *")
	run(admin, "AUTH "+password, "ACL SETUSER ann on +@all -@admin ~* >"+userPassword, "MULTI", "ACL SETUSER bob >"+userPassword, "EXEC")
	run(ann, "HELLO 2 AUTH ann "+userPassword)
	run(waiter, "AUTH ann "+userPassword)
	handle := run(ann, "PARK.SESSION OPEN TTL 600000").Text
	id, sessionSecret, _ := strings.Cut(handle, "-")
	run(ann, "PARK.CREATE d n v HEARTBEAT POLICY READ SESSION "+handle, "PARK.CAMPAIGN l v SESSION "+handle, "PARK.CLAIM d SESSION "+handle)
	waiter.Send("PARK.CLAIM", "d", "SESSION", handle, "WAIT", 0)
	m.AwaitInfo("waiters", 1)

	var shown strings.Builder
	for _, command := range []string{
		"AUTH " + mistyped, "AUTH " + mistyped + " ann", "HELLO 2 AUTH " + mistyped, "HELLO " + mistyped, "AUTH a b " + mistyped,
		"ACL SETUSER ann " + mistyped, "ACL SETUSER ann <" + mistyped, "ACL SETUSER ann #" + mistyped, "ACL SETUSER default >" + mistyped,
		"ACL SETUSER ann +" + mistyped, "CONFIG SET requirepass " + mistyped,
		"PARK.SESSION KEEPALIVE " + handle, "PARK.SESSION INFO " + handle, "PARK.SESSION KILL " + handle,
		"PARK.SET d n v " + handle, "PARK.LOCK l TTL " + handle, "PARK.DEL d n",
	} {
		reply := ask(admin, command)
		require.NotEmpty(t, reply.Code(), command)
		fmt.Fprintln(&shown, reply)
	}
	for _, command := range []string{
		"ACL LIST", "ACL GETUSER ann", "ACL GETUSER default", "INFO everything", "CONFIG GET *", "CLIENT LIST", "PARK.MEMBER LIST",
		"SENTINEL MASTERS", "PARK.SESSION LIST", "PARK.SESSION INFO " + id, "PARK.LIST d", "PARK.LOCKINFO l", "PARK.LEADER l", "GET l",
		"PARK.LOCKHISTORY l", "PARK.DEL d n FORCE", "PARK.SESSION KILL " + id, "PARK.CHANGES d 0", "PUBLISH last last",
	} {
		fmt.Fprintln(&shown, run(admin, command))
	}
	fmt.Fprintln(&shown, waiter.Reply(), hearUntil(listener, "last last"), metricsOf(t, m, password))
	awaitLog(t, m, "refused a login")
	cluster.KillAll()

	secrets := []string{password, userPassword, mistyped, clusterSecret}
	assertHides(t, "a reply", shown.String(), append(secrets, sessionSecret)...)
	require.Contains(t, wire.String(), "PARK.CAMPAIGN", "the tap saw the members talk")
	assertHides(t, "the wire", wire.String(), secrets...)
	for _, m := range cluster.Members {
		assertHides(t, "the log", m.Log(), append(secrets, sessionSecret)...)
		assertHides(t, "the data directory", storedBy(t, m), secrets...)
	}
	require.Contains(t, storedBy(t, m), "PARK.CAMPAIGN", "the directory can be searched")
}

func TestAMemberWithAnotherSecretIsTurnedAway(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Password: "pw"})
	stranger := cluster.Add()
	stranger.Env = append(stranger.Env, "PARK_CLUSTER_SECRET=another")
	stranger.Launch()
	awaitLog(t, stranger, "secrets differ")
	require.Len(t, run(logIn(cluster.Members[0], "default"), "PARK.MEMBER LIST").List(), 1)
}
