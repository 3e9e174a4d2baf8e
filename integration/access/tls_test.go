package access

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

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
	ca, ctx := harness.NewAuthority(t), t.Context()
	cluster, wire := tapped(t, ca.Options(3))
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
	_, err := dialTLS(t, m.PeerAddr, ca.Trust()).Read(make([]byte, 1))
	require.ErrorContains(t, err, "certificate required")

	host, port, _ := net.SplitHostPort(m.Addr)
	cli := harness.Command(ctx, harness.Need(t, "redis-cli"), "--tls", "--cacert", ca.File, "-h", host, "-p", port, "GET", "k")
	cli.Env = append(cli.Env, "REDISCLI_AUTH=pw")
	output, err := cli.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, "private value\n", string(output))
}

func TestAMemberWithAnUnfitCertificateIsTurnedAwayUntilItIsRenewed(t *testing.T) {
	t.Parallel()
	ca := harness.NewAuthority(t)
	cluster := harness.Start(t, ca.Options(1))
	foreign, serverOnly := cluster.Add(), cluster.Add()
	harness.NewAuthority(t).Issue(foreign, "foreign")
	ca.Issue(serverOnly, "server only", x509.ExtKeyUsageServerAuth)
	foreign.Launch()
	serverOnly.Launch()
	awaitLog(t, foreign, "unknown authority")
	awaitLog(t, serverOnly, "incompatible key usage")
	awaitLog(t, foreign, "remote error: tls")
	awaitLog(t, serverOnly, "remote error: tls")
	members, err := cluster.Members[0].Client().Do(t.Context(), "PARK.MEMBER", "LIST").Slice()
	require.NoError(t, err)
	require.Len(t, members, 1)

	ca.Issue(foreign, "renewed")
	foreign.AwaitReady()
}

func TestCertificatesReloadWithoutARestart(t *testing.T) {
	t.Parallel()
	ca := harness.NewAuthority(t)
	m := harness.Start(t, ca.Options(1)).Members[0]
	presented := func(address string) string {
		conn := dialTLS(t, address, ca.Trust())
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	open := m.Client().Conn()
	id, err := open.ClientID(t.Context()).Result()
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(m.CertificateFile(), []byte("half written"), 0o600))
	harness.Eventually(t, "a warning", func() bool {
		require.Equal(t, m.Name, presented(m.Addr))
		return strings.Contains(m.Log(), "keeping the old certificate")
	})
	ca.Issue(m, "renewed")
	harness.Eventually(t, "the new certificate", func() bool { return presented(m.Addr) == "renewed" })
	require.Equal(t, "renewed", presented(m.PeerAddr))
	require.Equal(t, id, open.ClientID(t.Context()).Val())
}

func TestTheLoginDeadlineCoversTheTLSHandshake(t *testing.T) {
	t.Parallel()
	m := harness.Start(t, harness.NewAuthority(t).Options(1, "--login-timeout", "2s")).Members[0]
	require.Empty(t, m.Dial().AwaitClose())
}
