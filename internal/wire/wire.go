// Package wire is the binary encoding under records, log entries and peer messages:
// fields in a fixed order, with no tags and no reflection.
package wire

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// A Buf is an encoding under construction.
type Buf []byte

// Int appends n in as few bytes as it needs.
func (b Buf) Int(n int64) Buf { return binary.AppendVarint(b, n) }

// Uint appends n in as few bytes as it needs.
func (b Buf) Uint(n uint64) Buf { return binary.AppendUvarint(b, n) }

// Len appends the length of a list.
func (b Buf) Len(n int) Buf { return b.Uint(uint64(n)) }

// Byte appends one byte.
func (b Buf) Byte(value byte) Buf { return append(b, value) }

// Bool appends one byte.
func (b Buf) Bool(set bool) Buf {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

// Text appends s with its length.
func (b Buf) Text(s string) Buf { return append(b.Len(len(s)), s...) }

// Bytes appends data as Text would.
func (b Buf) Bytes(data []byte) Buf { return append(b.Len(len(data)), data...) }

// Texts appends a list of strings.
func (b Buf) Texts(list []string) Buf {
	b = b.Len(len(list))
	for _, s := range list {
		b = b.Text(s)
	}
	return b
}

// Rest appends a last field, which needs no length.
func (b Buf) Rest(s string) Buf { return append(b, s...) }

// OrderedSize is the length of what Ordered returns.
const OrderedSize = 8

// Ordered encodes n, which is not negative, so that keys sort by it.
func Ordered(n int64) string {
	var b [OrderedSize]byte
	binary.BigEndian.PutUint64(b[:], uint64(n))
	return string(b[:])
}

// ParseOrdered decodes the Ordered number at the start of s.
func ParseOrdered(s string) int64 { return int64(binary.BigEndian.Uint64([]byte(s[:OrderedSize]))) }

// Delimited encodes s so that no encoding is a prefix of another's.
func Delimited(s string) string { return string(make(Buf, 0, 64).Text(s)) }

// Freeze turns data into a string without copying. Nothing may write to data again.
func Freeze(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // the caller gives data up
}

// ErrMalformed means that the input is not what a Buf would have made.
var ErrMalformed = errors.New("malformed data")

// A Reader takes fields off an encoding; strings share its memory. After a
// malformed field it returns zero values, and End says so.
type Reader struct {
	rest      string
	malformed bool
}

// Read starts at the first field of encoded.
func Read(encoded string) Reader { return Reader{rest: encoded} }

func (r *Reader) fail() { r.rest, r.malformed = "", true }

// Uint reads what Buf.Uint wrote.
func (r *Reader) Uint() uint64 {
	var n uint64
	for i := range min(len(r.rest), binary.MaxVarintLen64) {
		b := r.rest[i]
		n |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			r.rest = r.rest[i+1:]
			return n
		}
	}
	r.fail()
	return 0
}

// Int reads what Buf.Int wrote.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Len reads a length. It never exceeds the bytes left, so it is safe to allocate by.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.rest == "" {
		r.fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Bool reads what Buf.Bool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Text reads what Buf.Text or Buf.Bytes wrote.
func (r *Reader) Text() string {
	n := r.Len()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// Texts appends to list what Buf.Texts wrote.
func (r *Reader) Texts(list []string) []string {
	for range r.Len() {
		list = append(list, r.Text())
	}
	return list
}

// Words is Texts for a command, so it appends at least one word, even to malformed input.
func (r *Reader) Words(list []string) []string {
	if words := r.Texts(list); len(words) > len(list) {
		return words
	}
	r.fail()
	return append(list, "")
}

// Rest reads all that is left.
func (r *Reader) Rest() string {
	s := r.rest
	r.rest = ""
	return s
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.rest != "" }

// End returns ErrMalformed unless the fields that were read are exactly the input.
func (r *Reader) End() error {
	if r.malformed || r.More() {
		return ErrMalformed
	}
	return nil
}
