package clientlib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A QueueConfig says how a queue's consumers treat failure. The zero QueueConfig is a good one.
type QueueConfig struct {
	// MaxAttempts is how often a job is delivered before it moves to DeadLetter. It is 5 by
	// default; less than 0 means no limit.
	MaxAttempts int
	// DeadLetter is the domain of jobs that kept failing. By default it is the queue's with ".dead".
	DeadLetter string
	// AckTimeout, if set, offers a job again after this long even though its consumer lives.
	AckTimeout time.Duration
	// RetryDelay is how long a failed job is held back. It is 1 s by default; less than 0 means no delay.
	RetryDelay time.Duration
}

// A Queue hands each job to one consumer at a time, oldest first, until one acknowledges it.
// A consumer that dies just before acknowledging has done work that will be delivered again.
type Queue struct {
	client *Client
	domain string
	config QueueConfig
}

// Queue returns the work queue in this domain. It sends nothing.
func (c *Client) Queue(domain string, config QueueConfig) *Queue {
	config.MaxAttempts = cmp.Or(config.MaxAttempts, 5)
	config.DeadLetter = cmp.Or(config.DeadLetter, domain+".dead")
	config.RetryDelay = max(cmp.Or(config.RetryDelay, time.Second), 0)
	return &Queue{c, domain, config}
}

// Put adds a job. It takes the options of [Client.Create]. In a [Tx], create the node "*".
func (q *Queue) Put(ctx context.Context, value string, options ...Option) (Receipt, error) {
	return q.client.Create(ctx, q.domain, "*", value, options...)
}

// A Job is one delivery. Call Ack or Retry; if the session ends first, it is offered again.
type Job struct {
	Claim
	queue   *Queue
	session *Session
}

// Take waits for a job until ctx or the session ends.
func (q *Queue) Take(ctx context.Context, s *Session) (*Job, error) {
	options := []Option{As(s), WaitForever()}
	if q.config.AckTimeout != 0 {
		options = append(options, TTL(q.config.AckTimeout))
	}
	for {
		job := &Job{queue: q, session: s}
		err := s.run(ctx, func(ctx context.Context) (err error) {
			job.Claim, err = q.client.Claim(ctx, q.domain, options...)
			return err
		})
		if err != nil {
			return nil, err
		}
		if !q.exhausted(job.Attempts - 1) {
			return job, nil
		}
		// Its last consumer died with it.
		if err := job.bury(); err != nil && !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
}

func (q *Queue) exhausted(attempts int64) bool {
	return q.config.MaxAttempts > 0 && attempts >= int64(q.config.MaxAttempts)
}

// Ack removes the job for good. [ErrLost] means that it has gone, or may go, to another consumer.
func (j *Job) Ack() error {
	return j.settle(func(ctx context.Context) error {
		return asOK(j.queue.client.Delete(ctx, j.Domain, j.Name, As(j.session)))
	})
}

// Retry offers the job again after RetryDelay or, after MaxAttempts, moves it to DeadLetter.
func (j *Job) Retry() error {
	if j.queue.exhausted(j.Attempts) {
		return j.bury()
	}
	return j.settle(func(ctx context.Context) error {
		had, err := j.queue.client.Unclaim(ctx, j.Domain, j.Name, As(j.session), IfAttempts(j.Attempts), Delay(j.queue.config.RetryDelay))
		if err == nil && !had {
			return j.lost(errors.New("its claim had ended"))
		}
		return err
	})
}

func (j *Job) bury() error {
	return j.settle(func(ctx context.Context) error {
		tx := j.queue.client.Tx()
		// Writing the same value changes nothing, but fails if the job has gone, which a delete does not.
		tx.Update(j.Domain, j.Name, j.Value, As(j.session))
		tx.Delete(j.Domain, j.Name, As(j.session))
		tx.Set(j.queue.config.DeadLetter, j.Name, j.Value)
		return tx.Commit(ctx)
	})
}

func (j *Job) settle(step func(context.Context) error) error {
	err := j.session.settle(step)
	if errors.Is(err, ErrNoNode) || errors.Is(err, ErrNoSession) || isClaimedByAnother(err) {
		return j.lost(err)
	}
	return err
}

// isClaimedByAnother tells that refusal from a policy's, which has the same code.
func isClaimedByAnother(err error) bool {
	return errors.Is(err, ErrDenied) && strings.Contains(err.Error(), " is claimed by session ")
}

func (j *Job) lost(cause error) error {
	return fmt.Errorf("%w: %s/%s: %w", ErrLost, j.Domain, j.Name, cause)
}

// Consume handles one job at a time until ctx ends. A job is acknowledged if handle returns
// nil, and retried if not. handle's context ends with ctx, the session or AckTimeout.
// Consume outlasts any outage, and opens a new session when it loses one.
func (q *Queue) Consume(ctx context.Context, config SessionConfig, handle func(context.Context, Claim) error) error {
	for {
		err := insist(ctx, func() error { return q.consumeInSession(ctx, config, handle) })
		if ctx.Err() != nil {
			return contextError(ctx)
		}
		if !errors.Is(err, ErrNoSession) {
			return err
		}
	}
}

func (q *Queue) consumeInSession(ctx context.Context, config SessionConfig, handle func(context.Context, Claim) error) error {
	s, err := q.client.NewSession(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }() // if that fails, it expires
	for {
		job, err := q.Take(ctx, s)
		if err != nil {
			return err
		}
		if job.work(ctx, handle) == nil {
			err = job.Ack()
		} else if ctx.Err() == nil { // a shutdown is not the job's fault, and closing the session offers it again
			err = job.Retry()
		}
		if err != nil && !errors.Is(err, ErrLost) {
			return err
		}
	}
}

func (j *Job) work(ctx context.Context, handle func(context.Context, Claim) error) error {
	ctx, cancel := within(ctx, j.session.life)
	defer cancel()
	if limit := j.queue.config.AckTimeout; limit > 0 {
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	return handle(ctx, j.Claim)
}
