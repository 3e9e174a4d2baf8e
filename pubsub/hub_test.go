package pubsub

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// noSecrets permits every name but those with "secret" in them.
type noSecrets struct{}

func (noSecrets) MayHear(channel string) bool { return !strings.Contains(channel, "secret") }
func (noSecrets) MayRead(name string) bool    { return !strings.Contains(name, "secret") }

// A recorder is a connection that keeps all that is written to it.
type recorder struct {
	net.Conn
	closed chan struct{}

	mu   sync.Mutex
	text string
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text += string(p)
	return len(p), nil
}

func (r *recorder) Close() error {
	close(r.closed)
	return nil
}

type client struct {
	*Subscriber
	conn *recorder
}

func connect(h *Hub, protocol resp.Protocol) client {
	conn := &recorder{closed: make(chan struct{})}
	c := client{h.NewSubscriber(NewOutbox(conn, 1<<20, func() {}), noSecrets{}), conn}
	c.SetProtocol(protocol)
	return c
}

// heard returns the messages since it was last asked, each as its words.
func (c client) heard(t *testing.T) (messages []string) {
	t.Helper()
	require.NoError(t, c.outbox.Reply(nil))
	for c.conn.text != "" {
		message, rest, err := resp.Parse(c.conn.text)
		require.NoError(t, err)
		messages, c.conn.text = append(messages, words(message)), rest
	}
	return messages
}

func words(v resp.Value) string {
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, words(item))
	}
	switch v.Kind {
	case resp.KindInt:
		return fmt.Sprint(v.Int)
	case resp.KindNull:
		return "nil"
	default:
		return v.Text + strings.Join(parts, " ")
	}
}

// commit publishes events as one transaction, with the next revisions.
func commit(h *Hub, events ...keyspace.Event) {
	for i := range events {
		events[i].Step, events[i].Revision = h.revision, h.revision+int64(i)+1
	}
	h.Publish(events, h.revision+int64(len(events)), nil)
}

func created(domain, value string) keyspace.Event {
	return keyspace.Event{Type: keyspace.NodeCreated, Name: domain, Node: "n", Version: 1, Value: value}
}

func TestASubscriptionStartsWithItsRevision(t *testing.T) {
	h := NewHub(1 << 20)
	commit(h, created("d", "missed"))
	c := connect(h, resp.RESP2)
	c.Subscribe(Channel, []string{"park:node:d/n", "news"})
	c.Subscribe(Pattern, []string{"park:domain:*"})
	commit(h, created("d", "v"), created("secret", "v"))
	const event = `{"type":"created","revision":2,"domain":"d","node":"n","version":1,"value":"v"}`
	require.Equal(t, []string{
		"subscribe park:node:d/n 1", `message park:node:d/n {"type":"subscribed","revision":1}`, "subscribe news 2",
		"psubscribe park:domain:* 3", `pmessage park:domain:* park:domain:* {"type":"subscribed","revision":1}`,
		"pmessage park:domain:* park:domain:d " + event, "message park:node:d/n " + event,
	}, c.heard(t))
}

func TestUnsubscribingLeavesNothingBehind(t *testing.T) {
	h := NewHub(1 << 20)
	a, b := connect(h, resp.RESP2), connect(h, resp.RESP3)
	for _, c := range []client{a, b} {
		c.Subscribe(Channel, []string{"news", "news"})
		c.Subscribe(Pattern, []string{"n*"})
		c.heard(t)
	}
	require.Equal(t, 4, h.Receivers("news"))
	a.Unsubscribe(Channel, []string{"other", "news"})
	a.Unsubscribe(Pattern, nil)
	a.Unsubscribe(Pattern, nil)
	h.Say("news", "hello")
	require.Equal(t, []string{"unsubscribe other 2", "unsubscribe news 1", "punsubscribe n* 0", "punsubscribe nil 0"}, a.heard(t))
	require.Equal(t, []string{"message news hello", "pmessage n* news hello"}, b.heard(t))
	b.Clear()
	require.Zero(t, h.Counts())
	require.True(t, h.patternsByPrefix.empty())
}

