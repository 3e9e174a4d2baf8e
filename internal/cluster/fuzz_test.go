package cluster

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/wire"
)

// FuzzPeerMessages decodes a body as an append, and sends it to a follower on a link and as a change of members.
func FuzzPeerMessages(f *testing.F) {
	p := newPuppet(f)
	batch := fsm.Batch{Sequence: 2, After: 1, Requests: "requests"}
	f.Add([]byte(encodeAppend(nil, p.entries(3, 7, 9, 8))))
	f.Add([]byte(batch.Encode(wire.Buf{byte(forwardBatches)}.Uint(1))))
	for kind := askApplied; kind <= askLeaderLost; kind++ {
		f.Add([]byte(wire.Buf{byte(kind)}.Uint(1).Uint(2)))
	}
	f.Add([]byte(`{"Action":"add","Member":{"ID":"n1~x"}}`))

	f.Fuzz(func(t *testing.T, body []byte) {
		p := &puppet{t: t, node: p.node, leader: p.leader}
		fields := wire.Read(string(body))
		if req := decodeAppend(&fields); fields.End() == nil {
			again := wire.Read(string(encodeAppend(nil, req)))
			require.Equal(t, req, decodeAppend(&again))
		}
		for _, purpose := range []peer.Purpose{peer.Link, peer.Admin} {
			conn := p.connect(purpose)
			socket := conn.Conn.(*net.TCPConn)
			require.NoError(t, conn.Send(append(conn.Frame(), body...)))
			_ = socket.CloseWrite() // the member may have hung up first
			_, err := io.Copy(io.Discard, conn)
			require.NoError(t, err)
			require.NoError(t, socket.SetLinger(0)) // or a long run uses up the ports
			require.NoError(t, conn.Close())
		}
		require.NoError(t, p.node.Err())
	})
}
