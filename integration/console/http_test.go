package console_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A caller is curl, a probe or Prometheus.
type caller struct {
	t      *testing.T
	client *http.Client
	base   string
}

func callerOf(t *testing.T, m *harness.Member) caller {
	return caller{t, &http.Client{Timeout: harness.Patience}, "http://" + m.HTTPAddr}
}

type change func(*http.Request)

func as(user, password string) change {
	return func(r *http.Request) { r.SetBasicAuth(user, password) }
}

func header(name, value string) change { return func(r *http.Request) { r.Header.Set(name, value) } }
func host(name string) change          { return func(r *http.Request) { r.Host = name } }

func (c caller) call(method, path, body string, changes ...change) (status int, answer string) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body))
	require.NoError(c.t, err)
	for _, change := range changes {
		change(request)
	}
	response, err := c.client.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, string(data)
}

func (c caller) status(path string, changes ...change) int {
	c.t.Helper()
	status, _ := c.call(http.MethodGet, path, "", changes...)
	return status
}

func (c caller) get(path string) string {
	c.t.Helper()
	status, answer := c.call(http.MethodGet, path, "")
	require.Equal(c.t, http.StatusOK, status, answer)
	return answer
}

// names reads every page of a list.
func (c caller) names(path string) (names []string) {
	for after := ""; ; {
		var page struct {
			Items []struct{ Name string }
			Next  string
		}
		require.NoError(c.t, json.Unmarshal([]byte(c.get(path+"&after="+url.QueryEscape(after))), &page))
		for _, item := range page.Items {
			names = append(names, item.Name)
		}
		if after = page.Next; after == "" {
			return names
		}
	}
}

