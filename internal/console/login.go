package console

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

const passLifetime = 12 * time.Hour

// credentials are what AUTH takes. With no user, the connection does not log in.
type credentials struct{ user, password string }

// passes spare a browser from keeping a password. A pass is the credentials, sealed
// with a key that only this process has, so the member still judges every request.
type passes struct{ aead cipher.AEAD }

func newPasses() passes {
	var key [32]byte
	_, _ = rand.Read(key[:]) // none of these three can fail
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return passes{aead}
}

func (p passes) issue(c credentials, now time.Time) string {
	plain := wire.Buf{}.Int(now.Add(passLifetime).Unix()).Text(c.user).Text(c.password)
	return base64.RawURLEncoding.EncodeToString(p.aead.Seal(nil, nil, plain, nil)) //nolint:gosec // the AEAD makes the nonce
}

func (p passes) open(pass string, now time.Time) (credentials, error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(pass) // a malformed pass does not open either
	plain, err := p.aead.Open(nil, nil, sealed, nil)
	if r := wire.Read(string(plain)); err == nil && now.Unix() < r.Int() {
		return credentials{user: r.Text(), password: r.Text()}, nil
	}
	return credentials{}, resp.NoAuth.Errorf("the login has expired, or the member has restarted")
}

// credentialsOf reads a pass, or the basic authentication of the login form, curl and Prometheus.
func (p passes) credentialsOf(r *http.Request) (credentials, error) {
	if pass, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return p.open(pass, time.Now())
	}
	user, password, ok := r.BasicAuth()
	if !ok {
		return credentials{}, nil
	}
	if user = cmp.Or(strings.TrimSpace(user), acl.DefaultUser); user == acl.DefaultUser {
		password = strings.TrimSpace(password) // as the member does when it reads this one
	}
	return credentials{user, password}, nil
}

func (c *Console) logIn(v *visit) (pass string, err error) {
	return c.passes.issue(v.credentials, time.Now()), nil
}

func forUsers(next http.Handler) handler {
	return func(w http.ResponseWriter, v *visit) error {
		next.ServeHTTP(w, v.request)
		return nil
	}
}

func forAdministrators(next http.Handler) handler {
	return func(w http.ResponseWriter, v *visit) error {
		// Only an administrator may send this, and it needs no leader.
		if err := v.client.ClientList(v.ctx).Err(); err != nil {
			return err
		}
		return forUsers(next)(w, v)
	}
}
