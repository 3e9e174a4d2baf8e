// Package console is a member's HTTP port: the web console, metrics, health checks and profiles.
//
// The console has no powers of its own. Each request logs in to the member as its
// user, over a connection in memory, and sends the commands that any client could.
package console

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/park/park/internal/server"
)

const (
	// patience bounds each read from a browser or from the member, and each write to them.
	patience       = 30 * time.Second
	maxHeaderBytes = 64 << 10
)

//go:embed web
var embedded embed.FS

// Config describes the HTTP port.
type Config struct {
	// Hosts are the names that browsers may use for the port, besides IP addresses,
	// localhost and the name that the member advertises.
	Hosts      []string
	Profiling  bool
	ValueBytes int64 // the largest value
	Logger     *slog.Logger
}

// A Console serves one member's HTTP port.
type Console struct {
	config  Config
	member  *server.Server
	pipes   *pipeListener
	passes  passes
	pulse   pulse
	http    *http.Server
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start serves on the listener until Close, which must come before the member's.
func Start(member *server.Server, listener net.Listener, config Config) *Console {
	ctx, stop := context.WithCancel(context.Background())
	c := &Console{config: config, member: member, pipes: newPipeListener(), passes: newPasses(), stop: stop}
	metrics := member.Measure()
	c.http = &http.Server{
		Handler: c.routes(metrics), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: patience, WriteTimeout: patience, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug), // mostly the failed handshakes of port checks
	}
	member.Serve(c.pipes)
	c.workers.Go(func() { c.pulse.follow(ctx, metrics) })
	c.workers.Go(func() {
		if err := c.http.Serve(member.Secure(listener)); ctx.Err() == nil {
			config.Logger.Error("the HTTP port has failed", "error", err)
		}
	})
	return c
}

// Close closes the port and its connections.
func (c *Console) Close() {
	c.stop()
	_ = c.http.Close()
	c.workers.Wait()
}

func (c *Console) routes(metrics *server.Metrics) http.Handler {
	private := http.NewServeMux()
	for pattern, answer := range map[string]handler{
		"POST /api/login":     asJSON(c.logIn),
		"GET /api/status":     asJSON(status),
		"GET /api/cluster":    asJSON(c.cluster),
		"GET /api/domains":    asJSON(listDomains),
		"GET /api/nodes":      asJSON(listNodes),
		"GET /api/node":       asJSON(describeNode),
		"PUT /api/node":       c.editNode,
		"GET /api/locks":      asJSON(listLocks),
		"GET /api/lock":       asJSON(describeLock),
		"DELETE /api/lock":    breakLock,
		"GET /api/sessions":   asJSON(listSessions),
		"GET /api/session":    asJSON(describeSession),
		"DELETE /api/session": endSession,
		"GET /api/changes":    followChanges,
	} {
		private.Handle(pattern, c.asUser(answer))
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	private.Handle("GET /metrics", c.asUser(forUsers(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))))
	private.Handle("/debug/pprof/", c.asUser(forAdministrators(c.profiles())))

	web, _ := fs.Sub(embedded, "web") // it fails only for a malformed name
	mux := http.NewServeMux()
	// A probe sends whatever Host it is told to, and learns nothing from these.
	mux.HandleFunc("GET /livez", probe(func() error { return nil }))
	mux.HandleFunc("GET /readyz", probe(c.member.Ready))
	hosts := newHostNames(c.member.Advertised(), c.config.Hosts)
	mux.Handle("/", hosts.only(http.FileServerFS(web)))
	for _, path := range []string{"/api/", "/metrics", "/debug/pprof/"} {
		mux.Handle(path, hosts.only(sameOriginOnly(private)))
	}
	return withSafeHeaders(mux)
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

func (c *Console) profiles() http.Handler {
	if !c.config.Profiling {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "profiling is off: start the member with --pprof", http.StatusNotFound)
		})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}
