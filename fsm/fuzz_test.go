package fsm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// FuzzEntry applies whatever decodes, since an entry that ended the process would do so at every start.
func FuzzEntry(f *testing.F) {
	waiting := requestOf([]string{"PARK.LOCK", "l", "TTL", "5"}, []string{"PARK.LOCK", "l", "TTL", "5", "WAIT", "9", "ONCE", "x"})
	waiting.Ticket.Number = 1
	transaction := requestOf([]string{"PARK.UNCHANGED", "0", "k", "0", "0"}, []string{"EVAL", "return 1", "0"})
	transaction.Transaction = true
	seed := Entry{
		Term: testTerm, Now: 1, Limits: defaultLimits, Gone: []waits.Origin{originOf(1)},
		Outcomes: []commands.Outcome{{Effects: [][]string{{"PARK.SET", "d", "n", "v"}}, Reply: ":1\r\n"}},
		Batches:  []Batch{batchOf(0, 1, waiting, transaction)},
	}
	f.Add(seed.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := DecodeEntry(data)
		if err != nil {
			return
		}
		again, err := DecodeEntry(e.Encode())
		require.NoError(t, err)
		require.Equal(t, e, again)

		c := newCluster(t, 2)
		defer c.close()
		for _, r := range c.replicas {
			r.Apply(1, e.Term, &e)
			r.Apply(2, e.Term, &Entry{Term: e.Term, Now: e.Now + 100})
		}
		require.Equal(t, c.replicas[0].hash(), c.replicas[1].hash())
	})
}

// FuzzCommand takes words through the argument parser and their handler, on a store with some of everything.
func FuzzCommand(f *testing.F) {
	for _, c := range testTable.All {
		f.Add(c.Name + " " + strings.NewReplacer("[", "", "]", "", "(", "", ")", "", "|", " ", "...", "", " ms", " 5").Replace(c.Syntax))
	}
	f.Add("park.lock name ttl 9 permits 2 fence name 2 once id wait 0")
	f.Fuzz(func(t *testing.T, line string) {
		c := soleMember(t)
		c.write(0, commandsOf("PARK.SET domain node v;PARK.LOCK name TTL 9;SET key 1;RPUSH source a b;HSET h f 1;SADD s a;ZADD z 1 a")...)
		words := strings.Split(line, " ")
		reply := string(c.write(0, words).Replies[0].Data)

		v, rest, err := resp.Parse(reply)
		require.NoError(t, err, "%q", reply)
		require.Empty(t, rest, "more than one reply")
		if v.Kind == resp.KindError && !strings.Contains(line, "internal") {
			require.NotContains(t, v.Text, "internal error")
		}
		if inv, err := testTable.Parse(words); err == nil && inv.Kind() != commands.Write {
			require.NotContains(t, c.read(0, requestOf().Caller, &inv), "a write inside View")
		}
	})
}

func commandsOf(lines string) (all [][]string) {
	for line := range strings.SplitSeq(lines, ";") {
		all = append(all, strings.Fields(line))
	}
	return all
}
