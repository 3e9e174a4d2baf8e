//go:build linux

package torture

import (
	"fmt"
	"math"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
)

const (
	// stepsPerRegister keeps each search small, however many outcomes are uncertain.
	stepsPerRegister = 120
	maxSearchTime    = 2 * time.Minute

	swapScript = `local a, b = redis.call('GET', KEYS[1]) or '', redis.call('GET', KEYS[2]) or ''
redis.call('MSET', KEYS[1], b, KEYS[2], ARGV[1]) return a`
)

// A register is the model of one node, or of a pair of plain keys. An absent value is empty.
type register struct {
	a, b    string
	version int64
}

// An operation is what a command should do to a register, and answer.
type operation struct {
	register string
	name     string
	apply    func(*register) (want string)
}

// registers checks with Porcupine that nodes, plain keys, transactions and scripts are linearizable.
type registers struct {
	*round
	journal[porcupine.Operation]
	steps atomic.Int64
}

func (w *registers) start() {
	for _, m := range w.Members {
		w.spawn("writer", m, hasty, func(c *client) {
			if c.oneIn(2) {
				w.changeNode(c, w.current("node"))
			} else {
				w.changeKeys(c, w.current("keys"))
			}
		})
		// No write holds this one up, so it goes on asking a member that has been cut off.
		w.spawn("reader", m, hasty, func(c *client) {
			if c.oneIn(2) {
				w.readNode(c, w.current("node"))
			} else {
				w.readKeys(c, w.current("keys"))
			}
		})
	}
}

func (w *registers) current(kind string) string {
	return fmt.Sprint(kind, w.steps.Add(1)/stepsPerRegister)
}

// add notes a command that was answered with got, unless it failed.
func (w *registers) add(r reply, got string, op operation) {
	entry := porcupine.Operation{Input: op, Call: int64(r.sent), Return: int64(r.received), Output: got}
	switch {
	case r.outcome == refused:
		return
	case r.outcome == uncertain:
		entry.Output, entry.Return = nil, math.MaxInt64
	case r.code != "":
		entry.Output = r.code
	}
	w.journal.add(entry)
}

func describeNode(value string, version int64) string { return fmt.Sprint(value, " v", version) }

func (w *registers) readNode(c *client, name string) (version int64) {
	r := c.do("PARK.GET", "registers", name)
	node := r.record()
	if r.ok() {
		w.add(r, describeNode(node.text("value"), node.number("version")), operation{name, "get", func(s *register) string {
			return describeNode(s.a, s.version)
		}})
	}
	return node.number("version")
}

func (w *registers) changeNode(c *client, name string) {
	value := c.id()
	// write is for a command that stores value unless objection names an error.
	write := func(objection func(*register) string, verb string, options ...any) {
		r := c.do(append(command{verb, "registers", name, value}, options...)...)
		w.add(r, describeNode(value, r.record().number("version")), operation{name, fmt.Sprint(verb, " ", value, options), func(s *register) string {
			if code := objection(s); code != "" {
				return code
			}
			s.a, s.version = value, s.version+1
			return describeNode(s.a, s.version)
		}})
	}
	switch c.IntN(6) {
	case 0:
		write(func(s *register) string { return when(s.version > 0, "NODEEXISTS") }, "PARK.CREATE")
	case 1:
		r := c.do("PARK.DEL", "registers", name)
		w.add(r, r.record().text("value"), operation{name, "PARK.DEL", func(s *register) (old string) {
			old, *s = s.a, register{}
			return old
		}})
	case 2, 3:
		seen := max(w.readNode(c, name), 1)
		write(func(s *register) string {
			return when(s.version == 0, "NONODE") + when(s.version > 0 && s.version != seen, "CONFLICT")
		}, "PARK.UPDATE", "IFVERSION", seen)
	default:
		write(func(*register) string { return "" }, "PARK.SET")
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// textAt returns a reply's string, or with an index that of an element. Nil is empty.
func textAt(value any, index ...int) string {
	if items, ok := value.([]any); ok {
		value = items[index[0]]
	}
	text, _ := value.(string)
	return text
}

func (w *registers) readKeys(c *client, name string) {
	if r := c.do("MGET", name+"a", name+"b"); r.ok() {
		w.add(r, textAt(r.value, 0)+" "+textAt(r.value, 1), operation{name, "MGET", func(s *register) string { return s.a + " " + s.b }})
	}
}

func (w *registers) changeKeys(c *client, name string) {
	a, b, value := name+"a", name+"b", c.id()
	add := func(r reply, verb string, apply func(*register) string) {
		w.add(r, textAt(r.value, 0), operation{name, verb + " " + value, apply})
	}
	switch c.IntN(5) {
	case 0:
		add(c.do("SET", a, value, "GET"), "SET GET", func(s *register) (old string) {
			old, s.a = s.a, value
			return old
		})
	case 1:
		add(c.do("GETDEL", b), "GETDEL", func(s *register) (old string) {
			old, s.b = s.b, ""
			return old
		})
	case 2:
		add(c.transaction(command{"GET", b}, command{"SET", a, value}, command{"SET", b, value}), "MULTI", func(s *register) (old string) {
			old, s.a, s.b = s.b, value, value
			return old
		})
	case 3:
		add(c.do("EVAL", swapScript, 2, a, b, value), "EVAL", func(s *register) (old string) {
			old, s.a, s.b = s.a, s.b, value
			return old
		})
	default:
		watch := c.pipeline(command{"WATCH", a}, command{"GET", a})
		if !watch[0].ok() || !watch[1].ok() {
			c.hangUp()
			return
		}
		// EXEC may refuse even though the value is back to what it was.
		if r := c.transaction(command{"SET", a, value}); !r.isNil() {
			add(r, "WATCH", func(s *register) string {
				if s.a != textAt(watch[1].value) {
					return "nil"
				}
				s.a = value
				return "OK"
			})
		}
	}
}

func (w *registers) check(*client) {
	model := porcupine.Model{
		Init: func() any { return register{} },
		Step: func(state, input, output any) (bool, any) {
			next := state.(register)
			want := input.(operation).apply(&next)
			return output == nil || output == want, next
		},
		DescribeOperation: func(input, output any) string { return fmt.Sprint(input.(operation).name, " -> ", output) },
	}
	byRegister := map[string][]porcupine.Operation{}
	for _, entry := range w.entries {
		name := entry.Input.(operation).register
		byRegister[name] = append(byRegister[name], entry)
	}
	for name, operations := range byRegister {
		switch porcupine.CheckOperationsTimeout(model, operations, maxSearchTime) {
		case porcupine.Illegal:
			_, info := porcupine.CheckOperationsVerbose(model, operations, maxSearchTime)
			require.NoError(w.t, porcupine.VisualizePath(model, info, filepath.Join(w.history.dir, name+".html")))
			w.violation("linearizability", "no order explains %s: see %s.html", name, name)
		case porcupine.Unknown:
			w.violation("linearizability", "the search for an order of %s did not end", name)
		case porcupine.Ok:
		}
	}
}
