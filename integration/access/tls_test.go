package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

type authority struct {
	t           *testing.T
	file        string
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, file: filepath.Join(t.TempDir(), "ca.pem")}
	a.certificate, a.key = a.sign(a.file, &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return a
}

func (a *authority) sign(file string, template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	require.NoError(a.t, err)
	a.write(file, "CERTIFICATE", der)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return certificate, key
}

func (a *authority) write(file, kind string, der []byte) {
	require.NoError(a.t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func certificateFile(m *harness.Member) string { return filepath.Join(m.Dir, "cert.pem") }
func keyFile(m *harness.Member) string         { return filepath.Join(m.Dir, "key.pem") }

// issue replaces a member's certificate and key. With no usages it is good for all.
func (a *authority) issue(m *harness.Member, name string, usages ...x509.ExtKeyUsage) {
	_, key := a.sign(certificateFile(m), &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: usages,
	})
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	a.write(keyFile(m), "PRIVATE KEY", der)
}

func (a *authority) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

func (a *authority) options(members int, flags ...string) harness.Options {
	return harness.Options{
		Members: members, Password: "pw", Flags: flags,
		Client: func(options *redis.Options) { options.TLSConfig = a.trust() },
		Prepare: func(m *harness.Member) {
			a.issue(m, m.Name)
			m.Flags = append(m.Flags, "--tls-cert", certificateFile(m), "--tls-key", keyFile(m), "--tls-ca", a.file)
		},
	}
}

func dialTLS(t *testing.T, address string, config *tls.Config) *tls.Conn {
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	secured, _ := conn.(*tls.Conn)
	return secured
}

func TestClientsAndMembersSpeakOnlyTLS(t *testing.T) {
	t.Parallel()
	ca, ctx := newAuthority(t), t.Context()
	cluster, wire := tapped(t, ca.options(3))
	m := cluster.Follower()
	require.NoError(t, m.Client().Set(ctx, "k", "private value", 0).Err())
	require.Equal(t, "private value", cluster.Leader().Client().Get(ctx, "k").Val())
	require.NotEmpty(t, wire.String())
	assertHides(t, "the wire", wire.String(), "private value")

	for _, address := range []string{m.Addr, m.PeerAddr} {
		plain := harness.Dial(t, address)
		plain.Send("AUTH", "pw")
		require.Empty(t, plain.AwaitClose())
	}
	_, err := dialTLS(t, m.PeerAddr, ca.trust()).Read(make([]byte, 1))
	require.ErrorContains(t, err, "certificate required")

	host, port, _ := net.SplitHostPort(m.Addr)
	cli := harness.Command(ctx, harness.Need(t, "redis-cli"), "--tls", "--cacert", ca.file, "-h", host, "-p", port, "GET", "k")
	cli.Env = append(cli.Env, "REDISCLI_AUTH=pw")
	output, err := cli.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, "private value\n", string(output))
}

func TestAMemberWithAnUnfitCertificateIsTurnedAwayUntilItIsRenewed(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	cluster := harness.Start(t, ca.options(1))
	foreign, serverOnly := cluster.Add(), cluster.Add()
	newAuthority(t).issue(foreign, "foreign")
	ca.issue(serverOnly, "server only", x509.ExtKeyUsageServerAuth)
	foreign.Launch()
	serverOnly.Launch()
	awaitLog(t, foreign, "unknown authority")
	awaitLog(t, serverOnly, "incompatible key usage")
	awaitLog(t, foreign, "remote error: tls")
	awaitLog(t, serverOnly, "remote error: tls")
	members, err := cluster.Members[0].Client().Do(t.Context(), "PARK.MEMBER", "LIST").Slice()
	require.NoError(t, err)
	require.Len(t, members, 1)

	ca.issue(foreign, "renewed")
	foreign.AwaitReady()
}

func TestCertificatesReloadWithoutARestart(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	m := harness.Start(t, ca.options(1)).Members[0]
	presented := func(address string) string {
		conn := dialTLS(t, address, ca.trust())
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	open := m.Client().Conn()
	id, err := open.ClientID(t.Context()).Result()
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(certificateFile(m), []byte("half written"), 0o600))
	harness.Eventually(t, "a warning", func() bool {
		require.Equal(t, m.Name, presented(m.Addr))
		return strings.Contains(m.Log(), "keeping the old certificate")
	})
	ca.issue(m, "renewed")
	harness.Eventually(t, "the new certificate", func() bool { return presented(m.Addr) == "renewed" })
	require.Equal(t, "renewed", presented(m.PeerAddr))
	require.Equal(t, id, open.ClientID(t.Context()).Val())
}

func TestTheLoginDeadlineCoversTheTLSHandshake(t *testing.T) {
	t.Parallel()
	m := harness.Start(t, newAuthority(t).options(1, "--login-timeout", "2s")).Members[0]
	require.Empty(t, m.Dial().AwaitClose())
}
