package peer

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/internal/wire"
)

// A playback is a connection on which the other side has said all that it will.
type playback struct {
	net.Conn
	input io.Reader
}

func (p playback) Read(b []byte) (int, error) { return p.input.Read(b) }
func (playback) Write(b []byte) (int, error)  { return len(b), nil }
func (playback) SetDeadline(time.Time) error  { return nil }

// FuzzHandshake checks that nothing said without the secret gets in, and that whatever is signed with it is read safely.
func FuzzHandshake(f *testing.F) {
	greeting := protocol + "0123456789abcdef"
	hello := `{"Purpose":"link","Cluster":"c","From":{"ID":"n1~x","Client":"a:1","Peer":"a:2"},"Boot":3}`
	f.Add([]byte(hello))
	f.Add([]byte(wire.Buf(nil).Text(hello).Text("signature")))
	f.Add([]byte(greeting + "\xff\xff\xff\xff\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		framed := append([]byte(greeting), append(wire.NewFrame(nil), data...).Seal()...)
		for _, input := range [][]byte{data, framed} {
			_, _, err := (&Gate{Secret: "secret"}).Accept(playback{input: bytes.NewReader(input)}, func(Hello) Welcome {
				require.FailNow(t, "a stranger was welcomed")
				return Welcome{}
			})
			require.Error(t, err)
		}

		h := &handshake{secret: "secret", ours: "ours", theirs: "theirs"}
		signed := wire.NewFrame(nil).Bytes(data).Bytes(h.sign(true, h.theirs, h.ours, string(data))).Seal()
		h.conn = newConn(playback{input: bytes.NewReader(signed)})
		said, err := receive[Hello](h)
		require.NotErrorIs(t, err, ErrWrongSecret)
		m := ParseMember(said.From.String())
		require.Equal(t, m, ParseMember(m.String()))
	})
}
