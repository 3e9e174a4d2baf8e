package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/internal/keyspace"
)

// A browser gets at most burstSize events every burstInterval, however busy the cluster is.
const (
	burstSize     = 50
	burstInterval = 250 * time.Millisecond
)

// An event is a change of a node or a lock.
type event struct {
	Type     label  `json:"type"`
	Revision int64  `json:"revision"`
	Domain   label  `json:"domain"`
	Node     label  `json:"node"`
	Version  int64  `json:"version"`
	Reason   label  `json:"reason"`
	Lock     label  `json:"lock"`
	DB       int64  `json:"db"`
	Token    int64  `json:"token"`
	Owner    label  `json:"owner"`
	Value    *value `json:"value"`
}

// eventOf reads a record of PARK.LOCKHISTORY.
func eventOf(r record) event {
	return event{
		Type: r.label("type"), Revision: r.number("revision"), Token: r.number("token"), Owner: r.label("owner"),
		Value: new(preview(r.text("value"))),
	}
}

// eventIn reads a message of Park's channels, where what is not UTF-8 comes in base64.
func eventIn(payload string) (event, error) {
	var m struct {
		Type, Domain, Node, Reason, Lock, Owner, Value string
		Revision, Version, DB, Token                   int64

		BinaryOwner []byte `json:"owner_base64"`
		BinaryValue []byte `json:"value_base64"`
	}
	err := json.Unmarshal([]byte(payload), &m)
	return event{
		Type: label(m.Type), Revision: m.Revision, Domain: label(m.Domain), Node: label(m.Node), Version: m.Version, Reason: label(m.Reason),
		Lock: label(m.Lock), DB: m.DB, Token: m.Token, Owner: label(m.Owner + string(m.BinaryOwner)),
		Value: new(preview(m.Value + string(m.BinaryValue))),
	}, err
}

// A burst is one line of the feed.
type burst struct {
	// Skipped counts the events that came before these and found no room.
	Skipped int     `json:"skipped"`
	Events  []event `json:"events"`
}

// An inbox keeps the latest messages until the next burst. Only those are ever decoded.
type inbox struct {
	mu       sync.Mutex
	payloads []string
	skipped  int
}

func (in *inbox) add(payload string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.payloads) == burstSize {
		in.payloads, in.skipped = slices.Delete(in.payloads, 0, 1), in.skipped+1
	}
	in.payloads = append(in.payloads, payload)
}

func (in *inbox) take() (burst, error) {
	in.mu.Lock()
	b, payloads := burst{in.skipped, []event{}}, in.payloads
	in.payloads, in.skipped = nil, 0
	in.mu.Unlock()
	for _, payload := range payloads {
		e, err := eventIn(payload)
		if err != nil {
			return b, err
		}
		b.Events = append(b.Events, e)
	}
	return b, nil
}

// fill runs until the subscription fails or is closed.
func (in *inbox) fill(v *visit, subscription *redis.PubSub) {
	wanted := newFilter(v.query.Get("filter"))
	for {
		message, err := subscription.ReceiveMessage(v.ctx)
		if err != nil {
			return
		}
		name := strings.TrimPrefix(message.Channel, strings.TrimSuffix(message.Pattern, "*"))
		if wanted.matches(name) && !strings.HasPrefix(message.Payload, `{"type":"subscribed"`) {
			in.add(message.Payload)
		}
	}
}

// followChanges streams bursts, a line of JSON each, and ends if the member does not keep its promise of no gaps.
func followChanges(w http.ResponseWriter, v *visit) error {
	subscription := v.client.PSubscribe(v.ctx, keyspace.NodeChannels+"*", keyspace.LockChannels+"*")
	defer subscription.Close()
	if _, err := subscription.ReceiveTimeout(v.ctx, patience); err != nil {
		return err
	}
	var in inbox
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		in.fill(v, subscription)
	}()

	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	control, lines := http.NewResponseController(w), json.NewEncoder(w)
	for tick := time.Tick(burstInterval); ; {
		// An empty burst goes out too, and keeps proxies from closing the stream.
		b, err := in.take()
		if err == nil {
			err = errors.Join(control.SetWriteDeadline(time.Now().Add(patience)), lines.Encode(b), control.Flush())
		}
		if err != nil {
			return nil //nolint:nilerr // the status has been sent, and the page connects again
		}
		select {
		case <-tick:
		case <-ended:
			return nil
		case <-v.ctx.Done():
			return nil
		}
	}
}
