package clientlib

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Barrier holds waiters back for as long as its node exists.
type Barrier struct {
	client *Client
	path   Path
}

// Barrier returns the barrier at this node. It sends nothing.
func (c *Client) Barrier(domain, node string) *Barrier { return &Barrier{c, Path{domain, node}} }

// Raise puts the barrier up. With [TTL], or [Heartbeat] and [As], it falls if its owner dies.
func (b *Barrier) Raise(ctx context.Context, options ...Option) error {
	return asOK(b.client.Set(ctx, b.path.Domain, b.path.Name, "raised", options...))
}

// Lower lets all waiters go, even if it is raised again at once.
func (b *Barrier) Lower(ctx context.Context, options ...Option) error {
	return asOK(b.client.write(ctx, options, "PARK.DEL", b.path.Domain, b.path.Name))
}

// Wait returns once the barrier is down. It outlasts any outage.
func (b *Barrier) Wait(ctx context.Context) error {
	var first Node
	return insist(ctx, func() error {
		for revision := first.Revision; ; {
			wait := Wait(pollWait)
			if first.Revision == 0 {
				wait = Wait(0)
			}
			n, changed, err := b.client.Latest(ctx, b.path.Domain, b.path.Name, revision, wait)
			if changed {
				if revision = n.Revision; first.Revision == 0 {
					first = n
				}
			}
			if err != nil || revision == 0 || (changed && n.Created != first.Created) {
				return err
			}
		}
	})
}

// The values of a double barrier's nodes.
const (
	entered = "entered"
	leaving = "leaving"
)

// A DoubleBarrier lets a group start a piece of work together and finish it together, round
// after round. A participant whose session ends counts as having left. It stands for one
// participant, and is for one goroutine.
type DoubleBarrier struct {
	session *Session
	domain  string
	size    int
	node    string // between Enter and Leave
}

// DoubleBarrier returns a place in a group of size, which needs the domain to itself. It sends nothing.
func (s *Session) DoubleBarrier(domain string, size int) *DoubleBarrier {
	return &DoubleBarrier{session: s, domain: domain, size: size}
}

// Enter waits until the whole group has entered. If it fails, the participant is not counted.
func (b *DoubleBarrier) Enter(ctx context.Context) error {
	switch {
	case b.size < 1:
		return fmt.Errorf("park: a double barrier's size must be at least 1, not %d", b.size)
	case b.node != "":
		return errors.New("park: Enter was called twice with no Leave")
	}
	b.node = fmt.Sprintf("%d-%d", b.session.id, b.session.serial.Add(1))
	err := b.announce(ctx, entered, func(group []Entry, since int64) bool {
		inside := 0
		for _, peer := range group {
			if peer.Value == entered {
				inside++
			} else if peer.Revision > since {
				return true // it saw the group complete; those that left earlier are of the last round
			}
		}
		return inside >= b.size
	})
	if err != nil {
		b.withdraw()
	}
	return err
}

// Leave waits until the whole group is leaving. Even if it fails, the participant has left.
func (b *DoubleBarrier) Leave(ctx context.Context) error {
	if b.node == "" {
		return errors.New("park: Leave was called with no Enter")
	}
	defer b.withdraw()
	return b.announce(ctx, leaving, func(group []Entry, since int64) bool {
		return !slices.ContainsFunc(group, func(peer Entry) bool { return peer.Value == entered && peer.Revision < since })
	})
}

// announce writes the participant's state, at revision since, and waits until the group is ready.
func (b *DoubleBarrier) announce(ctx context.Context, state string, ready func(group []Entry, since int64) bool) error {
	c := b.session.client
	return b.session.run(ctx, func(ctx context.Context) error {
		receipt, err := c.Set(ctx, b.domain, b.node, state, Heartbeat(), As(b.session))
		if err != nil {
			return err
		}
		group, err := c.Mirror(ctx, b.domain)
		if err != nil {
			return err
		}
		defer group.Close()
		return group.Until(ctx, func() bool { return ready(group.view(), receipt.Revision) })
	})
}

func (b *DoubleBarrier) withdraw() {
	s, domain, node := b.session, b.domain, b.node
	b.node = ""
	s.client.tidy(s.life, func() error { return asOK(s.client.Delete(s.life, domain, node, As(s))) })
}
