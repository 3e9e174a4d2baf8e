//go:build linux

package torture

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/integration/harness"
)

// An outcome is what a client knows of a command's effect.
type outcome int

const (
	answered  outcome = iota // with a value or an error
	refused                  // TRYAGAIN, or never sent
	uncertain                // UNCERTAIN, or no reply
)

// A reply is a command's result, with the times, since the round began, between which it took effect.
type reply struct {
	outcome        outcome
	value          any    // nil for a nil reply
	code           string // an error's first word
	sent, received time.Duration
}

func (r reply) ok() bool       { return r.outcome == answered && r.code == "" }
func (r reply) isNil() bool    { return r.ok() && r.value == nil }
func (r reply) record() record { return recordOf(r.value) }

func (r reply) number() int64 {
	n, _ := r.value.(int64)
	return n
}

// A record is a RESP3 map. Missing fields read as zero.
type record map[any]any

func recordOf(value any) record {
	fields, _ := value.(map[any]any)
	return fields
}

func records(value any) (all []record) {
	items, _ := value.([]any)
	for _, item := range items {
		all = append(all, recordOf(item))
	}
	return all
}

func (r record) text(field string) string {
	text, _ := r[field].(string)
	return text
}

func (r record) number(field string) int64 {
	n, _ := r[field].(int64)
	return n
}

// expectedCodes are the errors that the workloads provoke. Any other is a violation.
var expectedCodes = []string{"TRYAGAIN", "UNCERTAIN", "NODEEXISTS", "NONODE", "CONFLICT", "FENCED", "EXECABORT", "NOSESSION", "DENIED", "COMPACTED"}

// A client has one connection at a time, never sends a command twice, and writes all it does to the history.
type client struct {
	*rand.Rand
	round *round
	name  string
	home  *harness.Member // nil if each connection is to any member
	// patience is how long it waits for a reply.
	patience time.Duration

	member      *harness.Member
	pool        *redis.Client
	conn        *redis.Conn
	connections int // so far
	ids         int
}

// id returns a value that no client has used.
func (c *client) id() string {
	c.ids++
	return fmt.Sprint(c.name, ".", c.ids)
}

func (c *client) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c *client) connect() bool {
	if c.conn != nil {
		return true
	}
	if c.member = c.home; c.home == nil {
		c.member = pick(c.Rand, c.round.Members)
	}
	options := c.member.ClientOptions()
	options.ReadTimeout, options.DisableIdentity, options.PoolSize = c.patience, true, 1
	options.ReadBufferSize, options.WriteBufferSize = 4<<10, 4<<10
	c.pool = redis.NewClient(options)
	c.conn = c.pool.Conn()
	c.connections++
	if c.conn.Ping(context.Background()).Err() != nil {
		c.hangUp()
	}
	return c.conn != nil
}

func (c *client) hangUp() {
	if c.conn != nil {
		_, _ = c.conn.Close(), c.pool.Close()
		c.conn = nil
	}
}

type command = []any

func (c *client) do(words ...any) reply { return c.pipeline(words)[0] }

// transaction returns the reply of EXEC.
func (c *client) transaction(commands ...command) reply {
	replies := c.pipeline(slices.Concat([]command{{"MULTI"}}, commands, []command{{"EXEC"}})...)
	return replies[len(replies)-1]
}

func (c *client) pipeline(commands ...command) []reply {
	replies := make([]reply, len(commands))
	if !c.connect() {
		c.pause()
		return slices.Repeat([]reply{{outcome: refused}}, len(commands))
	}
	pipe := c.conn.Pipeline()
	results := make([]*redis.Cmd, len(commands))
	for i, words := range commands {
		results[i] = pipe.Do(context.Background(), words...)
	}
	sent := c.round.now()
	_, _ = pipe.Exec(context.Background()) // each command has its own error
	received := c.round.now()
	for i, result := range results {
		c.round.history.note("%s@%s sent at %.4f: %v -> %v %v", c.name, c.member.Name, sent.Seconds(), commands[i], result.Val(), result.Err())
		replies[i] = c.classify(result)
		replies[i].sent, replies[i].received = sent, received
	}
	return replies
}

func (c *client) classify(result *redis.Cmd) reply {
	value, err := result.Result()
	if err == nil || errors.Is(err, redis.Nil) {
		return reply{value: value}
	}
	if _, fromServer := errors.AsType[redis.Error](err); !fromServer {
		c.hangUp()
		return reply{outcome: uncertain}
	}
	code, _, _ := strings.Cut(err.Error(), " ")
	if !slices.Contains(expectedCodes, code) {
		c.round.violation("replies", "%v got %v", result.Args(), err)
	}
	return reply{code: code, outcome: map[string]outcome{"TRYAGAIN": refused, "UNCERTAIN": uncertain}[code]}
}

// insist sends a command that is safe to repeat until it is answered, or harness.Patience is over.
func (c *client) insist(words ...any) (r reply) {
	for began := time.Now(); time.Since(began) < harness.Patience; c.hangUp() {
		if r = c.do(words...); r.outcome == answered {
			break
		}
	}
	return r
}

func (c *client) pause() { time.Sleep(between(c.Rand, 0, 2**pauseFlag)) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)+1))
}
