package clientlib

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	forgetBatch = 256
	// maxAnswered bounds the ids that wait to be forgotten. The server drops any others after a minute.
	maxAnswered = 64 * forgetBatch
)

// onceIDs makes up ONCE ids, and collects those whose replies the server need not keep.
type onceIDs struct {
	prefix string
	count  atomic.Int64
	full   chan struct{} // signals a whole batch

	mu   sync.Mutex
	done []string
}

func (o *onceIDs) next() string { return o.prefix + strconv.FormatInt(o.count.Add(1), 36) }

// answered takes ids of which no copy can still be on its way.
func (o *onceIDs) answered(ids []string) {
	if len(ids) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.done) < maxAnswered {
		o.done = append(o.done, ids...)
	}
	if len(o.done) >= forgetBatch {
		select {
		case o.full <- struct{}{}:
		default:
		}
	}
}

func (o *onceIDs) drain() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	done := o.done
	o.done = nil
	return done
}

func (c *Client) forgetAnswered() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-c.ids.full:
		case <-time.After(5 * time.Second):
		}
		for batch := range slices.Chunk(c.ids.drain(), 4*forgetBatch) {
			_, _ = c.Forget(c.life, batch...) // if it fails, they expire
		}
	}
}

// Forget frees ids given to [Once] before their minute is up, and returns how many it freed.
// A late copy of a forgotten command takes effect again. The client forgets its own ids by itself.
func (c *Client) Forget(ctx context.Context, ids ...string) (int64, error) {
	words := append(make([]any, 0, len(ids)+1), "PARK.FORGET")
	for _, id := range ids {
		words = append(words, id)
	}
	return asInt(c.call(ctx, &request{words: words, patience: parkedAfter}))
}

// Cancel withdraws the waiting command sent with [Once] id, or gives back what it won, and
// reports whether it did either. Cancelling a call's context does this by itself.
func (c *Client) Cancel(ctx context.Context, id string) (bool, error) {
	return asFlag(c.read(ctx, nil, "PARK.CANCEL", id))
}
