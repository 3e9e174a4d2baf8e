package pubsub

import (
	"bufio"
	"net"
	"sync"
)

// frameOverheadBytes is what queueing a frame costs beside its bytes.
const frameOverheadBytes = 24

// An Outbox is everything that one connection is sent. Whoever pushes never waits:
// a connection that lets too much pile up is closed.
type Outbox struct {
	conn       net.Conn
	limitBytes int
	overflowed func()

	writeMu sync.Mutex

	mu       sync.Mutex
	frames   [][]byte // shared between connections, so never changed
	held     [][]byte
	holding  bool
	reserved []*reservation // oldest first
	bytes    int            // queued or being written
	draining bool
	closed   bool
}

// NewOutbox returns the outbox of conn. overflowed is called if the limit closes it.
func NewOutbox(conn net.Conn, limitBytes int, overflowed func()) *Outbox {
	return &Outbox{conn: conn, limitBytes: limitBytes, overflowed: overflowed}
}

// Push queues a message.
func (o *Outbox) Push(frame []byte) { o.push(frame, false) }

// PushAfterReplies queues a message that must not overtake the replies being made.
func (o *Outbox) PushAfterReplies(frame []byte) { o.push(frame, true) }

func (o *Outbox) push(frame []byte, afterReplies bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case !o.admit(frame):
	case afterReplies && o.holding:
		o.held = append(o.held, frame)
	case len(o.reserved) > 0:
		last := o.reserved[len(o.reserved)-1]
		last.later = append(last.later, frame)
	default:
		o.frames = append(o.frames, frame)
		o.startDraining()
	}
}

// admit counts a frame, and reports whether the outbox is still open.
func (o *Outbox) admit(frame []byte) bool {
	if o.bytes += len(frame) + frameOverheadBytes; !o.closed && o.bytes > o.limitBytes {
		o.closeLocked()
		o.overflowed()
	}
	return !o.closed
}

func (o *Outbox) startDraining() {
	if !o.draining && !o.closed && len(o.frames) > 0 {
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
	o.awaitReserved() // the reply to a SUBSCRIBE may be among the messages
	o.writeMu.Lock()
	defer o.writeMu.Unlock()
	o.mu.Lock()
	earlier := o.frames
	o.frames, o.held, o.holding = o.held, nil, false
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
		frames := o.frames
		more = len(frames) > 0
		o.frames, o.draining = nil, more
		o.mu.Unlock()
		if o.write(frames) != nil {
			o.Close()
		}
		o.writeMu.Unlock()
	}
}

func (o *Outbox) write(frames [][]byte) (err error) {
	if len(frames) == 0 {
		return nil
	}
	size := 0
	for _, frame := range frames {
		size += len(frame)
	}
	if len(frames) == 1 {
		_, err = o.conn.Write(frames[0])
	} else {
		w := bufio.NewWriterSize(o.conn, min(size, 64<<10))
		for _, frame := range frames {
			_, _ = w.Write(frame) // Flush reports it
		}
		err = w.Flush()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= size + len(frames)*frameOverheadBytes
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
		o.closed, o.frames, o.held = true, nil, nil
		go func() { _ = o.conn.Close() }() // TLS says goodbye first, which can block
	}
}
