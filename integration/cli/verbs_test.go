package cli_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestNodes(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	assert.Equal(t, "[]\n", sh.ok("--json", "ls"))
	assert.Empty(t, sh.ok("set", "config", "limit", "100"))
	assert.Equal(t, "100", sh.ok("GET", "config", "limit"))
	sh.fails(65, "NODEEXISTS", "set", "config", "limit", "1", "--create")
	sh.fails(65, "CONFLICT", "set", "config", "limit", "1", "--if-version", "7")
	sh.fails(65, "FENCED", "set", "config", "limit", "1", "--fence", "job", "--token", "1")
	assert.Contains(t, sh.ok("set", "config", "limit", "--json", "--if-version", "1", "--ttl", "1h", "--policy", "read", "--", "-5"), `"version":2`)
	node := decode[map[string]any](t, sh.ok("get", "config", "limit", "--json", "--stale"))
	assert.Subset(t, node, map[string]any{"value": "-5", "policy": "READ"})
	assert.Positive(t, node["ttl"])

	const binary = "\xff\x00\x1b[2J\r\n"
	set := sh.park("set", "config", "two\nlines\u009b")
	set.Stdin = strings.NewReader(binary)
	require.NoError(t, set.Run())
	assert.Equal(t, binary, sh.ok("get", "config", "two\nlines\u009b"))
	assert.Regexp(t, `(?m)^"two\\nlines\\u009b" .* "\\xff\\x00\\x1b\[2J\\r\\n"$`, sh.ok("ls", "config"))
	assert.Contains(t, sh.ok("ls", "config", "--prefix", "two", "--json"), `[{"domain":"config","node":"two\nlines\u009b","value_base64":"/wAbWzJKDQo="`)
	assert.Equal(t, "config\n", sh.ok("ls"))

	sh.ok("del", "config", "limit")
	sh.fails(66, "no such node: config/limit", "get", "config", "limit")
	sh.fails(66, `no such node: config/\x1b[2J`, "del", "config", "\x1b[2J")
	sh.ok("del", "config", "--all")
	sh.fails(66, "not found", "del", "config", "--all")
	sh.fails(66, "session 999: not found", "sessions", "999")
}

func TestMistakesNameTheirCause(t *testing.T) {
	t.Parallel()
	sh := shellAt(t, harness.FreeAddr(t))
	for line, message := range map[string]string{
		"stats":                           "Did you mean",
		"member add":                      "unknown command",
		"get config":                      "too few arguments",
		"del config":                      "too few arguments",
		"get a b --password x":            "unknown flag",
		"get a b --timeout 1h":            "at most 45s",
		"set a b c --fence job":           "token",
		"lock job":                        "a command must follow --",
		"lock job go":                     "NAME -- COMMAND",
		"lock --ttl 10 job -- go":         "such as 10s",
		"lock --wait -1s job -- go":       "forever",
		"lock --permits 0 job -- go":      "at least 1",
		"set d n v --ttl 0":               "above 0",
		"bench wirte":                     "choose from write",
		"bench --clients 0":               "--clients",
		"bench handoff --clients 1":       "at least 2",
		"bench pipeline --value-size 1MB": "256 MiB",
	} {
		sh.fails(64, message, strings.Fields(line)...)
	}
	sh.fails(127, "no-such-program", "lock", "job", "--", "no-such-program")
	sh.fails(69, "unavailable", "status")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	sh := shellAt(t, harness.FreeAddr(t))
	assert.Regexp(t, `(?s)Coordinate:\s+lock .*Run a cluster:\s+serve .*Measure:\s+bench `, sh.ok("--help"))
	assert.NotEmpty(t, decode[map[string]string](t, sh.ok("version", "--json"))["version"])
	assert.Contains(t, sh.ok("completion", "bash"), "__start_park")
	sh.awaitOutput("transfer", "__complete", "member", "tr")
}

