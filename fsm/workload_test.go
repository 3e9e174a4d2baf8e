package fsm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/park/park/commands"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// favourites are drawn as often as all of the table, so that clients meet in queues.
// A word after = stands for itself. Each owner's label says what it may share with.
var favourites = []string{
	"PARK.SESSION OPEN TTL (=200|=3000|=90000)",
	"PARK.SESSION (KEEPALIVE|CLOSE) handle",
	"PARK.SET domain node value [HEARTBEAT SESSION handle|TTL ms] [ONCE id]",
	"PARK.CLAIM domain SESSION handle [TTL ms] WAIT ms [ONCE id]",
	"PARK.CLAIM =d1 SESSION handle TTL =100 WAIT =0",
	"PARK.LOCK =k1 (TTL ms|SESSION handle) WAIT (ms|=0) [ONCE id]",
	"PARK.LOCK =k1 (TTL ms|SESSION handle) SHARED OWNER =reader WAIT (ms|=0) [ONCE id]",
	"PARK.LOCK =k2 (TTL ms|SESSION handle) PERMITS =2 OWNER =two WAIT (ms|=0) [ONCE id]",
	"PARK.UNLOCK name token",
	"PARK.CANCEL id",
	"SET key value NX PX ms",
	"(RPUSH key element|BLPOP key... timeout|BLMOVE key key LEFT RIGHT timeout)",
}

// These scripts run their arguments as a command.
const (
	callArguments = `return redis.pcall(unpack(ARGV))`
	callThenFail  = `redis.pcall(unpack(ARGV)) error("late")`
	callThenStop  = `redis.pcall(unpack(ARGV)) return ("x"):rep(1e9)`
)

// A workload draws requests from the syntax of the commands, over few enough names to collide.
type workload struct {
	t        *rapid.T
	syntaxes []string
	handles  []string
	tokens   []string
}

func newWorkload(t *rapid.T) *workload {
	w := &workload{t: t, handles: []string{"1-none"}, tokens: []string{"1"}}
	for _, c := range testTable.All {
		if c.Kind > commands.Read || c.Has(commands.Internal|commands.Scripted) || c.Group == commands.GroupUsers || c.Name == "PARK.LOCK" {
			continue
		}
		syntax := c.Name + " " + c.Syntax
		if c.Has(commands.Guarded) && !strings.Contains(syntax, "SESSION handle") {
			syntax += " [SESSION handle|FENCE name token|ONCE id|FORCE]"
		}
		w.syntaxes = append(w.syntaxes, syntax)
		if c.IsPark() {
			w.syntaxes = append(w.syntaxes, syntax, syntax)
		}
	}
	return w
}

func pick[T any](t *rapid.T, from ...T) T {
	// rapid favours small numbers, so the first choices would crowd out the rest.
	const spread = 0x9e3779b97f4a7c15
	return from[rapid.Uint64().Draw(t, "choice")*spread>>32%uint64(len(from))]
}

func oneIn(t *rapid.T, n int) bool { return pick(t, append(make([]bool, n-1), true)...) }

func (w *workload) request() *commands.Request {
	req := &commands.Request{
		Caller:      waits.Caller{User: "default", DB: pick[uint8](w.t, 0, 0, 0, 0, 0, 1), Protocol: pick(w.t, resp.RESP2, resp.RESP3)},
		Nonce:       pick(w.t, "heads", "tails"),
		Transaction: oneIn(w.t, 8),
	}
	for range pick(w.t, 1, 1, 1, 2, 3) {
		words := w.expand(pick(w.t, pick(w.t, favourites, w.syntaxes)...))
		if oneIn(w.t, 10) {
			words = append([]string{"EVAL", pick(w.t, callArguments, callThenFail, callThenStop), "0"}, words...)
		}
		req.Commands = append(req.Commands, words)
	}
	return req
}

var innermostGroup = regexp.MustCompile(`[\[(][^\[\]()]*[\])]`)

func (w *workload) expand(syntax string) (words []string) {
	for innermostGroup.MatchString(syntax) {
		syntax = innermostGroup.ReplaceAllStringFunc(syntax, func(group string) string {
			if group[0] == '[' && oneIn(w.t, 2) {
				return " "
			}
			return pick(w.t, strings.Split(group[1:len(group)-1], "|")...)
		})
	}
	for word := range strings.FieldsSeq(syntax) {
		word, repeated := strings.CutSuffix(word, "...")
		if word == "" {
			continue
		}
		if words = append(words, w.word(word)); repeated && oneIn(w.t, 2) {
			words = append(words, w.word(word))
		}
	}
	return words
}

func (w *workload) word(name string) string {
	if literal, ok := strings.CutPrefix(name, "="); ok || name == strings.ToUpper(name) {
		return literal
	}
	switch name {
	case "key", "newkey", "source", "destination", "name":
		return pick(w.t, "k1", "k2", "k3")
	case "domain":
		return pick(w.t, "d1", "d2")
	case "node":
		return pick(w.t, "n1", "n2", "n3", "*")
	case "id":
		return "i" + pick(w.t, strings.Split("0123456789abcdef", "")...)
	case "label":
		return "writer"
	case "handle":
		return pick(w.t, w.handles...)
	case "token", "term", "session", "revision", "created":
		return pick(w.t, w.tokens...)
	case "ms", "milliseconds":
		return pick(w.t, "1", "100", "300", "8000")
	default:
		return pick(w.t, "0", "1", "1", "2", "-1", "a")
	}
}

var handleInReply = regexp.MustCompile(`\d+-[0-9a-f]{32}`)

// remember keeps the latest few, since older ones have mostly ended.
func remember(latest *[]string, news ...string) {
	const kept = 4
	*latest = append(*latest, news...)
	*latest = slices.Clone((*latest)[max(0, len(*latest)-kept):])
}

func (w *workload) learn(seen *outcome) {
	for _, reply := range slices.Concat(seen.replies[:]...) {
		remember(&w.handles, handleInReply.FindAllString(reply, -1)...)
	}
	for _, event := range seen.events {
		if event.Type.OfLock() {
			remember(&w.tokens, fmt.Sprint(event.Token))
		}
	}
}
