package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"
)

// reloadInterval is how soon new connections get a renewed certificate.
const reloadInterval = time.Second

// TLSFiles are PEM files. With them every port speaks only TLS, and members check each other's certificates.
type TLSFiles struct {
	Certificate string
	Key         string
	CA          string // signs the members' certificates
}

// A keyring holds what the files held when they were last sound.
type keyring struct {
	files TLSFiles
	log   *slog.Logger

	mu          sync.Mutex
	readAt      time.Time
	failure     string
	certificate tls.Certificate
	members     *x509.CertPool
}

// openKeyring returns nil if TLS is off.
func openKeyring(files TLSFiles, log *slog.Logger) (*keyring, error) {
	if files == (TLSFiles{}) {
		return nil, nil //nolint:nilnil // a nil keyring is the working "off"
	}
	if files.Certificate == "" || files.Key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	k := &keyring{files: files, log: log}
	if err := k.read(); err != nil || files.CA == "" {
		return k, err
	}
	if err := k.checkOwn(); err != nil {
		log.Warn("other members will refuse --tls-cert: --tls-ca must sign it for both serverAuth and clientAuth", "reason", err)
	}
	return k, nil
}

func (k *keyring) read() error {
	k.readAt = time.Now()
	certificate, err := tls.LoadX509KeyPair(k.files.Certificate, k.files.Key)
	if err != nil {
		return fmt.Errorf("cannot load --tls-cert and --tls-key: %w", err)
	}
	members := x509.NewCertPool() // never the system's: any public certificate would pass for a member
	if k.files.CA != "" {
		pem, err := os.ReadFile(k.files.CA)
		if err != nil {
			return fmt.Errorf("cannot load --tls-ca: %w", err)
		}
		if !members.AppendCertsFromPEM(pem) {
			return fmt.Errorf("--tls-ca %s holds no PEM certificate", k.files.CA)
		}
	}
	k.certificate, k.members = certificate, members
	return nil
}

// checkOwn says what other members would hold against the certificate. Their alerts do not.
func (k *keyring) checkOwn() error {
	options := x509.VerifyOptions{Roots: k.members, Intermediates: x509.NewCertPool()}
	for _, der := range k.certificate.Certificate[1:] {
		intermediate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		options.Intermediates.AddCert(intermediate)
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options.KeyUsages = []x509.ExtKeyUsage{usage}
		if _, err := k.certificate.Leaf.Verify(options); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyring) config(clientAuth tls.ClientAuthType) *tls.Config {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.readAt) > reloadInterval {
		if err := k.read(); err == nil {
			k.failure = ""
		} else if err.Error() != k.failure {
			k.failure = err.Error()
			k.log.Warn("keeping the old certificate", "error", err)
		}
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{k.certificate},
		ClientAuth: clientAuth, ClientCAs: k.members, RootCAs: k.members,
	}
}

func (k *keyring) secure(listener net.Listener, clientAuth tls.ClientAuthType) net.Listener {
	if k == nil || listener == nil {
		return listener
	}
	return tls.NewListener(listener, &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return k.config(clientAuth), nil },
	})
}

// connect dials another member's peer port.
func (k *keyring) connect(ctx context.Context, address string) (net.Conn, error) {
	if k == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: k.config(tls.NoClientCert)}).DialContext(ctx, "tcp", address)
}

// Secure puts the client port's TLS, if it has any, on another listener.
func (s *Server) Secure(listener net.Listener) net.Listener {
	return s.keyring.secure(listener, tls.NoClientCert)
}
