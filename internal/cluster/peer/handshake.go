package peer

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/park/park/internal/wire"
)

const (
	protocol          = "PARKPEER1"
	nonceBytes        = 16
	maxHandshakeBytes = 64 << 10
	handshakeTimeout  = 3 * time.Second
)

// ErrWrongSecret means that the two sides have different cluster secrets.
var ErrWrongSecret = errors.New("the cluster secrets differ")

// A Purpose says what follows the handshake.
type Purpose string

// The purposes.
const (
	Probe   Purpose = "probe"   // nothing: the Welcome is the answer
	Link    Purpose = "link"    // forwarded writes, read barriers and pings
	Appends Purpose = "appends" // Raft's AppendEntries
	Raft    Purpose = "raft"    // Raft's other calls
	Admin   Purpose = "admin"   // one change of membership
)

// A Hello is what the dialer says.
type Hello struct {
	Purpose Purpose
	Cluster string
	From    Member
	Boot    int64
	To      ID // empty for whoever is there
}

// A Welcome is the answer.
type Welcome struct {
	Refusal string // why the connection ends here
	Cluster string
	Self    Member
	Boot    int64
	Listed  string // its --cluster
}

// A Refusal is an answer from a member that will not talk to this one.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A Gate opens connections between the members that share its secret.
type Gate struct {
	Secret string
	// Connect makes the connection under the handshake. It resolves names each time.
	Connect func(ctx context.Context, address string) (net.Conn, error)
}

// Dial connects to the peer port at address.
func (g *Gate) Dial(ctx context.Context, address string, hello Hello) (*Conn, Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := g.Connect(ctx, address)
	if err != nil {
		return nil, Welcome{}, err
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := newConn(raw)
	var welcome Welcome
	h, err := g.begin(conn, true)
	if err == nil {
		err = send(h, hello)
	}
	if err == nil {
		welcome, err = receive[Welcome](h)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err == nil && welcome.Refusal != "" {
		err = Refusal(welcome.Refusal)
	}
	if err != nil {
		_ = raw.Close()
		return nil, welcome, err
	}
	return conn, welcome, nil
}

// Accept shakes hands with a dialer. The caller closes raw if that fails.
func (g *Gate) Accept(raw net.Conn, answer func(Hello) Welcome) (*Conn, Hello, error) {
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout)) // a failure shows in the reads
	conn := newConn(raw)
	h, err := g.begin(conn, false)
	if err != nil {
		return nil, Hello{}, err
	}
	hello, err := receive[Hello](h)
	if errors.Is(err, ErrWrongSecret) {
		_ = conn.Send(conn.Frame()) // tells the dialer why, and gives it nothing to guess the secret against
	}
	if err != nil {
		return nil, hello, err
	}
	welcome := answer(hello)
	if err := send(h, welcome); err != nil {
		return nil, hello, err
	}
	if welcome.Refusal != "" {
		return nil, hello, Refusal(welcome.Refusal)
	}
	return conn, hello, raw.SetDeadline(time.Time{})
}

// A handshake signs each message with both sides' nonces and its direction, so none can be replayed.
type handshake struct {
	conn         *Conn
	secret       string
	ours, theirs string
	dialed       bool
}

func (g *Gate) begin(conn *Conn, dialed bool) (*handshake, error) {
	h := &handshake{conn: conn, secret: g.Secret, ours: rand.Text()[:nonceBytes], dialed: dialed}
	if _, err := io.WriteString(conn, protocol+h.ours); err != nil {
		return nil, err
	}
	greeting := make([]byte, len(protocol)+nonceBytes)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return nil, err
	}
	if string(greeting[:len(protocol)]) != protocol {
		return nil, fmt.Errorf("it does not speak %s", protocol)
	}
	h.theirs = string(greeting[len(protocol):])
	return h, nil
}

func (h *handshake) sign(byDialer bool, senderNonce, receiverNonce, message string) []byte {
	mac := hmac.New(sha256.New, []byte(h.secret))
	mac.Write(wire.Buf(nil).Bool(byDialer).Text(senderNonce).Text(receiverNonce).Text(message))
	return mac.Sum(nil)
}

func send[T Hello | Welcome](h *handshake, message T) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return h.conn.Send(h.conn.Frame().Bytes(data).Bytes(h.sign(h.dialed, h.ours, h.theirs, string(data))))
}

func receive[T Hello | Welcome](h *handshake) (message T, err error) {
	body, err := wire.ReadFrame(h.conn, nil, maxHandshakeBytes)
	if err != nil {
		return message, err
	}
	fields := wire.Read(string(body))
	data, signature := fields.Text(), fields.Text()
	if !hmac.Equal([]byte(signature), h.sign(!h.dialed, h.theirs, h.ours, data)) {
		return message, ErrWrongSecret
	}
	err = json.Unmarshal([]byte(data), &message)
	return message, err
}
