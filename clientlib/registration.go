package clientlib

import (
	"context"
	"errors"
	"sync"
)

// A Registration keeps a heartbeat node in a service's domain. The node goes when the
// process dies or is cut off, and comes back under a new session when it is in touch again.
type Registration struct {
	client   *Client
	path     Path
	config   SessionConfig
	end      context.CancelFunc
	stopped  chan struct{}
	closeErr error         // set before stopped is closed
	turn     chan struct{} // held for each write, and guards value, so that the last value set stands
	value    string

	mu      sync.Mutex
	session *Session
	err     error
}

// Register announces an instance of a service, such as its address, until it is closed.
// It takes the place of an instance of the same name, so a quick restart leaves no gap.
func (c *Client) Register(ctx context.Context, service, instance, value string, config SessionConfig) (*Registration, error) {
	r := &Registration{
		client: c, path: Path{service, instance}, config: config, value: value,
		stopped: make(chan struct{}), turn: make(chan struct{}, 1),
	}
	if err := r.establish(ctx); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(c.life)
	r.end = end
	c.spawn(func() { r.maintain(life) })
	return r, nil
}

func (r *Registration) inTurn(ctx context.Context, write func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return write()
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (r *Registration) announce(ctx context.Context, s *Session, value string) error {
	return s.run(ctx, func(ctx context.Context) error {
		return asOK(r.client.Set(ctx, r.path.Domain, r.path.Name, value, Heartbeat(), As(s)))
	})
}

func (r *Registration) establish(ctx context.Context) error {
	s, err := r.client.NewSession(ctx, r.config)
	if err != nil {
		return err
	}
	return r.inTurn(context.WithoutCancel(ctx), func() error {
		if err := r.announce(ctx, s, r.value); err != nil {
			s.beginClose()
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.session, r.err = s, nil
		return nil
	})
}

func (r *Registration) maintain(ctx context.Context) {
	defer close(r.stopped)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.Session().life.Done():
			if err := r.establish(ctx); err != nil {
				r.mu.Lock()
				r.err = err
				r.mu.Unlock()
				sleep(ctx, maxPause)
			}
		}
	}
	r.closeErr = r.Session().Close()
}

// Update changes the instance's value. While the registration is down, it only notes the
// value to come back with.
func (r *Registration) Update(ctx context.Context, value string) error {
	select {
	case <-r.stopped:
		return ErrClosed
	default:
	}
	return r.inTurn(ctx, func() error {
		if err := r.announce(ctx, r.Session(), value); err != nil && !errors.Is(err, ErrNoSession) {
			return err
		}
		r.value = value
		return nil
	})
}

// Session returns the latest session under which the instance was registered.
func (r *Registration) Session() *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session
}

// Err returns nil while the instance is registered, and otherwise why it is not.
func (r *Registration) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.err
	}
	return r.session.Err()
}

// Close removes the instance, unless another process has taken over its name.
func (r *Registration) Close() error {
	r.end()
	<-r.stopped
	return r.closeErr
}
