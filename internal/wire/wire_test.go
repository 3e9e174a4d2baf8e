package wire

import (
	"bytes"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFieldsReadBackOnlyFromTheWholeEncoding(t *testing.T) {
	whole := string(Buf{}.Int(math.MinInt64).Uint(math.MaxUint64).Bool(true).Text("\x00é").Texts([]string{"", "b"}))
	read := func(encoded string) ([]any, error) {
		r := Read(encoded)
		fields := []any{r.Int(), r.Uint(), r.Bool(), r.Text(), r.Texts(nil)}
		return fields, r.End()
	}
	fields, err := read(whole)
	require.NoError(t, err)
	assert.Equal(t, []any{int64(math.MinInt64), uint64(math.MaxUint64), true, "\x00é", []string{"", "b"}}, fields)

	for i := range whole {
		_, err = read(whole[:i])
		require.ErrorIs(t, err, ErrMalformed, "cut at %d", i)
	}
	_, err = read(whole + "x")
	assert.ErrorIs(t, err, ErrMalformed)
}

func TestKeysKeepTheirOrderAndTheirEnds(t *testing.T) {
	assert.IsIncreasing(t, []string{Ordered(0), Ordered(255), Ordered(256), Ordered(math.MaxInt64)})
	assert.EqualValues(t, 256, ParseOrdered(Ordered(256)+"rest"))
	assert.False(t, strings.HasPrefix(Delimited("ab"), Delimited("a")))
}

func TestFrames(t *testing.T) {
	frame := NewFrame(nil).Rest("body").Seal()
	for name, open := range map[string]func([]byte) ([]byte, error){
		"OpenFrame": OpenFrame,
		"ReadFrame": func(data []byte) ([]byte, error) { return ReadFrame(bytes.NewReader(data), nil, 4) },
	} {
		body, err := open(frame)
		require.NoError(t, err, name)
		assert.Equal(t, "body", string(body), name)
		_, err = open(frame[:len(frame)-1])
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, name)
		_, err = open(bytes.Replace(frame, []byte("body"), []byte("bodY"), 1))
		require.ErrorIs(t, err, ErrChecksum, name)
		_, err = open(make([]byte, 64))
		require.ErrorIs(t, err, ErrChecksum, name)
	}
	_, err := ReadFrame(bytes.NewReader(frame), nil, 3)
	assert.ErrorContains(t, err, "over the limit of 3")
}

// A clean end of input comes only between frames.
func TestAFrameWithNoBodyIsNotACleanEnd(t *testing.T) {
	_, err := ReadFrame(bytes.NewReader(NewFrame(nil).Rest("body").Seal()[:FrameHeaderBytes]), nil, 4)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
