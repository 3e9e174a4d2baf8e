package migration

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestParksRightsApply(t *testing.T) {
	t.Parallel()
	m := startMove(t, 1)
	play(t, m.dial(), `
		ACL SETUSER app on >pw ~app:* %R~shared:* &app:* +@all -@admin -hset -> OK
		ACL SETUSER wide on >pw ~* &* +@all -@admin -> OK
		MSET secret s shared:a 1 -> OK`)
	c := m.dial()
	play(t, c, `
		AUTH app pw -> OK
		SET app:a 1 -> OK
		GET shared:a -> 1
		SET shared:a 2 -> -NOPERM...
		MGET app:a secret -> -NOPERM...
		HSET app:h f v -> -NOPERM...
		RENAME secret app:b -> -NOPERM...
		ZUNIONSTORE app:z 1 secret -> -NOPERM...
		KEYS * -> -NOPERM...
		SCAN 0 -> -NOPERM...
		FLUSHALL -> -NOPERM...
		PUBLISH app:news a -> 0
		PUBLISH news a -> -NOPERM...
		SUBSCRIBE news -> -NOPERM...
		EVAL return(1) 1 secret -> -NOPERM...
		MULTI -> OK
		EVAL return(redis.call('get','secret')) 0 -> QUEUED
		EXEC -> [-NOPERM...`)

	const release = "if redis.call('GET', KEYS[1]) == ARGV[#ARGV] then return redis.pcall('del', KEYS[1]) end return 0 -- not ours"
	sha := m.direct.Must("SCRIPT", "LOAD", release).Text
	play(t, c, "SCRIPT EXISTS "+sha+" -> [0]\nEVALSHA "+sha+" 1 app:a 1 -> -NOSCRIPT...")
	require.Equal(t, sha, c.Must("SCRIPT", "LOAD", release).Text)
	play(t, c, "SCRIPT EXISTS "+sha+" -> [1]\nEVALSHA "+sha+" 1 app:a 2 -> 0\nEVALSHA "+sha+" 1 app:a 1 -> 1")

	for script, want := range map[string]string{
		"return cjson.encode({#KEYS, #ARGV, tonumber(redis.call('time')[1]) > 0})": "[1,0,true]",
		"return redis.call('get', 'secret')":                                       "NOPERM",
		"return redis.pcall('mget', KEYS[1], 'secret')":                            "NOPERM",
		"return redis.call('mset', KEYS[1], 1, 'secret', 2)":                       "NOPERM",
		"return redis.call('rename', KEYS[1], 'secret')":                           "NOPERM",
		"KEYS[1] = 'secret' return redis.call('get', KEYS[1])":                     "NOPERM",
		"return redis.call('hset', KEYS[1], 'f', 'v')":                             "NOPERM",
		"return redis.call('zunionstore', KEYS[1], 1, 'secret')":                   "NOPERM",
		"return redis.call('publish', 'news', 'a')":                                "NOPERM",
		"return redis.call('flushall')":                                            "NOPERM",
		"return _G.redis.call('get', 'secret')":                                    "a nil value",
		"return loadstring('return redis')().call('get', 'secret')":                "a nil value",
		"return load(function() end)":                                              "a nil value",
		"return coroutine.wrap(function() end)":                                    "a nil value",
		"getmetatable('').__index = nil":                                           "a nil value",
		"string.lower = function() return 'time' end":                              "readonly",
		"end return redis.call('get', 'secret') do":                                "Error compiling",
		", redis return 1":                                                         "Error compiling",
	} {
		assert.Contains(t, c.Do("EVAL", script, 1, "app:a").String(), want, script)
	}
	play(t, c, `
		AUTH wide pw -> OK
		EVAL return(redis.call('get','secret')) 0 -> s
		EVAL return(redis.call('flushall')) 0 -> -NOPERM...`)
}

func TestPasswordsAndTLS(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		harness.Skip(t, "SSL_CERT_FILE needs Linux")
	}
	certificate, key := loopbackCertificate(t)
	secure := harness.FreeAddr(t)
	_, port, _ := net.SplitHostPort(secure)
	redis := harness.StartRedis(t, "--requirepass", "sesame", "--user", "mover", "on", ">tahini", "~*", "&*", "+@all",
		"--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no")
	trust := "SSL_CERT_FILE=" + certificate
	for name, c := range map[string]struct {
		url        string
		env        []string
		transcript string
	}{
		"password":       {"redis://" + redis.Addr, []string{"PARK_UPSTREAM_PASSWORD=sesame"}, "SET a 1 -> OK\nPARK.CUTOVER SURVEY a -> [keys 1 ..."},
		"user and TLS":   {"rediss://mover@" + secure, []string{"PARK_UPSTREAM_PASSWORD=tahini", trust}, "SET b 1 -> OK\nPARK.CUTOVER RUN b FORCE -> [keys 1 ...\nGET b -> 1"},
		"wrong password": {"redis://:sesamo@" + redis.Addr, nil, "GET a -> -TRYAGAIN cannot use the upstream Redis, and nothing was applied: it refused AUTH with WRONGPASS"},
		"unknown issuer": {"rediss://" + secure, nil, "GET a -> -TRYAGAIN cannot use the upstream Redis, and nothing was applied: tls: failed to verify..."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			member := harness.Start(t, harness.Options{Password: "park", Flags: []string{"--upstream", c.url}, Env: c.env}).Members[0]
			play(t, member.Dial(), "GET a -> -NOAUTH...\nAUTH sesame -> -WRONGPASS...\nAUTH park -> OK\n"+c.transcript)
			require.NotRegexp(t, "sesam|tahini", member.Log())
		})
	}
}

// loopbackCertificate writes out the one that httptest has for 127.0.0.1.
func loopbackCertificate(t *testing.T) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return path
	}
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", private)
}
