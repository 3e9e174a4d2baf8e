package harness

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
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// An Authority signs certificates for a test.
type Authority struct {
	File string // has its certificate

	t           testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes one with a key of its own.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t, File: filepath.Join(t.TempDir(), "ca.pem")}
	a.certificate, a.key = a.sign(a.File, &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return a
}

func (a *Authority) sign(file string, template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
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

func (a *Authority) write(file, kind string, der []byte) {
	require.NoError(a.t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

// CertificateFile is where Issue puts the member's certificate.
func (m *Member) CertificateFile() string { return filepath.Join(m.Dir, "cert.pem") }

func (m *Member) keyFile() string { return filepath.Join(m.Dir, "key.pem") }

// Issue replaces a member's certificate and key. With no usages it is good for all.
func (a *Authority) Issue(m *Member, name string, usages ...x509.ExtKeyUsage) {
	_, key := a.sign(m.CertificateFile(), &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: usages,
	})
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	a.write(m.keyFile(), "PRIVATE KEY", der)
}

// Trust returns what a client needs to accept its certificates.
func (a *Authority) Trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// Options describe a cluster that speaks only TLS, with the password "pw".
func (a *Authority) Options(members int, flags ...string) Options {
	return Options{
		Members: members, Password: "pw", Flags: flags,
		Client: func(options *redis.Options) { options.TLSConfig = a.Trust() },
		Prepare: func(m *Member) {
			a.Issue(m, m.Name)
			m.Flags = append(m.Flags, "--tls-cert", m.CertificateFile(), "--tls-key", m.keyFile(), "--tls-ca", a.File)
		},
	}
}
