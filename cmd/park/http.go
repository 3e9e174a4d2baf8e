package main

import (
	"github.com/spf13/pflag"

	"github.com/park/park/internal/server"
)

type httpOptions struct{ address string }

func (o *httpOptions) declare(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "http", "", "`address` of the console, metrics and health checks, or off (default: loopback, at the client port plus 1000)")
}

// A webPort opens before the server starts, so that a busy port changes nothing on disk.
type webPort struct{}

func (o *httpOptions) listen(*server.Config) (*webPort, error) { return &webPort{}, nil }

func (w *webPort) serve(*server.Server) {}

// close may be called twice.
func (w *webPort) close() {}
