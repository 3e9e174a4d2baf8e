package recipes_test

import (
	"context"
	"errors"
	"iter"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

// relay runs an iterator in the background, so that it is in the middle of a wait when the fault strikes.
func relay[T any](s *stage, seq iter.Seq2[T, error]) <-chan T {
	values := make(chan T, 64)
	s.helpers.Go(func() {
		for value, err := range seq {
			if err != nil {
				assert.Error(s, s.ctx.Err(), "it ended with %v", err)
				return
			}
			select {
			case values <- value:
			case <-s.ctx.Done():
			}
		}
	})
	return values
}

func uniqueIDs(s *stage) {
	var last int64
	steps := s.through(func(int) {
		id, err := s.client.NextID(s.ctx)
		require.NoError(s, err)
		require.Greater(s, id, last)
		last = id
		_, err = s.client.Create(s.ctx, "orders", "order-", "", clientlib.Sequential())
		require.NoError(s, err)
	})
	assert.Len(s, s.list("orders"), steps)
}

func outbox(s *stage) {
	s.set("accounts", "ann", "0")
	steps := s.through(func(n int) {
		tx := s.client.Tx()
		tx.Create("outbox", "*", strconv.Itoa(n))
		tx.Update("accounts", "ann", strconv.Itoa(n), clientlib.IfVersion(int64(n)))
		require.NoError(s, tx.Commit(s.ctx))
	})
	assert.Len(s, s.list("outbox"), steps)
}

func watch(s *stage) {
	events := relay(s, s.connect().Watch(s.ctx, "watched"))
	require.Equal(s, clientlib.Listed, receive(s, events).Type)
	s.through(func(n int) {
		receipts := []clientlib.Receipt{s.set("watched", "a", strconv.Itoa(n)), s.set("watched", "b", strconv.Itoa(n))}
		for _, receipt := range receipts {
			event := receive(s, events)
			seen := clientlib.Receipt{Name: event.Name, Version: event.Version, Revision: event.Revision}
			require.Equal(s, receipt, seen)
		}
	})
}

func mirror(s *stage) {
	local, err := s.connect().Mirror(s.ctx, "mirrored")
	require.NoError(s, err)
	s.through(func(n int) {
		tx := s.client.Tx()
		tx.Delete("mirrored", strconv.Itoa(n-1))
		moved := tx.Create("mirrored", strconv.Itoa(n), "")
		require.NoError(s, tx.Commit(s.ctx))
		require.NoError(s, local.Until(s.ctx, func() bool { return local.Revision() >= moved.Revision }))
		require.Equal(s, []clientlib.Entry{{Domain: "mirrored", Name: moved.Name, Version: 1, Revision: moved.Revision}}, local.Entries())
	})
}

func liveJSON(s *stage) {
	s.set("config", "limit", "0")
	reloads := make(chan int, 1)
	_, err := clientlib.LoadJSON(s.ctx, s.connect(), "config", "limit", clientlib.JSONHooks[int]{OnChange: func(n int) { reloads <- n }})
	require.NoError(s, err)
	s.through(func(n int) {
		s.set("config", "limit", strconv.Itoa(n))
		require.Equal(s, n, receive(s, reloads))
	})
}

func registry(s *stage) {
	registration, err := s.connect().Register(s.ctx, "web", "a", "10.0.0.1", longLived())
	require.NoError(s, err)
	service, err := s.connect().Discover(s.ctx, "web")
	require.NoError(s, err)
	before := service.Entries()
	s.fault()

	assert.Equal(s, before[0].Revision, s.list("web")[0].Revision, "it never left")
	require.NoError(s, s.client.KillSession(s.ctx, registration.Session().ID()))
	require.NoError(s, registration.Update(s.ctx, "10.0.0.2"))
	require.NoError(s, service.Until(s.ctx, func() bool {
		instance, _ := service.RoundRobin()
		return instance.Value == "10.0.0.2"
	}))
}

func queue(s *stage) {
	config := clientlib.QueueConfig{RetryDelay: -1}
	done := make(chan string, 2)
	for range 2 {
		consumer := s.connect().Queue("jobs", config)
		s.helpers.Go(func() {
			err := consumer.Consume(s.ctx, longLived(), func(_ context.Context, job clientlib.Claim) error {
				if job.Attempts == 1 {
					return errors.New("every job fails once")
				}
				done <- job.Value + " on attempt " + strconv.FormatInt(job.Attempts, 10)
				return nil
			})
			assert.Error(s, s.ctx.Err(), "it ended with %v", err)
		})
	}
	s.through(func(n int) {
		_, err := s.client.Queue("jobs", config).Put(s.ctx, strconv.Itoa(n))
		require.NoError(s, err)
		require.Equal(s, strconv.Itoa(n)+" on attempt 2", receive(s, done))
	})
}

func topic(s *stage) {
	messages := relay(s, s.connect().Subscribe(s.ctx, "news"))
	require.True(s, receive(s, messages).Subscribed)
	s.fault()

	// Each restart of the subscription may have missed the message before it.
	for m := receive(s, messages); m.Payload != "after"; m = receive(s, messages) {
		require.True(s, m.Subscribed)
		for errors.Is(s.client.Publish(s.ctx, "news", "after"), clientlib.ErrUncertain) {
			s.Log("publishing again")
		}
	}
}
