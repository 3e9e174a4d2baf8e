package clientlib

import (
	"context"
	"errors"
	"iter"
)

// An Election chooses one leader at a time, in the order that candidates stood.
type Election struct {
	session *Session
	name    string
}

// Election returns the election of this name. It sends nothing.
func (s *Session) Election(name string) *Election { return &Election{s, name} }

// Campaign waits to be elected until ctx or the session ends. Others see value, often an address.
func (e *Election) Campaign(ctx context.Context, value string) (*Leadership, error) {
	return e.stand(ctx, value, WaitForever())
}

// TryCampaign fails with [ErrBusy] where Campaign would wait.
func (e *Election) TryCampaign(ctx context.Context, value string) (*Leadership, error) {
	return e.stand(ctx, value, Wait(0))
}

func (e *Election) stand(ctx context.Context, value string, wait Option) (*Leadership, error) {
	s := e.session
	hold, err := s.acquire(ctx, &grant{name: e.name}, s.config.Name, func(ctx context.Context, who ...Option) (int64, error) {
		return s.client.Campaign(ctx, e.name, value, append(who, wait)...)
	})
	if err != nil {
		return nil, err
	}
	return &Leadership{hold}, nil
}

// A Leadership is a won election. Its token is the term.
type Leadership struct{ *Hold }

// Proclaim changes the value that others see, or fails with [ErrLost].
func (l *Leadership) Proclaim(ctx context.Context, value string) error {
	g := l.grant
	leads, err := g.session.client.Proclaim(ctx, g.name, g.token, value)
	if err == nil && !leads {
		err = g.lost(ErrFenced)
		g.finish(err)
	}
	return err
}

// Resign ends the term, as [Hold.Unlock] does, and the next candidate is elected.
func (l *Leadership) Resign() error { return l.Unlock() }

// Observe yields an election's leader now, and again whenever it or its value has changed.
// The zero Leader means that there is none. A state that passes quickly may be skipped.
// It outlasts any outage; an error, such as that of ctx, is the last thing yielded.
func (c *Client) Observe(ctx context.Context, election string) iter.Seq2[Leader, error] {
	return func(yield func(Leader, error) bool) {
		last := Leader{Term: -1}
		for _, err := range c.Subscribe(ctx, "park:lock:"+election) {
			var leader Leader
			if err == nil {
				err = insist(ctx, func() (err error) {
					leader, err = c.Leader(ctx, election)
					return err
				})
			}
			if err != nil && !errors.Is(err, ErrNoLeader) {
				yield(Leader{}, err)
				return
			}
			if leader != last && !yield(leader, nil) {
				return
			}
			last = leader
		}
	}
}
