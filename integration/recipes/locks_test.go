package recipes_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

// contend has each of several sessions repeat a step through the fault, and returns the total.
func (s *stage) contend(sessions int, step func(session *clientlib.Session, who int) error) (total int) {
	all := make([]*clientlib.Session, sessions)
	for i := range all {
		all[i] = s.session()
	}
	return sessions * s.through(func(int) {
		var waits []func()
		for who, session := range all {
			waits = append(waits, s.background(func() error { return step(session, who) }))
		}
		for _, wait := range waits {
			wait()
		}
	})
}

// increment has no fence and no condition, so only the lock keeps it from losing a count.
func (s *stage) increment(ctx context.Context, counter string) error {
	node, err := s.client.Get(ctx, "counters", counter)
	if err == nil {
		n, _ := strconv.Atoi(node.Value)
		_, err = s.client.Set(ctx, "counters", counter, strconv.Itoa(n+1))
	}
	return err
}

func (s *stage) assertCount(counter string, want int) {
	node, err := s.client.Get(s.ctx, "counters", counter)
	require.NoError(s, err)
	assert.Equal(s, strconv.Itoa(want), node.Value)
}

func contendedMutex(s *stage) {
	s.set("counters", "mutex", "0")
	var last atomic.Int64
	s.assertCount("mutex", s.contend(3, func(session *clientlib.Session, _ int) error {
		hold, err := session.Mutex("mutex").Lock(s.ctx)
		if err != nil {
			return err
		}
		assert.Less(s, last.Swap(hold.Token()), hold.Token())
		return errors.Join(s.increment(hold.Context(), "mutex"), hold.Unlock())
	}))
}

func waitingLine(s *stage) {
	mutex := s.session().Mutex("line", clientlib.Reentrant())
	hold, err := mutex.Lock(s.ctx)
	require.NoError(s, err)
	served := make(chan int, 4)
	for place := range cap(served) {
		session := s.session()
		defer s.background(func() error {
			hold, err := session.Mutex("line").Lock(s.ctx)
			if err != nil {
				return err
			}
			served <- place
			return hold.Unlock()
		})()
		s.awaitWaiters("line", place+1)
	}
	s.fault()

	inner, err := mutex.Lock(hold.Context())
	require.NoError(s, err)
	require.NoError(s, errors.Join(inner.Unlock(), hold.Unlock()))
	for place := range cap(served) {
		assert.Equal(s, place, receive(s, served))
	}
}

func rwMutex(s *stage) {
	s.set("counters", "rw", "0")
	const sessions, writers = 4, 2
	var readers atomic.Int64
	total := s.contend(sessions, func(session *clientlib.Session, who int) error {
		if who < writers {
			hold, err := session.RWMutex("rw").Lock(s.ctx)
			if err != nil {
				return err
			}
			err = s.increment(hold.Context(), "rw")
			assert.Zero(s, readers.Load())
			return errors.Join(err, hold.Unlock())
		}
		hold, err := session.RWMutex("rw").RLock(s.ctx)
		if err != nil {
			return err
		}
		readers.Add(1)
		err = s.client.Check(hold.Context(), "rw", hold.Token())
		readers.Add(-1)
		return errors.Join(err, hold.Unlock())
	})
	s.assertCount("rw", total/sessions*writers)
}

func semaphore(s *stage) {
	const permits = 2
	var inside atomic.Int64
	s.contend(4, func(session *clientlib.Session, _ int) error {
		hold, err := session.Semaphore("semaphore", permits).Acquire(s.ctx)
		if err != nil {
			return err
		}
		assert.LessOrEqual(s, inside.Add(1), int64(permits))
		_, err = s.client.NextID(hold.Context(), hold.Fence())
		inside.Add(-1)
		return errors.Join(err, hold.Unlock())
	})
	info, err := s.client.LockInfo(s.ctx, "semaphore")
	require.NoError(s, err)
	assert.Empty(s, info.Holders, "a permit leaked")
}

func election(s *stage) {
	first, err := s.session().Election("master").Campaign(s.ctx, "first")
	require.NoError(s, err)
	standby := s.session()
	elected := s.background(func() error {
		_, err := standby.Election("master").Campaign(s.ctx, "second")
		assert.Error(s, first.Context().Err(), "two leaders at once")
		return err
	})
	s.awaitWaiters("master", 1)
	observed := relay(s, s.client.Observe(s.ctx, "master"))
	assert.Equal(s, "first", receive(s, observed).Value)
	s.fault()

	require.NoError(s, first.Proclaim(s.ctx, "still first"))
	assert.Equal(s, "still first", receive(s, observed).Value)
	require.NoError(s, first.Resign())
	elected()
	assert.Equal(s, standby.ID(), receive(s, observed).Session)
}

func barrier(s *stage) {
	gate := s.client.Barrier("gates", "start")
	require.NoError(s, gate.Raise(s.ctx))
	var lowered atomic.Bool
	passed := s.background(func() error {
		err := gate.Wait(s.ctx)
		assert.True(s, lowered.Load(), "passed a raised barrier")
		return err
	})
	s.through(func(n int) { s.set("gates", "start", strconv.Itoa(n)) })
	lowered.Store(true)
	require.NoError(s, gate.Lower(s.ctx))
	passed()
}

func doubleBarrier(s *stage) {
	const size, rounds = 3, 2
	var entering, leaving [rounds]atomic.Int64
	s.contend(size, func(session *clientlib.Session, _ int) error {
		group := session.DoubleBarrier("group", size)
		for round := range rounds { // back to back, so that a fast one meets the slow ones' last round
			entering[round].Add(1)
			if err := group.Enter(s.ctx); err != nil {
				return err
			}
			assert.Zero(s, entering[round].Load()%size, "started early")
			leaving[round].Add(1)
			if err := group.Leave(s.ctx); err != nil {
				return err
			}
			assert.Zero(s, leaving[round].Load()%size, "finished early")
		}
		return nil
	})
}
