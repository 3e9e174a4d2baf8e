package resp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type pipelineSizes struct {
	*recording
	sizes map[int]int
}

func (p pipelineSizes) Serve(pipeline [][]string) bool {
	p.sizes[len(pipeline)]++
	return true
}

// A TRYAGAIN covers the commands behind it only if the server knows that they are there.
func TestCommandsThatArriveTogetherAreServedTogether(t *testing.T) {
	pipeline := strings.Repeat("*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n", 7)
	r := &recording{input: strings.Repeat(pipeline, 500), readBytes: len(pipeline), done: make(chan struct{})}
	served := pipelineSizes{r, map[int]int{}}
	require.NoError(t, Serve(r, func(conn *Conn) Handler {
		conn.Limit = Limit{Bytes: 1 << 20}
		return served
	}))
	require.Equal(t, map[int]int{7: 500}, served.sizes)
}
