package console

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostNames keep out a site that points its own name at this port (DNS rebinding).
type hostNames []string

func newHostNames(advertised string, others []string) hostNames {
	names := hostNames{"localhost", hostName(advertised)}
	for _, other := range others {
		names = append(names, hostName(other))
	}
	return names
}

// hostName reduces HOST, HOST:PORT or a URL to the host.
func hostName(address string) string {
	address = strings.ToLower(strings.TrimSpace(address))
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		address = parsed.Host
	}
	return strings.TrimSuffix((&url.URL{Host: address}).Hostname(), ".")
}

func (names hostNames) only(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !slices.Contains(names, name) {
			http.Error(w, fmt.Sprintf("this member does not answer to the name %q: add it to --http-host", name), http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sameOriginOnly refuses what another site's page asks for. Reads are refused too, because they cause work.
func sameOriginOnly(next http.Handler) http.Handler {
	var protection http.CrossOriginProtection
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asWrite := *r
		asWrite.Method = http.MethodPost
		if err := protection.Check(&asWrite); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func withSafeHeaders(next http.Handler) http.Handler {
	// With Trusted Types required and none defined, the browser refuses to turn any string into markup.
	const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
