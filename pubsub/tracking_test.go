package pubsub

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

func track(h *Hub, id int64, c client, prefixes []string) *Tracker {
	t := &Tracker{ID: id, Owner: c.Subscriber, Receiver: c.Subscriber, Prefixes: prefixes}
	t.Reading.Store(prefixes == nil)
	h.Track(t)
	return t
}

func change(h *Hub, writer int64, keys ...string) {
	for _, key := range keys {
		commit(h, keyspace.Event{Type: keyspace.KeyChanged, Name: key, Token: writer})
	}
}

func TestAReadKeyIsInvalidatedOnce(t *testing.T) {
	h := NewHub(0)
	c := connect(h, resp.RESP3)
	tracker := track(h, 1, c, nil)
	h.WillRead(tracker, "read")
	h.WillRead(tracker, "secret")
	commit(h, keyspace.Event{Type: keyspace.KeyRead, Name: "scripted", Token: 1})
	tracker.Reading.Store(false)
	h.WillRead(tracker, "uncached")
	change(h, 2, "read", "read", "unread", "secret", "scripted", "uncached")
	require.Equal(t, []string{"invalidate read", "invalidate scripted"}, c.heard(t))
	require.Zero(t, h.tracking.trackedBytes)
}

func TestABroadcastTrackerHearsOfItsPrefixes(t *testing.T) {
	h := NewHub(0)
	c := connect(h, resp.RESP3)
	tracker := track(h, 1, c, []string{"a:"})
	tracker.NoLoop = true
	change(h, 2, "a:1", "a", "b:1", "a:secret", "a:1")
	change(h, 1, "a:own")
	commit(h, keyspace.Event{Type: keyspace.Flushed})
	h.Untrack(tracker)
	change(h, 2, "a:late")
	require.Equal(t, []string{"invalidate a:1", "invalidate a:1", "invalidate nil"}, c.heard(t))
}

func TestRESP2HearsOfChangesOnlyAsASubscriber(t *testing.T) {
	h := NewHub(0)
	c := connect(h, resp.RESP2)
	track(h, 1, c, []string{""})
	change(h, 2, "early")
	c.Subscribe(Channel, []string{redirectedInvalidates})
	change(h, 2, "key")
	require.Equal(t, []string{"subscribe __redis__:invalidate 1", "message __redis__:invalidate key"}, c.heard(t))
}

func TestTrackingAgainKeepsTheKeys(t *testing.T) {
	h := NewHub(0)
	c := connect(h, resp.RESP3)
	h.WillRead(track(h, 1, c, nil), "key")
	track(h, 1, c, nil)
	change(h, 2, "key")
	require.Equal(t, []string{"invalidate key"}, c.heard(t))
}

func TestTooManyKeysAreInvalidatedEarly(t *testing.T) {
	const keyBytes = 64 << 10
	h := NewHub(0)
	c := connect(h, resp.RESP3)
	tracker, reads := track(h, 1, c, nil), maxTrackedBytes/keyBytes
	for i := range reads {
		h.WillRead(tracker, fmt.Sprint(i, strings.Repeat("x", keyBytes)))
	}
	require.LessOrEqual(t, h.tracking.trackedBytes, maxTrackedBytes)
	require.Len(t, c.heard(t), reads-len(tracker.keys))
	h.Untrack(tracker)
	require.Zero(t, h.tracking.trackedBytes)
}
