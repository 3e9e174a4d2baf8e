package clientlib

import (
	"context"
	"errors"
	"iter"

	"github.com/redis/go-redis/v9"
)

// A Message is what a subscriber gets.
type Message struct {
	Channel string
	Payload string
	// Subscribed marks, in place of a payload, the start of the subscription and each
	// restart after a lost connection. What was published just before it was missed.
	Subscribed bool
}

// Publish sends a message to a channel's present subscribers on every member. Like
// [Client.Do], it fails with [ErrUncertain] rather than risk sending it twice.
func (c *Client) Publish(ctx context.Context, channel, payload string) error {
	return c.Do(ctx, "PUBLISH", channel, payload).Err()
}

// Subscribe yields the messages of channels, each at most once; [Client.Watch] misses nothing.
// It outlasts any outage; an error, such as that of ctx, is the last thing yielded.
func (c *Client) Subscribe(ctx context.Context, channel string, more ...string) iter.Seq2[Message, error] {
	channels := append([]string{channel}, more...)
	return func(yield func(Message, error) bool) {
		for failures := 1; ; failures++ {
			l := c.link.Load()
			err := l.subscribe(ctx, channels, func(m Message) bool {
				failures = 1
				return yield(m, nil)
			})
			switch {
			case err == nil:
				return
			case ctx.Err() != nil:
				err = contextError(ctx)
			case c.life.Err() != nil:
				err = ErrClosed
			case !isAnswer(err):
				c.leave(l)
				c.pause(ctx, failures)
				continue
			}
			yield(Message{}, err)
			return
		}
	}
}

// subscribe delivers messages until the connection fails or, with no error, deliver says to stop.
func (l *link) subscribe(ctx context.Context, channels []string, deliver func(Message) bool) error {
	l.users.Add(1)
	defer l.users.Add(-1)
	cn, err := l.dial(ctx, parkedAfter)
	if err != nil {
		return err
	}
	defer cn.close()
	defer context.AfterFunc(ctx, cn.interrupt)()

	// Receive, since Channel hides reconnects and drops messages.
	subscription := cn.Subscribe(ctx)
	defer func() { _ = subscription.Close() }()
	for err = subscription.Subscribe(ctx, channels...); err == nil; err = errors.Join(err, ctx.Err()) {
		var received any
		received, err = subscription.Receive(ctx)
		switch m := received.(type) {
		case *redis.Subscription:
			if !deliver(Message{Channel: m.Channel, Subscribed: true}) {
				return nil
			}
		case *redis.Message:
			if !deliver(Message{Channel: m.Channel, Payload: m.Payload}) {
				return nil
			}
		}
	}
	return fromRedis(err)
}
