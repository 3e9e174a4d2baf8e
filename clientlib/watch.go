package clientlib

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"
)

const (
	pageSize = 1000
	// pollWait ends each wait, so that a quiet domain's cursor keeps up with the history.
	pollWait = 5 * time.Second
)

// A WatchOption changes what a watch follows.
type WatchOption func(*watcher)

// From starts a watch after this revision, with no listing.
func From(revision int64) WatchOption {
	return func(w *watcher) { w.cursor, w.needs = revision, "" }
}

// OnlyNode limits a watch to the node of this name.
func OnlyNode(name string) WatchOption { return func(w *watcher) { w.node = name } }

// Category makes a watch follow every domain whose name starts with the one given, such as "shop.".
func Category() WatchOption { return func(w *watcher) { w.category = true } }

// Watch yields a [Listed] event with all that a domain holds, and then every later change,
// in order, with no gap and no repeat. It outlasts any outage. If it falls behind the server's
// history it says so with [Relisted]. An error, such as that of ctx, is the last thing yielded.
func (c *Client) Watch(ctx context.Context, domain string, options ...WatchOption) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		w := c.newWatcher(domain, options)
		for {
			events, err := w.await(ctx)
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Listen calls listener with each event of a [Client.Watch], until it returns false or the watch fails.
func (c *Client) Listen(ctx context.Context, domain string, listener func(Event) (goOn bool), options ...WatchOption) error {
	for event, err := range c.Watch(ctx, domain, options...) {
		if err != nil || !listener(event) {
			return err
		}
	}
	return nil
}

type watcher struct {
	client   *Client
	domain   string
	node     string
	category bool
	cursor   int64     // every event up to here has been returned
	needs    EventType // the listing that must come next, if any
}

func (c *Client) newWatcher(domain string, options []WatchOption) *watcher {
	w := &watcher{client: c, domain: domain, needs: Listed}
	for _, apply := range options {
		apply(w)
	}
	return w
}

// await is next, through any outage.
func (w *watcher) await(ctx context.Context) (events []Event, err error) {
	err = insist(ctx, func() (err error) {
		events, err = w.next(ctx)
		return err
	})
	return events, err
}

// next returns a listing, or whole transactions, or after a quiet while nothing.
func (w *watcher) next(ctx context.Context) (events []Event, err error) {
	for {
		if w.needs == "" {
			events, err = w.changes(ctx, Wait(pollWait))
		} else {
			events, err = w.list(ctx)
		}
		if !errors.Is(err, ErrCompacted) {
			return events, err
		}
		w.needs = cmp.Or(w.needs, Relisted)
	}
}

func (w *watcher) changes(ctx context.Context, options ...Option) ([]Event, error) {
	if w.category {
		options = append(options, AsPrefix())
	}
	changes, err := w.client.Changes(ctx, w.domain, w.cursor, append(options, Count(pageSize))...)
	w.cursor = max(w.cursor, changes.AsOf)
	return slices.DeleteFunc(changes.Events, func(e Event) bool { return w.node != "" && e.Name != w.node }), err
}

// list reads pages that may each be from another moment. Replaying over them what changed
// meanwhile gives the state at one revision.
func (w *watcher) list(ctx context.Context) ([]Event, error) {
	var err error
	if w.cursor, err = w.revision(ctx); err != nil {
		return nil, err
	}
	domains := []string{w.domain}
	if w.category {
		if domains, err = w.client.Domains(ctx, Prefix(w.domain)); err != nil {
			return nil, err
		}
	}
	state := entries{}
	for _, domain := range domains {
		if err := w.read(ctx, domain, state); err != nil {
			return nil, err
		}
	}
	end, err := w.revision(ctx)
	for err == nil && w.cursor < end {
		var events []Event
		events, err = w.changes(ctx)
		state.apply(events)
	}
	if err != nil {
		return nil, err
	}
	listing := Event{Type: w.needs, Entry: Entry{Revision: w.cursor}, Entries: state.sorted()}
	w.needs = ""
	return []Event{listing}, nil
}

// revision returns the cluster's, which a listing tells even when it is empty.
func (w *watcher) revision(ctx context.Context) (int64, error) {
	const beyondAll = 1 << 53
	domain := w.domain
	if w.category {
		domain += "*" // a prefix may be empty, and a name may not
	}
	listing, err := w.client.List(ctx, domain, After(beyondAll))
	return listing.AsOf, err
}

func (w *watcher) read(ctx context.Context, domain string, into entries) error {
	add := func(n Node) {
		into[Path{n.Domain, n.Name}] = Entry{Domain: n.Domain, Name: n.Name, Value: n.Value, Version: n.Version, Revision: n.Revision}
	}
	if w.node != "" {
		n, exists, err := w.client.Latest(ctx, domain, w.node, 0)
		if exists {
			add(n)
		}
		return err
	}
	for after := int64(0); ; {
		page, err := w.client.List(ctx, domain, After(after), Count(pageSize))
		for _, n := range page.Nodes {
			add(n)
			after = n.Created
		}
		if !page.More {
			return err
		}
	}
}

// entries is the state that a run of events leads to.
type entries map[Path]Entry

func (state entries) apply(events []Event) {
	for _, event := range events {
		switch event.Type {
		case Listed, Relisted:
			clear(state)
			for _, entry := range event.Entries {
				state[entry.path()] = entry
			}
		case Created, Updated:
			state[event.path()] = event.Entry
		case Deleted:
			delete(state, event.path())
		}
	}
}

func (state entries) sorted() []Entry {
	return slices.SortedFunc(maps.Values(state), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name))
	})
}
