package integration

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// A nodeState is a node's value and version. As an input it is a write of the value, or if empty a read.
type nodeState struct {
	value   string
	version int64
}

func nodeModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return nodeState{"first", 1} },
		Step: func(state, input, output any) (bool, any) {
			next, _ := state.(nodeState)
			if write, _ := input.(nodeState); write.value != "" {
				next = nodeState{write.value, next.version + 1}
			}
			return output == next, next
		},
	}
}

func TestReadsAndWritesOnAllMembersAreLinearizable(t *testing.T) {
	cluster := startTrio(t)
	cluster.Leader().Dial().Must("PARK.CREATE", "d", "n", "first")
	var (
		clock   atomic.Int64
		mu      sync.Mutex
		history []porcupine.Operation
	)
	work := inBackground(t)
	for id := range 6 {
		client, random := cluster.Members[id%3].Client(), rand.New(rand.NewPCG(1, uint64(id))) //nolint:gosec // seeded on purpose
		work.repeat(func(ctx context.Context) error {
			call, input, command := clock.Add(1), nodeState{}, []any{"PARK.GET", "d", "n"}
			if random.IntN(2) == 0 {
				input.value = harness.Encode(call)
				command = []any{"PARK.SET", "d", "n", input.value}
			}
			reply, err := client.Do(ctx, command...).Result()
			record, _ := reply.(map[any]any)
			output := input
			output.version, _ = record["version"].(int64)
			if input.value == "" {
				output.value, _ = record["value"].(string)
			}
			mu.Lock()
			defer mu.Unlock()
			history = append(history, porcupine.Operation{ClientId: id, Input: input, Call: call, Output: output, Return: clock.Add(1)})
			return err
		})
	}
	work.advance(500)
	leader := cluster.Leader()
	leader.Freeze()
	cluster.Leader()
	work.advance(100)
	leader.Thaw()
	work.advance(500)
	require.Empty(t, work.stop())
	require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(nodeModel(), history, harness.Patience))
}

func TestAPipelineTakesEffectInOrderThroughAFailover(t *testing.T) {
	const pairs = 300
	cluster := startTrio(t)
	leader, conn := cluster.Leader(), cluster.Follower().Dial()
	var pipeline string
	for i := range pairs {
		pipeline += harness.Encode("PARK.SET", "d", "n", i) + harness.Encode("PARK.GET", "d", "n")
	}
	conn.SendRaw(pipeline)
	for i := range int64(pairs) {
		require.Equal(t, i+1, conn.Reply().Field("version").Int)
		require.Equal(t, i+1, conn.Reply().Field("version").Int)
		if i == 0 {
			leader.Kill()
		}
	}
}