func TestProbesFollowTheLeader(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Options{Members: 2, Password: password})
	c := callerOf(t, cluster.Members[0])
	becomes := func(status int) {
		harness.Eventually(t, fmt.Sprint("/readyz answers ", status), func() bool { return c.status("/readyz", host("any.test")) == status })
	}
	becomes(http.StatusOK)
	cluster.Members[1].Kill()
	becomes(http.StatusServiceUnavailable)
	assert.Equal(t, http.StatusOK, c.status("/livez", host("any.test")))
	harness.Eventually(t, "the metrics say so", func() bool {
		_, metrics := c.call(http.MethodGet, "/metrics", "", as("", password))
		return strings.Contains(metrics, "\npark_has_leader 0\n") && strings.Contains(metrics, "\npark_members_healthy 1\n")
	})
	cluster.Members[1].Start()
	becomes(http.StatusOK)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	member := harness.Start(t, harness.Options{}).Members[0]
	c, client := callerOf(t, member), member.Client()
	handle := send(t, client, "PARK.SESSION", "OPEN", "TTL", hour, "NAME", "private").Val()
	send(t, client, "PARK.LOCK", "private", "SESSION", handle)
	send(t, client, "PARK.SET", "private", "private", "private")
	require.ErrorIs(t, client.Do(t.Context(), "PARK.LATEST", "private", "absent", 0, "WAIT", 1).Err(), redis.Nil)
	require.Error(t, client.Do(t.Context(), "private").Err())

	metrics := c.get("/metrics")
	for _, line := range []string{
		`park_commands_total{command="park.lock"} 1`, "park_sessions 1", "park_locks 1", "park_nodes 1", "park_waiters 0",
		"park_is_leader 1", "park_lag_entries 0", "park_batch_requests_sum 3",
	} {
		assert.Contains(t, metrics, "\n"+line+"\n")
	}
	for _, name := range []string{"park_request_duration_seconds_count", "park_log_sync_duration_seconds_count", "park_stored_bytes"} {
		assert.Regexp(t, "\n"+name+" [1-9]", metrics)
	}
	assert.NotContains(t, metrics, "private")

	manual, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "console.md"))
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`\bpark_\w+`).FindAllString(string(manual), -1) {
		assert.Regexp(t, `(?m)^(# TYPE )?`+name+`\b`, metrics, "the manual names a metric that does not exist")
	}
	for _, match := range regexp.MustCompile(`# TYPE (park_\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(t, string(manual), "`"+match[1]+"`")
	}
	assert.Equal(t, http.StatusNotFound, c.status("/debug/pprof/"), "profiling is opt-in")
}

func TestWhoMayAsk(t *testing.T) {
	t.Parallel()
	member := harness.Start(t, harness.Options{Password: password, Flags: []string{"--pprof", "--http-host", "one.test, Park.Test"}}).Members[0]
	send(t, member.Client(), "ACL", "SETUSER", "scraper", "on", ">scrape")
	c, admin, scraper := callerOf(t, member), as("default", password), as("scraper", "scrape")
	for name, test := range map[string]struct {
		path    string
		changes []change
		status  int
	}{
		"the page needs no login":     {"/", nil, http.StatusOK},
		"its data does":               {"/api/status", nil, http.StatusUnauthorized},
		"and so do metrics":           {"/metrics", nil, http.StatusUnauthorized},
		"a wrong password":            {"/metrics", []change{as("scraper", "x")}, http.StatusUnauthorized},
		"a pass that was not issued":  {"/api/status", []change{header("Authorization", "Bearer AAAA")}, http.StatusUnauthorized},
		"any user reads metrics":      {"/metrics", []change{scraper}, http.StatusOK},
		"but not locks":               {"/api/locks", []change{scraper}, http.StatusForbidden},
		"nor changes":                 {"/api/changes", []change{scraper}, http.StatusForbidden},
		"nor profiles":                {"/debug/pprof/heap", []change{scraper}, http.StatusForbidden},
		"an administrator's profile":  {"/debug/pprof/heap", []change{admin}, http.StatusOK},
		"localhost":                   {"/", []change{host("LOCALHOST:1")}, http.StatusOK},
		"an IPv6 address":             {"/", []change{host("[::1]:1")}, http.StatusOK},
		"a listed name":               {"/api/status", []change{admin, host("park.test.:1")}, http.StatusOK},
		"another name":                {"/api/status", []change{admin, host("localhost.other.test")}, http.StatusMisdirectedRequest},
		"its own origin":              {"/api/status", []change{admin, header("Origin", c.base)}, http.StatusOK},
		"another origin":              {"/api/status", []change{admin, header("Origin", "http://other.test")}, http.StatusForbidden},
		"a page on a port next to it": {"/metrics", []change{admin, header("Sec-Fetch-Site", "same-site")}, http.StatusForbidden},
		"a database that is not":      {"/api/locks?db=16", []change{admin}, http.StatusBadRequest},
	} {
		assert.Equal(t, test.status, c.status(test.path, test.changes...), name)
	}
}

func TestListsAndLimits(t *testing.T) {
	t.Parallel()
	member := harness.Start(t, harness.Options{Flags: []string{"--max-value", "1KiB"}}).Members[0]
	c, client := callerOf(t, member), member.Client()
	pipeline, level, locks := client.Pipeline(), []string{}, []string{}
	for i := range 120 {
		name := fmt.Sprintf("top.%03d", i)
		lock := name + strings.Repeat("x", 1000) // a page of these is more than one write
		level, locks = append(level, name, name+"-b", name+"."), append(locks, lock)
		for _, domain := range []string{name, name + "-b", name + ".a", name + ".é.deep"} {
			pipeline.Do(t.Context(), "PARK.SET", domain, "n", "v")
		}
		pipeline.Do(t.Context(), "PARK.LOCK", lock, "TTL", hour)
	}
	_, err := pipeline.Exec(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"top."}, c.names("/api/domains?category="))
	assert.Equal(t, level, c.names("/api/domains?category=top."))
	assert.Len(t, c.names("/api/domains?filter=DEEP"), 120)
	assert.Equal(t, locks, c.names("/api/locks?keys=true"))
	assert.Empty(t, c.names("/api/locks?db=1"))

	const node = "/api/node?domain=top.000&node=n&version=1&revision=1"
	for body, reason := range map[string]string{
		`"` + strings.Repeat("x", 2000) + `"`: "--max-value", strings.Repeat("x", 5000): "--max-value", "no quotes": "double quotes",
	} {
		status, answer := c.call(http.MethodPut, node+"&escaped=true", body)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, answer, reason)
	}
	status, answer := c.call(http.MethodPut, node, "new")
	require.Equal(t, http.StatusOK, status, answer)
	harness.Eventually(t, "the edit is logged with the browser's address", func() bool {
		return regexp.MustCompile(`PARK.UPDATE.*user=default address=127.0.0.1:`).MatchString(member.Log())
	})
}

func TestTheClientPortsTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	certificate, trust := write("CERTIFICATE", donor.Certificate().Raw), &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(donor.Certificate())
	member := harness.Start(t, harness.Options{
		Flags:  []string{"--tls-cert", certificate, "--tls-key", write("PRIVATE KEY", key), "--tls-ca", certificate},
		Client: func(o *redis.Options) { o.TLSConfig = trust },
	}).Members[0]
	assert.Contains(t, caller{t, donor.Client(), "https://" + member.HTTPAddr}.get("/api/cluster"), `"role":"leader"`)
	assert.Equal(t, http.StatusBadRequest, callerOf(t, member).status("/livez"))
}
