package clientlib

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
)

// A Service is a live list of registered instances to choose from. Choosing sends nothing,
// and fails only with [ErrNoInstance].
type Service struct {
	*Mirror
	turn atomic.Uint64
}

// Discover follows the instances of a service until it is closed.
func (c *Client) Discover(ctx context.Context, service string) (*Service, error) {
	mirror, err := c.Mirror(ctx, service)
	if err != nil {
		return nil, err
	}
	return &Service{Mirror: mirror}, nil
}

func (s *Service) choose(index func(instances []Entry) int) (Entry, error) {
	instances := s.view()
	if len(instances) == 0 {
		return Entry{}, fmt.Errorf("%w: %s", ErrNoInstance, s.domain)
	}
	return instances[index(instances)], nil
}

// RoundRobin returns each instance in turn.
func (s *Service) RoundRobin() (Entry, error) {
	return s.choose(func(instances []Entry) int {
		return int((s.turn.Add(1) - 1) % uint64(len(instances))) //nolint:gosec // less than a length
	})
}

// Random returns any instance.
func (s *Service) Random() (Entry, error) {
	return s.choose(func(instances []Entry) int { return rand.N(len(instances)) }) //nolint:gosec // no secret
}

// Hash returns the same instance for the same key, in every process. When an instance
// comes or goes, only the keys that it gains or loses move (rendezvous hashing).
func (s *Service) Hash(key string) (Entry, error) {
	return s.choose(func(instances []Entry) (best int) {
		var highest uint64
		for i, instance := range instances {
			sum := sha256.Sum256([]byte(instance.Name + "/" + key))
			if weight := binary.BigEndian.Uint64(sum[:]); weight > highest {
				best, highest = i, weight
			}
		}
		return best
	})
}
