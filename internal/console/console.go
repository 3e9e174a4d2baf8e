// Package console is a member's HTTP port: the web console, metrics, health checks and profiles.
package console

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/park/park/internal/server"
)

// Config describes the HTTP port.
type Config struct {
	Profiling bool
	Logger    *slog.Logger
}

// A Console serves one member's HTTP port.
type Console struct {
	http *http.Server
}

// Start serves on the listener until Close.
func Start(member *server.Server, listener net.Listener, config Config) *Console {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := member.Ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if config.Profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	c := &Console{http: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = c.http.Serve(member.Secure(listener)) }()
	return c
}

// Close closes the port and its connections.
func (c *Console) Close() { _ = c.http.Close() }