func TestEventsAsJSON(t *testing.T) {
	for want, event := range map[string]keyspace.Event{
		`{"type":"created","revision":0,"domain":"\"é\n","node":"n","version":1,"value":""}`:        created("\"é\n", ""),
		`{"type":"created","revision":0,"domain":"d","node":"n","version":1,"value_base64":"/wA="}`: created("d", "\xff\x00"),
		`{"type":"deleted","revision":0,"domain":"d","node":"n","version":2,"reason":"expired"}`: {
			Type: keyspace.NodeDeleted, Name: "d", Node: "n", Version: 2, Reason: keyspace.Expired,
		},
		`{"type":"broken","revision":0,"lock":"l","db":3,"token":7,"owner":"me"}`: {
			Type: keyspace.LockBroken, Name: "l", DB: 3, Token: 7, Owner: "me",
		},
	} {
		require.JSONEq(t, want, eventJSON(&event))
	}
}

func TestARestartClosesOnlyThoseWhoWouldMissSomething(t *testing.T) {
	h := NewHub(1 << 20)
	subscriber, cacher, other := connect(h, resp.RESP2), connect(h, resp.RESP3), connect(h, resp.RESP2)
	subscriber.Subscribe(Channel, []string{"news"})
	track(h, 1, cacher, nil)
	watch := h.Watch("park:domain:d", false)
	h.Restart(9)
	<-subscriber.conn.closed
	<-cacher.conn.closed
	<-watch.Fired
	require.Zero(t, watch.QuietUntil())
	require.False(t, other.outbox.closed)
}

func TestAWatchKnowsHowLongItsDomainWasQuiet(t *testing.T) {
	h := NewHub(1 << 20)
	exact, prefix := h.Watch("park:domain:d", false), h.Watch("park:domain:d", true)
	commit(h, created("other", "v"), created("d.sub", "v"), created("other", "v"), created("d.sub", "v"))
	require.Empty(t, exact.Fired)
	require.EqualValues(t, 4, exact.QuietUntil())
	require.Len(t, prefix.Fired, 1)
	require.EqualValues(t, 1, prefix.QuietUntil())
	exact.Stop()
	prefix.Stop()
	require.True(t, h.watches.empty() && h.prefixWatches.empty())
}

func TestAnOutboxIsClosedJustPastItsLimit(t *testing.T) {
	const frames = 10
	server, peer := net.Pipe() // a write lasts until it has been read
	frame, overflows := []byte("0123456789"), 0
	o := NewOutbox(server, frames*(len(frame)+frameOverheadBytes), func() { overflows++ })
	fill := func() {
		for range frames {
			o.Push(frame)
		}
		require.Zero(t, overflows)
	}
	fill()
	_, err := io.ReadFull(peer, make([]byte, frames*len(frame)))
	require.NoError(t, err)
	require.NoError(t, o.Reply(nil))

	fill() // what has been read counts no more
	o.Push(frame)
	o.Push(frame)
	require.Equal(t, 1, overflows)
	_, err = io.ReadAll(peer)
	require.NoError(t, err)
	require.Error(t, o.Reply(frame))
}

func TestAReplyGoesBetweenEarlierMessagesAndHeldOnes(t *testing.T) {
	c := connect(NewHub(0), resp.RESP3)
	c.outbox.Hold()
	c.outbox.PushAfterReplies([]byte("+held\r\n"))
	c.outbox.Push([]byte("+message\r\n"))
	require.NoError(t, c.outbox.Reply([]byte("+reply\r\n")))
	require.Equal(t, []string{"message", "reply", "held"}, c.heard(t))
}

func TestAMemberTakesOnlySoManyPatterns(t *testing.T) {
	h := NewHub(0)
	first, second := connect(h, resp.RESP3), connect(h, resp.RESP3)
	patterns := make([]string, maxPatterns+1)
	for i := range patterns {
		patterns[i] = fmt.Sprint("*", i)
	}
	require.ErrorContains(t, first.CheckRoom(Pattern, patterns), "limit of 20000 different patterns")
	require.NoError(t, first.CheckRoom(Pattern, patterns[1:]))
	first.Subscribe(Pattern, patterns[1:])
	require.NoError(t, second.CheckRoom(Pattern, patterns[1:]), "a pattern is matched once for all its subscribers")
	require.Error(t, second.CheckRoom(Pattern, patterns[:1]))

	h.subscriptions += maxSubscriptions - maxPatterns
	require.ErrorContains(t, second.CheckRoom(Channel, patterns[:1]), "limit of 1000000 subscriptions")
	first.Clear()
	require.NoError(t, second.CheckRoom(Channel, patterns[1:]))
}
