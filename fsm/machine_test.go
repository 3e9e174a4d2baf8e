package fsm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

func requestOf(all ...[]string) *commands.Request {
	return &commands.Request{Caller: waits.Caller{User: "default", Protocol: resp.RESP3}, Commands: all}
}

func nextID(boot int64, sequence, after uint64) Batch {
	batch := batchOf(0, sequence, requestOf([]string{"PARK.NEXTID"}))
	batch.Origin.Boot, batch.After = boot, after
	return batch
}

func soleMember(t testing.TB) *cluster {
	c := newCluster(t, 1)
	t.Cleanup(c.close)
	return c
}

// write commits one request, and returns what it meant to the first member.
func (c *cluster) write(now int64, all ...[]string) *Result {
	batch := batchOf(0, c.index+1, requestOf(all...))
	return c.commit(Entry{Now: now, Limits: defaultLimits, Batches: []Batch{batch}})[0]
}

// tickUntilIdle logs an entry for each deadline, as a leader would, and returns how many.
func (c *cluster) tickUntilIdle() (ticks int) {
	for result := c.commit(Entry{})[0]; result.NextDeadline != keyspace.Never; ticks++ {
		result = c.commit(Entry{Now: result.NextDeadline + 1})[0]
	}
	return ticks
}

func TestABatchAppliesOnceAndInOrder(t *testing.T) {
	c := soleMember(t)
	for _, step := range []struct {
		why     string
		batch   Batch
		applied bool
	}{
		{"the first", nextID(1, 1, 0), true},
		{"a copy", nextID(1, 1, 0), false},
		{"ahead of one that was lost", nextID(1, 3, 2), false},
		{"the lost one", nextID(1, 2, 1), true},
		{"the one behind it, again", nextID(1, 3, 2), true},
		{"after one that its member gave up", nextID(1, 5, 0), true},
		{"the one given up", nextID(1, 4, 3), false},
		{"a new boot, ahead of its first", nextID(2, 2, 1), false},
		{"a new boot", nextID(2, 1, 0), true},
		{"the old boot", nextID(1, 6, 5), false},
	} {
		c.restart(0)
		before := c.replicas[0].store.Position().Revision
		result := c.commit(Entry{Limits: defaultLimits, Batches: []Batch{step.batch, step.batch}})[0]
		if step.applied {
			before++
		}
		assert.Equal(t, before, result.Position.Revision, step.why)
		assert.Equal(t, step.applied && step.batch.Origin.Boot == 1, len(result.Replies) == 1, step.why)
	}
	c.replicas[0].store.View(func(tx *keyspace.Tx) {
		assert.EqualValues(t, 1, LastApplied(tx, waits.Origin{Member: "m0", Boot: 2}))
		assert.Zero(t, LastApplied(tx, originOf(0)))
	})
}

func TestAnEntryIsVoidInAnotherTerm(t *testing.T) {
	m := soleMember(t).replicas[0]
	e := Entry{Term: 1, Now: 500, Limits: defaultLimits, Batches: []Batch{nextID(1, 1, 0)}}
	result := m.Apply(7, 2, &e)
	assert.Empty(t, result.Replies)
	assert.Equal(t, keyspace.Position{Index: 7}, result.Position)

	e.Term = 2
	assert.Equal(t, keyspace.Position{Index: 8, Revision: 1, Now: 500}, m.Apply(8, 2, &e).Position)
	assert.Equal(t, keyspace.Position{Index: 9, Revision: 1, Now: 500}, m.Apply(9, 2, nil).Position)
}

func TestTheClockNeverGoesBack(t *testing.T) {
	c := soleMember(t)
	c.write(500, []string{"PING"})
	result := c.write(100, []string{"PARK.LOCK", "l", "TTL", "50"})
	assert.EqualValues(t, 500, result.Position.Now)
	assert.EqualValues(t, 550, result.NextDeadline)
}

