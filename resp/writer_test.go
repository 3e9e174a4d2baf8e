package resp

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRepliesInBothProtocols(t *testing.T) {
	for _, c := range []struct {
		write        func(*Writer)
		resp2, resp3 string
	}{
		{func(w *Writer) { w.Int(-10) }, ":-10\r\n", ":-10\r\n"},
		{func(w *Writer) { w.Null() }, "$-1\r\n", "_\r\n"},
		{func(w *Writer) { w.Double(1.5) }, "$3\r\n1.5\r\n", ",1.5\r\n"},
		{func(w *Writer) { w.Double(math.Inf(-1)) }, "$4\r\n-inf\r\n", ",-inf\r\n"},
		{func(w *Writer) { w.Verbatim("a:b") }, "$3\r\na:b\r\n", "=7\r\ntxt:a:b\r\n"},
		{func(w *Writer) { w.Map(1); w.IntField("n", 9) }, "*2\r\n$1\r\nn\r\n:9\r\n", "%1\r\n$1\r\nn\r\n:9\r\n"},
		{func(w *Writer) { w.Push(1); w.Set(0) }, "*1\r\n*0\r\n", ">1\r\n~0\r\n"},
		{func(w *Writer) { w.Error(errors.New("a\r\n+OK")) }, "-ERR a  +OK\r\n", "-ERR a  +OK\r\n"},
		{func(w *Writer) { w.Error(Held.Errorf("%d", 7)) }, "-HELD 7\r\n", "-HELD 7\r\n"},
	} {
		old, current, silent := Writer{Protocol: RESP2}, Writer{Protocol: RESP3}, Writer{Protocol: RESP3, Discard: true}
		for _, w := range []*Writer{&old, &current, &silent} {
			c.write(w)
		}
		assert.Equal(t, c.resp2, string(old.Buf))
		assert.Equal(t, c.resp3, string(current.Buf))
		assert.Empty(t, silent.Buf)

		old.Reset()
		old.Translate(c.resp3)
		assert.Equal(t, c.resp2, string(old.Buf))
	}
}