func TestLogin(t *testing.T) {
	t.Parallel()
	const password = "open-sesame-1234"
	cluster := harness.Start(t, harness.Options{Password: password})
	addr := cluster.Addrs()[0]
	sh := shellAt(t, addr)
	sh.fails(77, "PARK_PASSWORD", "ls")
	sh.with("PARK_PASSWORD=wrong").fails(77, "WRONGPASS", "ls")
	sh.with("PARK_PASSWORD="+password).ok("set", "config", "limit", "1")
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password+"\r\n"), 0o600))
	sh.ok("ls", "--password-file", file)

	url := shellAt(t, "redis://:"+password+"@"+addr)
	assert.Contains(t, url.ok("status"), "HASH")
	url.ok("bench", "pipeline", "--duration", "1ms", "--clients", "1")

	require.NoError(t, cluster.Leader().Client().Do(t.Context(), "ACL", "SETUSER", "ann", "on", ">ann-secret", "~*", "+@all", "-@admin").Err())
	ann := sh.with("PARK_USER=ann", "PARK_PASSWORD=ann-secret")
	assert.NotContains(t, ann.ok("status"), "HASH")
	ann.fails(77, "NOPERM", "member", "transfer")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certificate, key, trust := selfSigned(t)
	cluster := harness.Start(t, harness.Options{
		Flags:  []string{"--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate},
		Client: func(o *redis.Options) { o.TLSConfig = trust },
	})
	sh := shellAt(t, cluster.Addrs()...)
	assert.Contains(t, sh.ok("status", "--tls-ca", certificate), "HASH")
	sh.fails(69, "certificate", "ls", "--tls")
	sh.fails(1, "no PEM certificate", "ls", "--tls-ca", key)
}

func selfSigned(t *testing.T) (certificate, key string, trust *tls.Config) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate, key, trust = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key"), &tls.Config{RootCAs: x509.NewCertPool()}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	trust.RootCAs.AppendCertsFromPEM(text)
	require.NoError(t, os.WriteFile(certificate, text, 0o600))
	require.NoError(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	return certificate, key, trust
}

type member struct {
	Name, Role, Hash string
	Healthy          bool
	HashIndex        int64 `json:"hash_index"`
}

func TestStatusAndMembers(t *testing.T) {
	t.Parallel()
	cluster, sh := startCluster(t, 3)
	sh.ok("set", "config", "limit", "1")
	harness.Eventually(t, "all members show one hash at one index", func() bool {
		p := sh.start("status", "--json")
		if p.exitCode() != 0 {
			return false
		}
		m := decode[[]member](t, p.stdout.String())
		return m[0].Hash != "" && m[0].Hash == m[1].Hash && m[0].Hash == m[2].Hash && m[0].HashIndex == m[2].HashIndex
	})

	observer := cluster.Add("--observer")
	observer.Start()
	observer.AwaitReady()
	sh.awaitOutput(`"role":"observer","healthy":true`, "member", "list", "--json")
	sh.ok("member", "promote", observer.Name)
	harness.Eventually(t, "it votes", func() bool { return observer.Info()["raft_role"] == "follower" })
	sh.ok("member", "transfer", observer.Name)
	assert.Same(t, observer, cluster.Leader())

	observer.Kill()
	cluster.Leader()
	sh.awaitOutput("down", "status")
	status := sh.start("status")
	assert.Equal(t, 68, status.exitCode())
	assert.Contains(t, status.stderr.String(), observer.Name+" is down")
	sh.ok("member", "remove", observer.Name)
	harness.Eventually(t, "three are left", func() bool { return len(decode[[]member](t, sh.ok("member", "list", "--json"))) == 3 })
	sh.fails(1, "nobody", "member", "remove", "nobody")
}

func TestBenchMeasuresEachWorkloadAndLeavesNothing(t *testing.T) {
	t.Parallel()
	_, sh := startCluster(t, 1)
	var names []string
	for line := range strings.Lines(sh.ok("bench", "--json", "--clients", "2", "--duration", "50ms", "--value-size", "1")) {
		result := decode[struct {
			Workload   string
			Operations int
			P50        float64 `json:"p50_ms"`
			Max        float64 `json:"max_ms"`
		}](t, line)
		names = append(names, result.Workload)
		assert.Positive(t, result.Operations, line)
		assert.Positive(t, result.Max, line)
		assert.LessOrEqual(t, result.P50, result.Max, line)
	}
	assert.Equal(t, []string{"write", "pipeline", "read", "lock", "handoff", "notify"}, names)
	assertEmptyCluster(sh)
}

func assertEmptyCluster(sh shell) {
	for _, verb := range []string{"ls", "locks", "sessions"} {
		assert.Equal(sh.t, "[]\n", sh.ok(verb, "--json"), verb)
	}
}
