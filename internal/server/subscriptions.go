package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/park/park/commands"
	"github.com/park/park/internal/glob"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

// isListening reports whether the client takes every reply for a message, as a RESP2 subscriber does.
func (c *connection) isListening() bool {
	return c.caller.Protocol == resp.RESP2 && c.subscriber.Count() > 0
}

func (c *connection) checkListening(inv *commands.Invocation) error {
	if name := inv.Command.Name; !c.isListening() || strings.HasSuffix(name, "SUBSCRIBE") || name == "PING" || name == "QUIT" || name == "RESET" {
		return nil
	}
	return resp.Err.Errorf("Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", inv.Command.ID())
}

func (c *connection) pingWhileListening(inv *commands.Invocation) {
	c.out.Strings([]string{"pong", strings.Join(inv.Args, " ")})
}

func subscribe(kind pubsub.Kind) localHandler {
	return func(c *connection, inv *commands.Invocation) error {
		// So the first event is one that happens after the call. Sentinel clients must be able to listen with no leader.
		if slices.ContainsFunc(inv.Args, func(name string) bool { return !commands.IsSentinelChannel(name) }) {
			if err := c.catchUp(); err != nil {
				return err
			}
		}
		c.sendEarlier() // before the checks, since the client decides how long it takes
		if err := c.subscriber.CheckRoom(kind, inv.Args); err != nil {
			return err
		}
		checked, limits := c.access.Load(), c.server.config.Limits
		limits.NameBytes = 2*limits.NameBytes + int64(len("park:node:/")) // a node's channel holds two names
		for _, name := range inv.Args {
			if err := limits.CheckNameSize(name); err != nil {
				return err
			}
			// A pattern may be wider than the user's rights: each message is checked.
			if kind == pubsub.Channel && !c.MayHear(name) {
				return c.access.Load().ChannelRefusal(name)
			}
		}
		if err := c.listenInRedis(inv); err != nil {
			return err
		}
		c.subscriber.Subscribe(kind, inv.Args)
		// A change of the user since the checks has found no subscription to end.
		if !c.access.Load().HasRightsOf(&checked.User) {
			c.outbox.Close()
		}
		return nil
	}
}

func unsubscribe(kind pubsub.Kind) localHandler {
	return func(c *connection, inv *commands.Invocation) error {
		_ = c.listenInRedis(inv) // whatever Redis goes on sending is dropped here
		c.sendEarlier()
		c.subscriber.Unsubscribe(kind, inv.Args)
		return nil
	}
}

// sendEarlier comes before a reply that goes by way of the outbox, and so would overtake the earlier ones.
func (c *connection) sendEarlier() {
	c.flush()
	c.holdInvalidations()
}

func (c *connection) listChannels(inv *commands.Invocation) error {
	channels := slices.Sorted(maps.Keys(c.server.hub.Channels()))
	c.out.Strings(slices.DeleteFunc(channels, func(channel string) bool {
		return !c.MayHear(channel) || (len(inv.Args) > 0 && !glob.Match(inv.Args[0], channel))
	}))
	return nil
}

func (c *connection) countSubscribers(inv *commands.Invocation) error {
	counts := c.server.hub.Channels()
	c.out.Array(2 * len(inv.Args))
	for _, channel := range inv.Args {
		if !c.MayHear(channel) {
			delete(counts, channel)
		}
		c.out.IntField(channel, int64(counts[channel]))
	}
	return nil
}

func (c *connection) countPatterns(*commands.Invocation) error {
	c.out.Int(int64(c.server.hub.Counts().Patterns))
	return nil
}
