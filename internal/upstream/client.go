package upstream

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/park/park/resp"
)

const unknownDatabase = 255

// Settings are the parts of a connection's state that Redis must share.
type Settings struct {
	DB       uint8
	Protocol resp.Protocol
	Watching bool
	// Tracking are the options of CLIENT TRACKING, starting with ON, and Caching the word of CLIENT CACHING.
	Tracking []string
	Caching  string
}

// An Audience hears what Redis sends unasked, on other goroutines.
type Audience interface {
	Message(pattern, channel, text string)
	// Invalidated is given nil for all keys.
	Invalidated(keys []string)
	// Lost says that messages may have been missed, or a WATCH forgotten.
	Lost()
}

// A Client is one connection's counterpart in Redis. It belongs to that connection's goroutine.
type Client struct {
	gate     *Gate
	audience Audience

	data          *link
	settings      Settings // of data
	messages      *listener
	invalidations *listener

	blockedID atomic.Int64 // Redis's name for data, while a command may be waiting there
}

// NewClient connects only once it is used.
func (g *Gate) NewClient(audience Audience) *Client { return &Client{gate: g, audience: audience} }

// Close ends the client's connections.
func (c *Client) Close() {
	c.dropData()
	c.StopListening()
	c.invalidations.close()
}

func (c *Client) dropData() {
	if c.data != nil {
		c.data.close()
		c.data = nil
	}
}

// Pass runs commands in Redis and returns their replies, after the caller's read barrier. For a command
// that may wait, gone closes if its sender leaves. The errors are ErrSwitched and replies.
func (c *Client) Pass(settings Settings, commands [][]string, gone <-chan struct{}) ([]string, error) {
	for {
		if err := c.gate.enter(c); err != nil {
			return nil, err
		}
		replies, err := c.exchange(settings, commands, gone)
		c.gate.leave(c)
		if err != nil {
			if c.dropData(); (settings.Watching || settings.Tracking != nil) && c.gate.Active() {
				c.audience.Lost()
			}
			return nil, err
		}
		if gone == nil || !strings.HasPrefix(replies[0], "-UNBLOCKED") { // else a pause cut the wait short
			return replies, c.gate.confirm()
		}
	}
}

func (c *Client) exchange(settings Settings, commands [][]string, gone <-chan struct{}) ([]string, error) {
	if err := c.adopt(settings); err != nil {
		return nil, unreachable(err)
	}
	timeout := callTimeout
	if gone != nil {
		timeout = 0
		c.blockedID.Store(c.data.id)
		defer c.blockedID.Store(0)
		answered := make(chan struct{})
		defer close(answered)
		go func(waiting *link) {
			select {
			case <-gone:
				waiting.close()
			case <-answered:
			}
		}(c.data)
	}
	asked := len(commands)
	if settings.Caching != "" {
		commands = slices.Insert(slices.Clone(commands), 0, []string{"CLIENT", "CACHING", settings.Caching})
	}
	replies, err := c.data.call(timeout, commands...)
	if err != nil {
		return nil, resp.Uncertain.Errorf("the upstream Redis did not answer; the command may have been applied: %v", err)
	}
	if slices.ContainsFunc(commands, func(words []string) bool { return strings.EqualFold(words[0], "SELECT") }) {
		c.settings.DB = unknownDatabase // a transaction may have changed it
	}
	last := commands[len(commands)-1][0]
	c.settings.Watching = last != "EXEC" && (c.settings.Watching || strings.EqualFold(last, "WATCH"))
	return replies[len(replies)-asked:], nil
}

// adopt takes a trip of its own, so that no command can run in the wrong database.
func (c *Client) adopt(want Settings) (err error) {
	if c.data == nil {
		if c.data, err = c.gate.dial(); err != nil {
			return err
		}
		c.settings = Settings{Protocol: resp.RESP2}
	}
	have := c.settings
	var changes [][]string
	if have.Protocol != want.Protocol {
		changes = append(changes, []string{"HELLO", strconv.Itoa(int(want.Protocol))})
	}
	if have.DB != want.DB {
		changes = append(changes, []string{"SELECT", strconv.Itoa(int(want.DB))})
	}
	if have.Watching && !want.Watching {
		changes = append(changes, []string{"UNWATCH"})
	}
	if !slices.Equal(have.Tracking, want.Tracking) {
		changes = append(changes, []string{"CLIENT", "TRACKING", "OFF"})
		if want.Tracking != nil {
			if err := c.listen(&c.invalidations, []string{"SUBSCRIBE", invalidationChannel}); err != nil {
				return err
			}
			redirect := []string{"REDIRECT", strconv.FormatInt(c.invalidations.id, 10)}
			changes = append(changes, slices.Concat([]string{"CLIENT", "TRACKING"}, want.Tracking, redirect))
		}
	}
	if c.settings = want; len(changes) > 0 {
		_, err = c.data.insist(changes...)
	}
	return err
}
