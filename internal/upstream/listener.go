package upstream

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

const invalidationChannel = "__redis__:invalidate"

// A listener is a link that subscribes in Redis. The client's own subscriptions stay in
// Park, so they go on through the cutover.
type listener struct {
	*link
	answers chan error // one for each PING; closed when the link breaks
}

func isParks(channel string) bool {
	return strings.HasPrefix(channel, keyspace.ReservedChannels) || commands.IsSentinelChannel(channel)
}

// Listen repeats a (P)SUBSCRIBE or (P)UNSUBSCRIBE in Redis, but for Park's own channels.
func (c *Client) Listen(verb string, names []string) error {
	plain := slices.DeleteFunc(slices.Clone(names), isParks)
	if (len(plain) == 0 && len(names) > 0) || (c.messages == nil && strings.Contains(verb, "UN")) {
		return nil
	}
	if err := c.listen(&c.messages, append([]string{verb}, plain...)); err != nil && c.gate.Active() {
		return unreachable(err)
	}
	return nil
}

// StopListening ends every subscription.
func (c *Client) StopListening() {
	c.messages.close()
	c.messages = nil
}

func (l *listener) close() {
	if l != nil {
		l.link.close()
	}
}

// listen returns once Redis has run the command, on a listener that it makes if need be.
func (c *Client) listen(slot **listener, command []string) error {
	if *slot == nil {
		link, err := c.gate.dial()
		if err != nil {
			return err
		}
		link.whenBroken(c.lost)
		*slot = &listener{link: link, answers: make(chan error, 1)}
		go c.relay(*slot)
	}
	l := *slot
	defer l.limit().Stop()
	if err := l.send(command, []string{"PING"}); err != nil {
		return err
	}
	if err, open := <-l.answers; open {
		return err
	}
	return context.Cause(l.life)
}

func (c *Client) relay(l *listener) {
	defer close(l.answers)
	var refusal error
	for text := range l.replies {
		reply, _, _ := resp.Parse(text)
		switch parts := reply.Items; {
		case reply.Kind == resp.KindError:
			refusal = errors.New(reply.Text)
		case len(parts) < 3: // only PING's answer is so short
			l.answers <- refusal
			refusal = nil
		case parts[0].Text == "message" && parts[2].Kind != resp.KindBulk:
			var keys []string
			for _, key := range parts[2].Items {
				keys = append(keys, key.Text)
			}
			c.audience.Invalidated(keys)
		case parts[0].Text == "message":
			c.audience.Message("", parts[1].Text, parts[2].Text)
		case len(parts) == 4 && !isParks(parts[2].Text):
			c.audience.Message(parts[1].Text, parts[2].Text, parts[3].Text)
		}
	}
}
