package pubsub

import (
	"bufio"
	"net"
	"sync"
)

// frameOverheadBytes is what queueing a frame costs beside its bytes.
const frameOverheadBytes = 40

// An item is a frame, which connections share and so never change, or a stream of frames that are made as they are written.
type item struct {
	frame  []byte
	stream func(*bufio.Writer)
	bytes  int // that it counts as
}

// An Outbox is everything that one connection is sent. Whoever pushes never waits:
// a connection that lets too much pile up is closed.
type Outbox struct {
	conn       net.Conn
	limitBytes int
	overflowed func()

	writeMu sync.Mutex

	mu       sync.Mutex
	items    []item
	held     []item
	holding  bool
	bytes    int // queued or being written
	draining bool
	closed   bool
}

// NewOutbox returns the outbox of conn. overflowed is called if the limit closes it.
func NewOutbox(conn net.Conn, limitBytes int, overflowed func()) *Outbox {
	return &Outbox{conn: conn, limitBytes: limitBytes, overflowed: overflowed}
}

// Push queues a message.
func (o *Outbox) Push(frame []byte) { o.push(item{frame: frame, bytes: len(frame)}, false) }

// PushAfterReplies queues a message that must not overtake the replies being made.
func (o *Outbox) PushAfterReplies(frame []byte) { o.push(item{frame: frame, bytes: len(frame)}, true) }

// pushStream queues messages whose source, which all its readers share, takes sourceBytes.
// However large that is, a reader that keeps up has room for it.
func (o *Outbox) pushStream(sourceBytes int, stream func(*bufio.Writer)) {
	o.push(item{stream: stream, bytes: min(sourceBytes, o.limitBytes/4)}, false)
}

func (o *Outbox) push(it item, afterReplies bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes += it.bytes + frameOverheadBytes
	switch {
	case o.closed:
	case o.bytes > o.limitBytes:
		o.closeLocked()
		o.overflowed()
	case afterReplies && o.holding:
		o.held = append(o.held, it)
	default:
		o.items = append(o.items, it)
		o.startDraining()
	}
}

func (o *Outbox) startDraining() {
	if !o.draining && len(o.items) > 0 {
		o.draining = true
		go o.drain()
	}
}

// Hold says that replies are being made, until the next Reply.
func (o *Outbox) Hold() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding = true
}

// Reply writes replies, in any number of parts, after the messages that are queued, and waits until that is done.
func (o *Outbox) Reply(parts ...[]byte) error {
	o.writeMu.Lock()
	defer o.writeMu.Unlock()
	o.mu.Lock()
	earlier := o.items
	o.items, o.held, o.holding = o.held, nil, false
	o.startDraining()
	o.mu.Unlock()
	err := o.write(earlier)
	for i := 0; i < len(parts) && err == nil; i++ {
		if len(parts[i]) > 0 {
			_, err = o.conn.Write(parts[i])
		}
	}
	return err
}

func (o *Outbox) drain() {
	for more := true; more; {
		o.writeMu.Lock()
		o.mu.Lock()
		items := o.items
		more = len(items) > 0
		o.items, o.draining = nil, more
		o.mu.Unlock()
		if o.write(items) != nil {
			o.Close()
		}
		o.writeMu.Unlock()
	}
}

func (o *Outbox) write(items []item) (err error) {
	if len(items) == 0 {
		return nil
	}
	size := 0
	for _, it := range items {
		size += it.bytes
	}
	if len(items) == 1 && items[0].stream == nil {
		_, err = o.conn.Write(items[0].frame)
	} else {
		w := bufio.NewWriterSize(o.conn, min(size, 64<<10))
		for _, it := range items {
			if _, failure := w.Write(it.frame); failure == nil && it.stream != nil {
				it.stream(w)
			}
		}
		err = w.Flush() // it reports any earlier failure too
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= size + len(items)*frameOverheadBytes
	return err
}

// Close drops what is queued and closes the connection, without waiting.
func (o *Outbox) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLocked()
}

func (o *Outbox) closeLocked() {
	if !o.closed {
		o.closed, o.items, o.held = true, nil, nil
		go func() { _ = o.conn.Close() }() // TLS says goodbye first, which can block
	}
}