func TestOnlyTheLastCommandOfAPipelineWaits(t *testing.T) {
	c := soleMember(t)
	lock := []string{"PARK.LOCK", "l", "TTL", "50", "WAIT", "0"}
	req := requestOf(lock, []string{"PARK.NOPE"}, lock, lock)
	req.Ticket.Number = 9
	result := c.commit(Entry{Limits: defaultLimits, Batches: []Batch{batchOf(0, 1, req)}})[0]
	require.Len(t, result.Replies, 1)
	assert.Regexp(t, `^:1\r\n-ERR unknown command.*\n_\r\n$`, string(result.Replies[0].Data))
	assert.True(t, result.Replies[0].Waiting)
}

func TestAMassExpiryIsSpreadOverEntries(t *testing.T) {
	const count = 2 * sweepBudget
	c := soleMember(t)
	var creates [][]string
	for i := range count {
		creates = append(creates, []string{"PARK.SET", "d", fmt.Sprint(i), "v", "TTL", "10"})
	}
	result, expired := c.write(0, creates...), 0
	for result.NextDeadline != keyspace.Never {
		result = c.commit(Entry{Now: 11})[0]
		require.NotEmpty(t, result.Events)
		require.Less(t, len(result.Events), sweepBudget)
		expired += len(result.Events)
	}
	assert.Equal(t, count, expired)
	assert.Empty(t, c.replicas[0].leftovers())
}

func TestALargeDropIsOneStepAndIsPurgedLater(t *testing.T) {
	const count = 3 * sweepBudget
	c := soleMember(t)
	handle := handleInReply.FindString(string(c.write(0, []string{"PARK.SESSION", "OPEN", "TTL", "200"}).Replies[0].Data))
	var fill [][]string
	var names resp.Writer
	names.Array(count)
	for i := range count {
		options := []string{"", " TTL 50", " HEARTBEAT SESSION " + handle, ";PARK.CLAIM d TTL 50 SESSION " + handle}[i%4]
		fill = append(fill, commandsOf(fmt.Sprintf("PARK.SET d %d v%s", i, options))...)
		names.Bulk(fmt.Sprint(i))
	}
	before := c.write(0, fill...).Position.Revision

	drop := []string{"PARK.DROP", "d", "ONCE", "id"}
	dropped := c.write(0, drop)
	filledIn := func(r *Result) string {
		out := resp.Writer{Buf: slices.Clone(r.Replies[0].Data)}
		r.Store.View(func(tx *keyspace.Tx) { c.replicas[0].executor.FillIn(tx, &out, 0) })
		return string(out.Buf)
	}
	assert.Equal(t, string(names.Buf), filledIn(dropped))
	require.Len(t, dropped.Events, 1)
	assert.Equal(t, before+count, dropped.Events[0].Revision)

	// The purge neither touches a new domain of that name nor delays its TTLs.
	c.restart(0)
	again := c.write(0, commandsOf("PARK.CREATE d 7001 new;PARK.CREATE d 7002 new TTL 1")...)
	assert.Len(t, again.Events, 2)
	assert.Len(t, c.commit(Entry{Now: 2})[0].Events, 1)
	for now := range int64(40) {
		assert.Empty(t, c.commit(Entry{Now: 59_000 + 10*now})[0].Events, "the TTLs, sessions and claims of dropped nodes end in silence")
	}
	c.replicas[0].store.View(func(tx *keyspace.Tx) { assert.EqualValues(t, 1, tx.Usage(keyspace.Nodes).Records) })
	resent := c.write(0, drop)
	assert.Equal(t, string(names.Buf), filledIn(resent), "the names last as long as the ONCE id")
	late := &Result{Store: resent.Store, Replies: []Reply{{Data: slices.Clone(resent.Replies[0].Data)}}}
	c.write(0, []string{"PARK.FORGET", "id"})
	for step := range int64(4) {
		c.commit(Entry{Now: 60_000 + 5001*step})
	}
	assert.Contains(t, filledIn(late), "-UNCERTAIN the domain was dropped")
	c.tickUntilIdle()
	assert.Equal(t, before+count+3, c.replicas[0].store.Position().Revision)
	assert.Equal(t, "*1\r\n$4\r\n7001\r\n", string(c.write(0, []string{"PARK.DROP", "d"}).Replies[0].Data))
	assert.Empty(t, c.replicas[0].leftovers())
}
