package clientlib

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
)

// JSONHooks lets a program take part in reloads. Each may be nil. They are called one at
// a time, and must not close the [LiveJSON] or its client.
type JSONHooks[T any] struct {
	// Default makes the value that the JSON is decoded over, and that stands while the node
	// is absent. Without it, an absent node is an error.
	Default func() T
	// Validate may refuse a value.
	Validate func(T) error
	// OnChange gets each good value after the first.
	OnChange func(T)
	// OnError learns why a reload was refused, or why reloading has stopped.
	OnError func(error)
}

// A LiveJSON is a node's JSON, decoded, and reloaded when it changes. A bad value
// never replaces a good one.
type LiveJSON[T any] struct {
	mirror  *Mirror
	node    string
	hooks   JSONHooks[T]
	value   atomic.Pointer[T]
	stopped chan struct{}
}

// LoadJSON reads a node as JSON, and follows it until it is closed. It fails if the first value is bad.
func LoadJSON[T any](ctx context.Context, c *Client, domain, node string, hooks JSONHooks[T]) (*LiveJSON[T], error) {
	mirror, err := c.mirror(ctx, domain, OnlyNode(node))
	if err != nil {
		return nil, err
	}
	l := &LiveJSON[T]{mirror: mirror, node: node, hooks: hooks, stopped: make(chan struct{})}
	entry, _ := mirror.Get(node)
	if err := l.load(entry); err != nil {
		mirror.Close()
		return nil, err
	}
	c.spawn(func() { l.follow(entry) })
	return l, nil
}

func (l *LiveJSON[T]) load(entry Entry) (err error) {
	var value T
	if l.hooks.Default != nil {
		value = l.hooks.Default()
	} else if entry.Revision == 0 {
		return noNode(l.mirror.domain, l.node)
	}
	if entry.Revision != 0 {
		err = json.Unmarshal([]byte(entry.Value), &value)
	}
	if err == nil && l.hooks.Validate != nil {
		err = l.hooks.Validate(value)
	}
	if err != nil {
		return fmt.Errorf("park: %s/%s at version %d: %w", l.mirror.domain, l.node, entry.Version, err)
	}
	l.value.Store(&value)
	return nil
}

func (l *LiveJSON[T]) follow(seen Entry) {
	defer close(l.stopped)
	err := l.mirror.Until(context.Background(), func() bool {
		if entry, _ := l.mirror.Get(l.node); entry.Revision != seen.Revision {
			seen = entry
			if err := l.load(entry); err != nil {
				l.report(err)
			} else if l.hooks.OnChange != nil {
				l.hooks.OnChange(l.Get())
			}
		}
		return false
	})
	if !errors.Is(err, ErrClosed) {
		l.report(err)
	}
}

func (l *LiveJSON[T]) report(err error) {
	if l.hooks.OnError != nil {
		l.hooks.OnError(err)
	}
}

// Get returns the latest good value. Its maps and slices are shared, so do not modify them.
func (l *LiveJSON[T]) Get() T { return *l.value.Load() }

// Close stops the reloads.
func (l *LiveJSON[T]) Close() {
	l.mirror.Close()
	<-l.stopped
}
