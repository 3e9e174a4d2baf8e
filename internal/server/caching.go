package server

import (
	"errors"
	"strconv"
	"strings"

	"github.com/park/park/commands"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

// caching is a connection's CLIENT TRACKING.
type caching struct {
	tracker       *pubsub.Tracker // nil while it is off
	optIn, optOut bool
	options       []string // as they came, but for REDIRECT
	choice        string   // the word of the CLIENT CACHING that is in effect
	chosen        bool     // the command in hand is CLIENT CACHING
}

// next ends the effect of CLIENT CACHING, which lasts for one command or transaction.
func (k *caching) next(inTransaction bool) {
	if k.tracker != nil && !k.chosen && !inTransaction {
		k.tracker.Reading.Store(!k.optIn && k.tracker.Prefixes == nil)
		k.choice = ""
	}
	k.chosen = false
}

func (c *connection) holdInvalidations() {
	if c.caching.tracker != nil {
		c.outbox.Hold()
	}
}

func (c *connection) willRead(inv *commands.Invocation) {
	if t := c.caching.tracker; t != nil && inv.Command.Space() == commands.KeySpace {
		for key := range inv.Names() {
			c.server.hub.WillRead(t, key)
		}
	}
}

func (c *connection) stopTracking() {
	if t := c.caching.tracker; t != nil {
		c.server.hub.Untrack(t)
	}
	c.caching = caching{}
	c.tracker.Store(nil)
}

func (c *connection) track(inv *commands.Invocation) error {
	k, err := c.parseTracking(inv.Args[1:])
	switch {
	case err != nil:
		return err
	case strings.EqualFold(inv.Args[0], "OFF"):
		c.stopTracking()
	case strings.EqualFold(inv.Args[0], "ON"):
		c.caching = k
		c.tracker.Store(k.tracker)
		c.holdInvalidations()
		c.server.hub.Track(k.tracker)
		if err := c.trackInRedis(); err != nil {
			c.stopTracking()
			return err
		}
	default:
		return errSyntax
	}
	return c.ok()
}

func (c *connection) parseTracking(words []string) (k caching, err error) {
	t := &pubsub.Tracker{ID: c.id, Owner: c.subscriber, Receiver: c.subscriber}
	k.tracker, k.options = t, []string{"ON"}
	broadcast := false
	for ; len(words) > 0 && err == nil; words = words[1:] {
		word := strings.ToUpper(words[0])
		if word != "REDIRECT" {
			k.options = append(k.options, word)
		}
		switch {
		case word == "BCAST":
			broadcast = true
		case word == "OPTIN":
			k.optIn = true
		case word == "OPTOUT":
			k.optOut = true
		case word == "NOLOOP":
			t.NoLoop = true
		case word == "PREFIX" && len(words) > 1:
			words = words[1:]
			t.Prefixes, k.options = append(t.Prefixes, words[0]), append(k.options, words[0])
			err = c.server.config.Limits.CheckNameSize(words[0])
		case word == "REDIRECT" && len(words) > 1:
			words = words[1:]
			t.Receiver, err = c.redirectTarget(words[0])
		default:
			err = errSyntax
		}
	}
	switch {
	case err != nil:
	case !broadcast && t.Prefixes != nil:
		err = errors.New("PREFIX option requires BCAST mode to be enabled")
	case k.optIn && k.optOut, broadcast && (k.optIn || k.optOut):
		err = errors.New("only one of BCAST, OPTIN and OPTOUT can be given")
	case broadcast && t.Prefixes == nil:
		t.Prefixes = []string{""}
	}
	return k, err
}

func (c *connection) redirectTarget(word string) (*pubsub.Subscriber, error) {
	id, _ := strconv.ParseInt(word, 10, 64)
	target := c.server.clients.find(id)
	// Another user's connection must not be sent names, or be made to overflow.
	if target == nil || target.access.Load() == nil || target.userName() != c.caller.User {
		return nil, resp.Err.Errorf("The client ID you want redirect to does not exist")
	}
	return target.subscriber, nil
}

func (c *connection) chooseCaching(inv *commands.Invocation) error {
	k := &c.caching
	yes := strings.EqualFold(inv.Args[0], "YES")
	switch {
	case !yes && !strings.EqualFold(inv.Args[0], "NO"):
		return errSyntax
	case yes && !k.optIn:
		return errors.New("CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode")
	case !yes && !k.optOut:
		return errors.New("CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode")
	}
	k.chosen, k.choice = true, inv.Args[0]
	k.tracker.Reading.Store(yes)
	return c.ok()
}
