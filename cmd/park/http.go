package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/console"
	"github.com/park/park/internal/server"
)

// httpPortOffset leads from the client port to the default HTTP port.
const httpPortOffset = 1000

type httpOptions struct {
	address   string
	hosts     []string
	profiling bool
}

func (o *httpOptions) declare(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "http", "", "`address` of the console, metrics and health checks, or off (default: loopback, at the client port plus 1000)")
	flags.StringSliceVar(&o.hosts, "http-host", nil, "`NAME,...` by which browsers and Prometheus reach the HTTP port, besides IP addresses, localhost and the host of --advertise")
	flags.BoolVar(&o.profiling, "pprof", false, "serve Go's profiles to administrators at /debug/pprof/ on the HTTP port")
}

// resolve returns the address to listen on, or "" for none.
func (o *httpOptions) resolve(clientAddress string) (string, error) {
	switch address := strings.TrimSpace(o.address); {
	case strings.EqualFold(address, "off"):
		return "", nil
	case address != "":
		return address, nil
	}
	listen, err := peer.ParseAddress(clientAddress)
	if err != nil {
		return "", fmt.Errorf("--listen: %w", err)
	}
	_, digits, _ := net.SplitHostPort(listen.Client) // ParseAddress has checked both parts
	port, _ := strconv.Atoi(digits)
	switch {
	case port == 0:
		return "", nil
	case port+httpPortOffset > math.MaxUint16:
		return "", fmt.Errorf("--listen %s leaves no room for the HTTP port: give --http ADDRESS or --http off", clientAddress)
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port+httpPortOffset)), nil
}

// A webPort opens before the server starts, so that a busy port changes nothing on disk.
type webPort struct {
	config   console.Config
	listener net.Listener // nil if HTTP is off
	console  *console.Console
}

func (o *httpOptions) listen(config *server.Config) (*webPort, error) {
	address, err := o.resolve(config.Listen)
	switch {
	case err != nil:
		return nil, err
	case address == "" && o.profiling:
		return nil, errors.New("--pprof needs the HTTP port: give --http ADDRESS")
	case address == "":
		return &webPort{}, nil
	}
	listener, err := config.OpenPort("--http", address)
	if err != nil {
		return nil, fmt.Errorf("the HTTP port: %w", err)
	}
	return &webPort{listener: listener, config: console.Config{
		Hosts: append([]string{address}, o.hosts...), Profiling: o.profiling, ValueBytes: config.Limits.ValueBytes, Logger: config.Logger,
	}}, nil
}

func (w *webPort) serve(s *server.Server) {
	if w.listener != nil {
		w.console = console.Start(s, w.listener, w.config)
		w.config.Logger.Info("the console, metrics and health checks are on the HTTP port", "address", w.listener.Addr().String())
	}
}

// close may be called twice.
func (w *webPort) close() {
	if w.console != nil {
		w.console.Close()
	} else if w.listener != nil {
		_ = w.listener.Close()
	}
}
