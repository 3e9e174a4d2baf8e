package upstream

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/park/park/resp"
)

const unknownDatabase = 255

// ErrWatchLost means that a transaction was not passed, because Redis has forgotten its WATCH.
var ErrWatchLost = errors.New("the watch has been lost")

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
	// Lost says that messages or invalidations may have been missed.
	Lost()
}

// A Client is one connection's counterpart in Redis. It belongs to that connection's goroutine.
type Client struct {
	gate     *Gate
	audience Audience

	data          *link
	settings      Settings // of data
	watchLost     bool     // it was made on an earlier link
	messages      *listener
	invalidations *listener

	tracking  atomic.Bool
	blockedID atomic.Int64 // Redis's name for data, while a command may be waiting there
}

// NewClient connects only once it is used.
func (g *Gate) NewClient(audience Audience) *Client { return &Client{gate: g, audience: audience} }

// Close ends the client's connections.
func (c *Client) Close() {
	c.breakData(errHungUp)
	c.StopListening()
	c.invalidations.close()
}

func (c *Client) breakData(cause error) {
	if c.data != nil {
		c.data.end(cause)
	}
}

func (c *Client) lost() {
	if c.gate.Active() {
		c.audience.Lost()
	}
}

// Pass runs commands in Redis and returns their replies, after the caller's read barrier. For a command
// that may wait, gone closes if its sender leaves, and a pause takes the time already waited off its
// last word. The errors are ErrSwitched, ErrWatchLost and replies.
func (c *Client) Pass(settings Settings, commands [][]string, gone <-chan struct{}) ([]string, error) {
	for {
		began := time.Now()
		if err := c.gate.enter(c); err != nil {
			return nil, err
		}
		replies, err := c.exchange(settings, commands, gone)
		c.gate.leave(c)
		if err != nil {
			return nil, err
		}
		if gone == nil || !strings.HasPrefix(replies[0], "-UNBLOCKED") {
			return replies, c.gate.confirm()
		}
		shortenWait(commands[0], time.Since(began))
	}
}

func shortenWait(words []string, waited time.Duration) {
	timeout := &words[len(words)-1]
	if seconds, _ := strconv.ParseFloat(*timeout, 64); seconds > 0 {
		*timeout = strconv.FormatFloat(max(seconds-waited.Seconds(), 0.01), 'f', 3, 64)
	}
}

func (c *Client) exchange(settings Settings, commands [][]string, gone <-chan struct{}) ([]string, error) {
	if err := c.adopt(settings); err != nil {
		c.breakData(err)
		return nil, unreachable(err)
	}
	last := commands[len(commands)-1][0]
	if last == "EXEC" && c.watchLost {
		return nil, ErrWatchLost
	}
	if gone != nil {
		c.blockedID.Store(c.data.id)
		defer c.blockedID.Store(0)
	}
	asked := len(commands)
	if settings.Caching != "" {
		commands = slices.Insert(slices.Clone(commands), 0, []string{"CLIENT", "CACHING", settings.Caching})
	}
	replies, err := c.data.call(gone, commands...)
	if err != nil {
		c.breakData(err)
		return nil, resp.Uncertain.Errorf("the upstream Redis did not answer; the command may have been applied: %v", err)
	}
	if slices.ContainsFunc(commands, func(words []string) bool { return strings.EqualFold(words[0], "SELECT") }) {
		c.settings.DB = unknownDatabase // a transaction may have changed it
	}
	c.settings.Watching = last != "EXEC" && (c.settings.Watching || strings.EqualFold(last, "WATCH"))
	return replies[len(replies)-asked:], nil
}

// adopt takes a trip of its own, so that no command can run in the wrong database.
func (c *Client) adopt(want Settings) (err error) {
	if c.data == nil || c.data.life.Err() != nil {
		if c.data, err = c.gate.dial(); err != nil {
			return err
		}
		c.settings = Settings{Protocol: resp.RESP2}
		c.data.whenBroken(func() {
			if c.tracking.Load() {
				c.lost()
			}
		})
	}
	have := c.settings
	c.watchLost = want.Watching && (c.watchLost || !have.Watching)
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
	if err == nil {
		c.tracking.Store(want.Tracking != nil)
	}
	return err
}
