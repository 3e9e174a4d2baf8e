package operations

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// park runs a verb, and returns all that it printed and whether it succeeded.
func park(t *testing.T, input string, args ...string) (output string, ok bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	command := harness.Command(ctx, harness.Binary(t), args...)
	command.Stdin = strings.NewReader(input)
	text, err := command.CombinedOutput()
	return string(text), err == nil
}

func mustPark(t *testing.T, args ...string) string {
	t.Helper()
	output, ok := park(t, "", args...)
	require.True(t, ok, output)
	return output
}

func refusePark(t *testing.T, cause string, args ...string) {
	t.Helper()
	output, ok := park(t, "", args...)
	require.False(t, ok, output)
	require.Contains(t, output, cause)
}

func awaitLog(t *testing.T, m *harness.Member, text string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s to log %q", m.Name, text), func() bool { return strings.Contains(m.Log(), text) })
}

// members describes the cluster as m sees it, as in "n1 n2:observer n3:down".
func members(m *harness.Member) string {
	conn := m.Dial()
	defer conn.Close()
	var all []string
	for _, record := range conn.Must("PARK.MEMBER", "LIST").List() {
		text := record.Field("name").Text
		if role := record.Field("role").Text; role == "observer" || role == "joining" {
			text += ":" + role
		}
		if record.Field("healthy").Int == 0 {
			text += ":down"
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

// awaitMembers waits until each of them sees the cluster so.
func awaitMembers(t *testing.T, want string, observers ...*harness.Member) {
	t.Helper()
	for _, m := range observers {
		harness.Eventually(t, m.Name+" to list "+want, func() bool { return m.Info() != nil && members(m) == want })
	}
}

// insist repeats a command that does no harm twice, since a busy machine can make any member look down for a moment.
func insist(t *testing.T, m *harness.Member, words ...any) {
	t.Helper()
	conn := m.Dial()
	harness.Eventually(t, fmt.Sprintf("%.40v", words), func() bool {
		reply := conn.Do(words...)
		return reply.Code() == "" || strings.Contains(reply.Text, "no member is called")
	})
}

// A load adds numbers to a set, and counts them in the same transaction.
type load struct {
	t       *testing.T
	cancel  context.CancelFunc
	writers sync.WaitGroup

	mu           sync.Mutex
	clients      []*redis.Client
	acknowledged []string
}

func startLoad(t *testing.T, through ...*harness.Member) *load {
	ctx, cancel := context.WithCancel(t.Context())
	l := &load{t: t, cancel: cancel}
	t.Cleanup(l.stop)
	l.useAlso(through...)
	var numbers atomic.Int64
	for range 3 {
		l.writers.Go(func() {
			// The pace leaves the machine to the other tests.
			for pace := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-pace {
				l.write(ctx, numbers.Add(1))
			}
		})
	}
	l.awaitProgress()
	return l
}

func (l *load) useAlso(members ...*harness.Member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range members {
		l.clients = append(l.clients, m.Client())
	}
}

func (l *load) write(ctx context.Context, number int64) {
	l.mu.Lock()
	client := l.clients[int(number)%len(l.clients)]
	l.mu.Unlock()
	_, err := client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.SAdd(ctx, "numbers", number)
		tx.Incr(ctx, "count")
		return nil
	})
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.acknowledged = append(l.acknowledged, fmt.Sprint(number))
	}
}

func (l *load) written() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.acknowledged)
}

func (l *load) awaitProgress() {
	l.t.Helper()
	enough := len(l.written()) + 30
	harness.Eventually(l.t, "writes to succeed", func() bool { return len(l.written()) >= enough })
}

func (l *load) stop() {
	l.cancel()
	l.writers.Wait()
}

// requireWritten checks that the members have each of a load's writes, whole and once.
func requireWritten(t *testing.T, numbers []string, members ...*harness.Member) {
	t.Helper()
	for _, m := range members {
		m.AwaitReady()
		conn := m.Dial()
		conn.Must("MULTI")
		conn.Must("SMEMBERS", "numbers")
		conn.Must("GET", "count")
		replies, stored := conn.Must("EXEC").List(), map[string]bool{}
		for _, number := range replies[0].List() {
			stored[number.Text] = true
		}
		require.Equal(t, fmt.Sprint(len(stored)), replies[1].Text, "on %s", m.Name)
		require.Empty(t, slices.DeleteFunc(slices.Clone(numbers), func(n string) bool { return stored[n] }), "lost on %s", m.Name)
	}
}
