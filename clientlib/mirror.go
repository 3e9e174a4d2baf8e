package clientlib

import (
	"context"
	"slices"
	"sync"
)

// A Mirror is a live local copy of a domain. It always shows a state that the domain
// really had, never part of a transaction. During an outage it keeps the last one.
type Mirror struct {
	domain  string
	end     context.CancelCauseFunc
	stopped chan struct{}

	mu       sync.Mutex
	state    entries
	sorted   []Entry // of state, made when first asked for and never modified
	revision int64
	changed  chan struct{} // closed and replaced at each change; closed for good with err
	err      error
}

// Mirror copies a domain, and keeps the copy up to date until it is closed.
func (c *Client) Mirror(ctx context.Context, domain string) (*Mirror, error) {
	return c.mirror(ctx, domain)
}

func (c *Client) mirror(ctx context.Context, domain string, options ...WatchOption) (*Mirror, error) {
	w := c.newWatcher(domain, options)
	listing, err := w.next(ctx)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancelCause(c.life)
	m := &Mirror{domain: domain, end: end, stopped: make(chan struct{}), state: entries{}, changed: make(chan struct{})}
	m.apply(listing)
	c.spawn(func() { m.follow(life, w) })
	return m, nil
}

func (m *Mirror) follow(ctx context.Context, w *watcher) {
	defer close(m.stopped)
	events, err := w.await(ctx)
	for ; err == nil; events, err = w.await(ctx) {
		m.apply(events)
	}
	if ctx.Err() != nil {
		err = ErrClosed
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.err = err
	close(m.changed)
}

func (m *Mirror) apply(events []Event) {
	if len(events) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.apply(events)
	m.sorted, m.revision = nil, events[len(events)-1].Revision
	close(m.changed)
	m.changed = make(chan struct{})
}

// Get returns the node of this name, if there is one.
func (m *Mirror) Get(name string) (Entry, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, ok := m.state[Path{m.domain, name}]
	return entry, ok
}

// Entries returns all nodes, sorted by name.
func (m *Mirror) Entries() []Entry { return slices.Clone(m.view()) }

func (m *Mirror) view() []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sorted == nil {
		m.sorted = m.state.sorted()
	}
	return m.sorted
}

// Revision returns a revision at which the domain was as the copy is.
func (m *Mirror) Revision() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.revision
}

// Until calls done now and after each change, and returns once it is true, ctx ends or the
// mirror stops. To read your own write, wait until Revision reaches that of its receipt.
func (m *Mirror) Until(ctx context.Context, done func() bool) error {
	for {
		m.mu.Lock()
		changed, err := m.changed, m.err
		m.mu.Unlock()
		if done() {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return contextError(ctx)
		}
	}
}

// Err returns why the copy is no longer kept up to date, such as [ErrClosed] or [ErrDenied], or nil.
func (m *Mirror) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// Close stops the updates. The last state can still be read.
func (m *Mirror) Close() {
	m.end(ErrClosed)
	<-m.stopped
}
