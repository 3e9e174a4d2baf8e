package clientlib_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func TestAJobThatKillsItsConsumersIsBuried(t *testing.T) {
	ctx, c := start(t)
	queue := c.Queue("q", clientlib.QueueConfig{MaxAttempts: 2})
	poison := must(queue.Put(ctx, "poison"))
	must(queue.Put(ctx, "fine"))
	for attempt := range 2 {
		s := newSession(ctx, c)
		job := must(queue.Take(ctx, s))
		assert.Equal(t, []any{"poison", int64(attempt + 1)}, []any{job.Value, job.Attempts})
		require.NoError(t, s.Close())
		require.ErrorIs(t, job.Ack(), clientlib.ErrLost)
	}

	job := must(queue.Take(ctx, newSession(ctx, c)))
	assert.Equal(t, "fine", job.Value)
	require.NoError(t, job.Ack())
	assert.Empty(t, must(c.List(ctx, "q")).Nodes)
	assert.Equal(t, "poison", must(c.Get(ctx, "q.dead", poison.Name)).Value)
}

func TestAStalledJobGoesToAnotherConsumer(t *testing.T) {
	ctx, c := start(t)
	must(c.Create(ctx, "q", "*", "slow"))
	stalled := must(c.Queue("q", clientlib.QueueConfig{AckTimeout: 50 * time.Millisecond}).Take(ctx, newSession(ctx, c)))
	job := must(c.Queue("q", clientlib.QueueConfig{}).Take(ctx, newSession(ctx, c)))
	require.ErrorIs(t, stalled.Retry(), clientlib.ErrLost)
	require.ErrorIs(t, stalled.Ack(), clientlib.ErrLost)
	require.NoError(t, job.Ack())
}

func TestConsumeRetriesAndOutlivesItsSession(t *testing.T) {
	ctx, c := start(t)
	queue := c.Queue("q", clientlib.QueueConfig{MaxAttempts: 3, RetryDelay: time.Millisecond, DeadLetter: "failed"})
	must(queue.Put(ctx, "bad"))
	consuming, stop := context.WithCancel(ctx)
	consume := later(func() (attempts []int64, err error) {
		err = queue.Consume(consuming, clientlib.SessionConfig{}, func(ctx context.Context, job clientlib.Claim) error {
			if attempts = append(attempts, job.Attempts); job.Attempts == 1 {
				_ = c.KillSession(ctx, must(c.Sessions(ctx))[0].ID) // ctx may end before the reply
			}
			return errors.New("it failed")
		})
		return attempts, err
	})
	awaitNodes(t, c, "failed", 1)

	stop()
	attempts, err := consume()
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []int64{1, 2, 3}, attempts)
	assert.Empty(t, must(c.Sessions(ctx)))
}
