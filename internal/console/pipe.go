package console

import (
	"context"
	"net"
	"slices"
)

// A pipeListener gives the member connections that exist only in memory.
type pipeListener struct {
	arrivals chan net.Conn
	closed   <-chan struct{}
	close    context.CancelFunc
}

func newPipeListener() *pipeListener {
	ctx, cancel := context.WithCancel(context.Background())
	return &pipeListener{arrivals: make(chan net.Conn), closed: ctx.Done(), close: cancel}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.close()
	return nil
}

func (l *pipeListener) Addr() net.Addr { return address("console") }

// dial connects in the name of a browser, whose address is then what the member logs and lists.
func (l *pipeListener) dial(browser string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.arrivals <- memberEnd{far, address(browser)}:
		sent := make(chan struct{})
		close(sent)
		return &consoleEnd{near, sent}, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

type address string

func (address) Network() string  { return "pipe" }
func (a address) String() string { return string(a) }

type memberEnd struct {
	net.Conn
	browser address
}

func (e memberEnd) RemoteAddr() net.Addr { return e.browser }

type consoleEnd struct {
	net.Conn
	sent chan struct{} // closes once the latest write is through
}

// Write does not wait. A pipe has no buffer, so the member, answering the start of a
// long pipeline, and the client, still sending its end, would wait for each other.
func (e *consoleEnd) Write(p []byte) (int, error) {
	data, earlier, sent := slices.Clone(p), e.sent, make(chan struct{})
	e.sent = sent
	go func() {
		defer close(sent)
		<-earlier
		_, _ = e.Conn.Write(data) // a failure shows in the next read
	}()
	return len(p), nil
}
