package fsm

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

const (
	testTerm = 1
	// testEpoch is the Unix time, in milliseconds, at which the cluster clock reads 0.
	testEpoch = 1_700_000_000_000
)

var (
	testTable     = commands.NewTable()
	defaultLimits = commands.Limits{NameBytes: 1 << 10, ValueBytes: 1 << 20, DataBytes: 2 << 30}
)

func originOf(member int) waits.Origin {
	return waits.Origin{Member: fmt.Sprint("m", member), Boot: 1}
}

// A replica is one member's store and machine.
type replica struct {
	*Machine
	store *keyspace.Store
}

func newReplica(origin waits.Origin) replica {
	store := keyspace.New()
	return replica{New(store, testTable, commands.Member{Origin: origin}), store}
}

func (r replica) hash() string {
	snapshot := r.store.Snapshot()
	defer snapshot.Release()
	return snapshot.Hash()
}

func (r replica) encode(t require.TestingT) []byte {
	snapshot := r.store.Snapshot()
	defer snapshot.Release()
	var encoded bytes.Buffer
	require.NoError(t, snapshot.Encode(&encoded))
	return encoded.Bytes()
}

// leftovers returns every key but those that stay for good: users, each member's last
// batch, and the fixed number of buckets in which WATCH sees removals.
func (r replica) leftovers() (keys []string) {
	lasting := []string{keyspace.Users, keyspace.Origins, keyspace.Elements + wire.Ordered(0) + "r"}
	r.store.View(func(tx *keyspace.Tx) {
		for key := range tx.Scan("", "") {
			if !slices.ContainsFunc(lasting, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				keys = append(keys, key)
			}
		}
	})
	return keys
}

// A cluster is replicas that apply one log, with no Raft between them. The first leads.
type cluster struct {
	t        require.TestingT
	replicas []replica
	index    uint64
}

func newCluster(t require.TestingT, members int) *cluster {
	c := &cluster{t: t}
	for member := range members {
		c.replicas = append(c.replicas, newReplica(originOf(member)))
	}
	return c
}

func (c *cluster) close() {
	for _, r := range c.replicas {
		r.store.Close()
	}
}

// commit takes an entry through the leader's rehearsal and the log's encoding to every
// replica, and returns what it meant to each.
func (c *cluster) commit(e Entry) []*Result {
	c.index++
	e.Term, e.Wall = testTerm, testEpoch+e.Now
	c.replicas[0].Rehearse(&e)
	var results []*Result
	for _, r := range c.replicas {
		logged, err := DecodeEntry(e.Encode())
		require.NoError(c.t, err)
		result := r.Apply(c.index, testTerm, &logged)
		results = append(results, result)
		require.True(c.t, slices.Equal(results[0].Events, result.Events), "the members' events differ")
		require.Equal(c.t, results[0].Position, result.Position)
	}
	return results
}

// restart replaces a member by a new one that has only its snapshot.
func (c *cluster) restart(member int) {
	old, restored := c.replicas[member], newReplica(originOf(member))
	require.NoError(c.t, restored.store.Restore(bytes.NewReader(old.encode(c.t))))
	old.store.Close()
	c.replicas[member] = restored
}

// read runs a command that does not go through the log.
func (c *cluster) read(member int, caller waits.Caller, inv *commands.Invocation) string {
	out := resp.Writer{Protocol: caller.Protocol}
	executor := commands.NewExecutor(testTable, commands.Member{Origin: originOf(member)})
	c.replicas[member].store.View(func(tx *keyspace.Tx) { executor.Read(tx, caller, inv, &out) })
	return string(out.Buf)
}

// batchOf packs requests as a member would.
func batchOf(member int, sequence uint64, requests ...*commands.Request) Batch {
	batch := Batch{Origin: originOf(member), Sequence: sequence}
	for _, req := range requests {
		batch.Requests += string(AppendRequest(nil, req))
		for _, words := range req.Commands {
			inv, err := testTable.Parse(words)
			batch.Scripted = batch.Scripted || (err == nil && inv.Command.Has(commands.Scripted))
		}
	}
	return batch
}
