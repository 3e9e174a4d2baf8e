package commands

import (
	"fmt"
	"strings"

	"github.com/park/park/internal/keyspace"
)

func pubSubCommands() []Command {
	return []Command{
		{Name: "PUBLISH", Syntax: "channel message", run: publish, Summary: "Sends a message to subscribers on every member, in one order. The reply counts those on this member."},
		{Name: "SUBSCRIBE", Syntax: "channel...", Kind: Local, Summary: "Listens to channels, such as park:domain:DOMAIN, park:node:DOMAIN/NODE and park:lock:NAME."},
		{Name: "PSUBSCRIBE", Syntax: "pattern...", Kind: Local, Summary: "Listens to the channels that match patterns."},
		{Name: "UNSUBSCRIBE", Syntax: "[channel...]", Kind: Local, Summary: "Stops listening to these channels, or to all."},
		{Name: "PUNSUBSCRIBE", Syntax: "[pattern...]", Kind: Local, Summary: "Stops listening to these patterns, or to all."},
		{Name: "PUBSUB CHANNELS", Syntax: "[pattern]", Kind: Local, Summary: "Lists the channels that have subscribers on this member."},
		{Name: "PUBSUB NUMSUB", Syntax: "[channel...]", Kind: Local, Summary: "Counts each channel's subscribers on this member."},
		{Name: "PUBSUB NUMPAT", Kind: Local, Summary: "Counts the patterns that have subscribers on this member."},
	}
}

// IsSentinelChannel reports whether stock clients take messages on channel as news of a failover.
func IsSentinelChannel(channel string) bool {
	switch channel {
	case "+switch-master", "+sentinel", "+slave", "+sdown", "-sdown", "+odown", "-odown", "+reboot",
		"+slave-reconf-done", "+replica-reconf-done":
		return true
	}
	return false
}

func publish(c *Call) error {
	channel := c.Args[0]
	if strings.HasPrefix(channel, keyspace.ReservedChannels) || IsSentinelChannel(channel) {
		return fmt.Errorf("channel '%s' is reserved for Park's own events", clip(channel))
	}
	if !c.access.HasChannel(channel) {
		return c.access.ChannelRefusal(channel)
	}
	if err := c.checkNameSize(channel); err != nil {
		return err
	}
	c.Tx.Emit(keyspace.Event{Type: keyspace.Published, Name: channel, Value: c.Args[1]})
	receivers := 0
	if count := c.x.member.Subscribers; count != nil && !c.Out.Discard {
		receivers = count(channel)
	}
	c.Out.Int(int64(receivers))
	return nil
}
