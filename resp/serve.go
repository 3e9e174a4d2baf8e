package resp

import (
	"net"
	"sync"
	"time"
	"unsafe"

	"github.com/tidwall/redcon"
)

const (
	maxPipelineBytes = 256 << 10
	acceptRetryDelay = 50 * time.Millisecond
)

// A Handler serves one connection, and writes its own replies to the Conn.
type Handler interface {
	// Serve answers commands that arrived together, and reports whether to go on.
	// It may keep the strings, but not the slices.
	Serve(pipeline [][]string) bool
	// Closed is called once, after the last Serve.
	Closed()
}

// Serve runs a Handler for each connection until the listener is closed, then
// closes the connections and waits for their Handlers. To turn a connection away,
// accept returns nil; it must not block.
func Serve(listener net.Listener, accept func(*Conn) Handler) error {
	var open sync.WaitGroup
	defer open.Wait()
	server := redcon.NewServer("",
		func(conn redcon.Conn, first redcon.Command) { pipelineOf(conn).add(first, conn.ReadPipeline()) },
		func(conn redcon.Conn) bool {
			guarded, _ := conn.NetConn().(*Conn)
			handler := accept(guarded)
			if handler == nil {
				return false
			}
			open.Add(1)
			conn.SetContext(&pipeline{conn: guarded, handler: handler})
			return true
		},
		func(conn redcon.Conn, _ error) {
			go func() { // redcon holds its one mutex here
				defer open.Done()
				pipelineOf(conn).handler.Closed()
			}()
		})
	// Out of file descriptors, redcon would retry in a tight loop.
	server.AcceptError = func(error) { time.Sleep(acceptRetryDelay) }
	return server.Serve(guardedListener{listener})
}

type guardedListener struct{ net.Listener }

func (l guardedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn}, nil
}

// A pipeline gathers commands across redcon's 4 KiB reads, so that all that has
// arrived shares one trip through the log.
type pipeline struct {
	conn     *Conn
	handler  Handler
	commands [][]string
	words    []string // backs commands
	bytes    int
}

func pipelineOf(conn redcon.Conn) *pipeline {
	p, _ := conn.Context().(*pipeline)
	return p
}

func (p *pipeline) add(first redcon.Command, rest []redcon.Command) {
	p.append(first)
	for _, command := range rest {
		p.append(command)
	}
	if p.conn.pending -= 1 + len(rest); p.conn.pending > 0 && p.bytes < maxPipelineBytes {
		return
	}
	if !p.handler.Serve(p.commands) {
		p.conn.Hangup()
	}
	clear(p.words)
	clear(p.commands)
	p.commands, p.words = p.commands[:0], p.words[:0]
	if p.bytes > maxReadBytes {
		p.commands, p.words = nil, nil
	}
	p.bytes = 0
}

func (p *pipeline) append(command redcon.Command) {
	start := len(p.words)
	for _, arg := range command.Args {
		// redcon gives each command a copy of its bytes and never touches it again.
		p.words = append(p.words, unsafe.String(unsafe.SliceData(arg), len(arg))) //nolint:gosec // as above
	}
	p.commands = append(p.commands, p.words[start:len(p.words):len(p.words)])
	p.bytes += len(command.Raw)
}
