package fsm

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
)

const (
	simulatedMembers = 2
	simulatedActions = 120
)

// TestMain fixes the seed. For a longer search, pass -rapid.seed=0 -rapid.checks=10000.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "50")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// An action is the least that an entry can hold: the time, and at most one more thing.
type action struct {
	now     int64
	gone    []waits.Origin
	member  int
	request *commands.Request

	outcome outcome // when it had an entry to itself
	hash    string  // afterwards
}

// An outcome is all that clients can see of some entries.
type outcome struct {
	replies     [simulatedMembers][]string
	completions [simulatedMembers][]string
	events      []keyspace.Event
}

func outcomeOf(results []*Result) (o outcome) {
	for member, result := range results {
		for _, reply := range result.Replies {
			o.replies[member] = append(o.replies[member], fmt.Sprint(string(reply.Data), reply.Waiting))
		}
		for _, done := range result.Completions {
			o.completions[member] = append(o.completions[member], fmt.Sprint(done))
		}
	}
	o.events = append(o.events, results[0].Events...)
	return o
}

func (o *outcome) add(next *outcome) {
	for member := range simulatedMembers {
		o.replies[member] = append(o.replies[member], next.replies[member]...)
		o.completions[member] = append(o.completions[member], next.completions[member]...)
	}
	o.events = append(o.events, next.events...)
}

// TestSimulation runs random actions one to an entry, checking the invariants after each.
// Then it runs them again, packed, resent and restored at random, and expects the same.
func TestSimulation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &simulation{
			t: t, cluster: newCluster(t, simulatedMembers), workload: newWorkload(t), observer: newObserver(t),
			parked: map[int64]*action{},
		}
		defer s.close()
		s.do(&action{request: requestOf(commandsOf("PARK.SESSION OPEN TTL 90000;PARK.SET d1 n1 v")...)})
		for range simulatedActions {
			s.do(s.draw())
		}
		s.endEverything()
		replay(t, s.history)
	})
}

type simulation struct {
	*cluster
	t        *rapid.T
	workload *workload
	observer *observer
	now      int64
	history  []*action
	parked   map[int64]*action // by ticket: those whose client is waiting
	waited   []*action         // all that might have waited
}

func (s *simulation) draw() *action {
	a := &action{member: pick(s.t, 0, 1)}
	if oneIn(s.t, 5) {
		s.now += pick[int64](s.t, 1, 1, 50, 100, 100, 250, 2500, 5000, 30000)
	}
	switch {
	case oneIn(s.t, 40):
		a.gone = []waits.Origin{originOf(a.member)}
	case oneIn(s.t, 12) && len(s.waited) > 0:
		closed := s.pickWaited()
		inv, _ := lastOf(closed.request)
		a.member, a.request = closed.member, requestOf(commands.Abandon(closed.request.Ticket.Number, inv.Text(commands.OptOnce)))
		delete(s.parked, closed.request.Ticket.Number)
	case !oneIn(s.t, 12):
		a.request = s.workload.request()
		if oneIn(s.t, 10) && len(s.waited) > 0 {
			a.request.Commands = s.pickWaited().request.Commands // a resend, if it has ONCE
		}
		if inv, err := lastOf(a.request); err == nil && inv.MayWait() && !a.request.Transaction {
			a.request.Ticket.Number = int64(len(s.history) + 1)
			s.waited = append(s.waited, a)
		}
	}
	return a
}

func (s *simulation) pickWaited() *action { return pick(s.t, s.waited[max(0, len(s.waited)-4):]...) }

func lastOf(req *commands.Request) (commands.Invocation, error) {
	return testTable.Parse(req.Commands[len(req.Commands)-1])
}

func (s *simulation) do(a *action) *Result {
	a.now = s.now
	e := Entry{Now: a.now, Limits: defaultLimits, Gone: a.gone}
	if a.request != nil {
		s.t.Logf("at %d member %d: %q", a.now, a.member, a.request.Commands)
		e.Batches = []Batch{batchOf(a.member, uint64(len(s.history)+1), a.request)}
	}
	results := s.commit(e)
	a.outcome, a.hash = outcomeOf(results), s.replicas[0].hash()
	s.history = append(s.history, a)
	require.Equal(s.t, a.hash, s.replicas[1].hash(), "the members differ")

	for member, result := range results {
		if len(result.Replies) > 0 && result.Replies[0].Waiting {
			s.parked[a.request.Ticket.Number] = a
		}
		for _, done := range result.Completions {
			// A close comes after the entry's expiries, which may have ended that very wait.
			closing := a.request != nil && a.request.Commands[0][0] == "PARK.ABANDON"
			require.True(s.t, closing || (s.parked[done.Ticket] != nil && s.parked[done.Ticket].member == member), "no one waits for %v", done)
			delete(s.parked, done.Ticket)
		}
	}
	s.workload.learn(&a.outcome)
	s.observer.see(&a.outcome)
	s.replicas[0].store.View(s.observer.check)
	return results[0]
}

func (s *simulation) endEverything() {
	s.do(&action{gone: []waits.Origin{originOf(0), originOf(1)}})
	require.Empty(s.t, slices.Collect(maps.Keys(s.parked)), "waits that never ended")
	for range 4 { // a grant in one round has its own TTL in the next
		s.now += 100_000
		s.do(&action{})
	}
	last := s.do(&action{request: requestOf(
		[]string{"PARK.DROP", "d1", "FORCE"}, []string{"PARK.DROP", "d2", "FORCE"}, []string{"FLUSHALL"}, []string{"SCRIPT", "FLUSH"},
	)})
	require.Equal(s.t, keyspace.Never, last.NextDeadline)
	require.Empty(s.t, s.replicas[0].leftovers())
}

func replay(t *rapid.T, history []*action) {
	c := newCluster(t, simulatedMembers)
	defer c.close()
	var sent []Batch
	for next := 0; next < len(history); {
		first := history[next]
		e := Entry{Now: first.now, Limits: defaultLimits, Gone: first.gone}
		var want outcome
		for more := true; more; {
			a := history[next]
			next++
			want.add(&a.outcome)
			if a.request != nil {
				e.Batches = pack(t, e.Batches, batchOf(a.member, uint64(next), a.request))
			}
			more = next < len(history) && history[next].now == first.now && history[next].gone == nil && !oneIn(t, 5)
		}
		if len(sent) > 0 && oneIn(t, 3) {
			e.Batches = slices.Insert(e.Batches, pick(t, 0, len(e.Batches)), pick(t, sent...))
		}
		sent = append(sent, e.Batches...)

		require.Equal(t, want, outcomeOf(c.commit(e)))
		for member := range simulatedMembers {
			if oneIn(t, 6) {
				c.restart(member)
			}
			require.Equal(t, history[next-1].hash, c.replicas[member].hash())
		}
	}
}

// pack adds a batch to an entry's, or merges it into the last.
func pack(t *rapid.T, batches []Batch, b Batch) []Batch {
	if n := len(batches) - 1; n >= 0 && batches[n].Origin == b.Origin && oneIn(t, 2) {
		b.Requests, b.Scripted = batches[n].Requests+b.Requests, batches[n].Scripted || b.Scripted
		batches = batches[:n]
	}
	return append(batches, b)
}
