package server

import (
	"errors"
	"slices"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/upstream"
)

// maxPassedTogether bounds the replies that a pipeline has in memory at once.
const maxPassedTogether = 256

// An audience passes what the upstream Redis sends unasked to a connection.
type audience struct{ c *connection }

func (a audience) Message(pattern, channel, text string) {
	a.c.subscriber.Relay(pattern, channel, text)
}
func (a audience) Lost() { a.c.outbox.Close() }

func (a audience) Invalidated(keys []string) {
	if tracker := a.c.tracker.Load(); tracker != nil {
		tracker.Relay(keys)
	}
}

func (c *connection) redis() *upstream.Client {
	if c.upstream == nil {
		c.upstream = c.server.gate.NewClient(audience{c})
	}
	return c.upstream
}

// passPlain has Redis answer the plain commands that a pipeline starts with, and returns
// how many it has answered. The rest, and every refusal, take the usual way.
func (c *connection) passPlain(pipeline [][]string) (answered int) {
	if !c.loginIfFree() || c.transaction.open || c.isListening() {
		return 0
	}
	var passed [][]string
	var last commands.Invocation
	for _, words := range pipeline[:min(len(pipeline), maxPassedTogether)] {
		inv, err := c.server.table.Parse(words)
		if err != nil || !inv.Command.IsPlain() {
			break
		}
		alone := inv.MayWait() || inv.Command.Name == "WATCH" || c.caching.choice != ""
		if alone && len(passed) > 0 {
			break
		}
		if len(passed) == 0 {
			c.commit()
			err = c.catchUp()
		}
		if err == nil {
			words, err = c.vet(&inv)
		}
		if err != nil && len(passed) == 0 && c.server.gate.Active() {
			c.fail(err)
			return 1
		}
		if err != nil {
			break
		}
		c.server.stats.count(inv.Command)
		if passed, last = append(passed, words), inv; alone {
			break
		}
	}
	if len(passed) == 0 || !c.answerFromRedis(passed, &last) {
		return 0
	}
	return len(passed)
}

// checkBeforeCutover repeats the state machine's refusal, which starts only once the log says that there is an upstream.
func (c *connection) checkBeforeCutover(inv *commands.Invocation) error {
	refusal := inv.Command.CheckBeforeCutover()
	if refusal == nil {
		return nil
	}
	c.commit()
	if state, err := c.cutoverState(); err != nil || state.Phase == commands.Switched {
		return err
	}
	return refusal
}

func (c *connection) vet(inv *commands.Invocation) ([]string, error) {
	if err := c.authorize(inv); err != nil {
		return nil, err
	}
	words, err := c.server.gate.Vet(c.server.table, c.access.Load(), inv)
	if err == nil {
		c.keepScript(inv)
	}
	return words, err
}

// keepScript stores a script in Park too: Redis cannot list its scripts, so the cutover could not copy them.
func (c *connection) keepScript(inv *commands.Invocation) {
	var isNew bool
	c.server.node.Store.View(func(tx *keyspace.Tx) { isNew = inv.BringsScript(tx) })
	if isNew && c.access.Load().MayRun(c.server.table.Find("SCRIPT LOAD")) {
		start, load := c.out.Len(), []string{"SCRIPT", "LOAD", inv.Args[0]}
		_, _ = c.propose(&run{[][]string{load}, commands.Scripted}, commands.Request{}, 0) // clients load again on NOSCRIPT
		c.out.Truncate(start)
	}
}

// answerFromRedis reports false, and writes nothing, if the cutover has been made.
func (c *connection) answerFromRedis(passed [][]string, last *commands.Invocation) bool {
	var gone <-chan struct{}
	if last.MayWait() {
		c.flush()
		closed, stop := c.conn.WatchForClose()
		defer stop()
		gone = closed
	}
	replies, err := c.passToRedis(passed, gone)
	if errors.Is(err, upstream.ErrSwitched) {
		return false
	}
	for i := range passed {
		if err != nil {
			c.fail(err)
		} else {
			c.out.Raw(replies[i])
		}
	}
	c.transaction.watchedInRedis = c.transaction.watchedInRedis || last.Command.Name == "WATCH"
	return true
}

func (c *connection) passToRedis(passed [][]string, gone <-chan struct{}) ([]string, error) {
	return c.redis().Pass(upstream.Settings{
		DB: c.caller.DB, Protocol: c.caller.Protocol, Watching: c.transaction.watchedInRedis,
		Tracking: c.caching.options, Caching: c.caching.choice,
	}, passed, gone)
}

// execInRedis runs a transaction that has plain commands in Redis, and reports whether it has answered.
func (c *connection) execInRedis(t *transaction) (answered bool, err error) {
	if c.server.gate.Active() && (t.watchedInRedis || t.hasPlain) {
		if err := c.catchUp(); err != nil {
			return true, err
		}
	}
	if (t.watchedInRedis || t.hasPlain) && c.server.gate.Active() {
		passed, err := c.vetTransaction(t)
		var replies []string
		if err == nil {
			c.transaction.watchedInRedis = t.watchedInRedis
			replies, err = c.passToRedis(passed, nil)
			c.transaction.watchedInRedis = false
		}
		if err == nil {
			c.out.Raw(replies[len(replies)-1])
		}
		if !errors.Is(err, upstream.ErrSwitched) && !errors.Is(err, upstream.ErrWatchLost) {
			return true, err
		}
	}
	if t.watchedInRedis { // no one can say any more whether the keys have changed
		c.out.NullArray()
	}
	return t.watchedInRedis, nil
}

func (c *connection) vetTransaction(t *transaction) ([][]string, error) {
	passed := [][]string{{"MULTI"}}
	for _, words := range t.commands {
		inv, err := c.server.table.Parse(words)
		if err == nil && !inv.Command.IsPlain() && !slices.Contains([]string{"PING", "ECHO", "SELECT", "TIME", "UNWATCH"}, inv.Command.Name) {
			err = errors.New("until the cutover, " + inv.Command.Name + " cannot share a transaction with plain keys, which live in the upstream Redis")
		}
		if err == nil {
			words, err = c.vet(&inv)
		}
		if err != nil {
			return nil, err
		}
		passed = append(passed, words)
	}
	return append(passed, []string{"EXEC"}), nil
}

// trackInRedis starts tracking there at once: a BCAST client may never send another command.
func (c *connection) trackInRedis() error {
	if !c.server.gate.Active() {
		return nil
	}
	err := c.catchUp()
	if err == nil {
		_, err = c.passToRedis([][]string{{"PING"}}, nil)
	}
	if errors.Is(err, upstream.ErrSwitched) {
		return nil
	}
	return err
}

// listenInRedis repeats a change of subscriptions there.
func (c *connection) listenInRedis(inv *commands.Invocation) error {
	if !c.server.gate.Active() {
		return nil
	}
	return c.redis().Listen(inv.Command.Name, inv.Args)
}

func (c *connection) stopListening() {
	c.subscriber.Clear()
	if c.upstream != nil {
		c.upstream.StopListening()
	}
}
