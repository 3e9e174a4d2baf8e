package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// FrameHeaderBytes is what precedes a frame's body: its length and its CRC-32C.
const FrameHeaderBytes = 8

// ErrChecksum means that a frame changed after it was sealed.
var ErrChecksum = errors.New("checksum mismatch")

// NewFrame starts a frame in reuse's memory. Append its fields, then Seal it.
func NewFrame(reuse []byte) Buf { return append(reuse[:0], make([]byte, FrameHeaderBytes)...) }

// Seal completes a frame that NewFrame started.
func (b Buf) Seal() []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-FrameHeaderBytes))
	binary.BigEndian.PutUint32(b[4:], checksum(b[:4], b[FrameHeaderBytes:]))
	return b
}

// checksum covers the length too, so that a run of zeros is not an empty frame.
func checksum(length, body []byte) uint32 {
	castagnoli := crc32.MakeTable(crc32.Castagnoli) // the library makes it once
	return crc32.Update(crc32.Checksum(length, castagnoli), castagnoli, body)
}

// OpenFrame returns the body of the frame at the start of data.
func OpenFrame(data []byte) ([]byte, error) {
	if len(data) < FrameHeaderBytes || int(binary.BigEndian.Uint32(data)) > len(data)-FrameHeaderBytes {
		return nil, io.ErrUnexpectedEOF
	}
	body := data[FrameHeaderBytes:][:binary.BigEndian.Uint32(data)]
	if checksum(data[:4], body) != binary.BigEndian.Uint32(data[4:]) {
		return nil, ErrChecksum
	}
	return body, nil
}

// ReadFrame returns the body of the next frame, in reuse's memory if it fits.
func ReadFrame(r io.Reader, reuse []byte, maxBytes int) ([]byte, error) {
	var header [FrameHeaderBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(header[:]))
	if size > maxBytes {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxBytes)
	}
	// The length is not checked yet, so memory follows what arrives.
	const firstReadBytes = 1 << 20
	body := reuse[:0]
	for len(body) < size {
		have := len(body)
		more := min(size-have, max(have, firstReadBytes))
		body = slices.Grow(body, more)[:have+more]
		if _, err := io.ReadFull(r, body[have:]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
	if checksum(header[:4], body) != binary.BigEndian.Uint32(header[4:]) {
		return nil, ErrChecksum
	}
	return body, nil
}
