// Package resp speaks the Redis protocol: a guarded redcon listener, replies in
// RESP2 and RESP3, and error codes.
package resp

import (
	"math"
	"strconv"
)

// A Protocol is a version of RESP.
type Protocol uint8

// The versions that HELLO accepts.
const (
	RESP2 Protocol = 2
	RESP3 Protocol = 3
)

// A Writer appends replies to Buf. RESP3's types take their RESP2 forms unless
// Protocol is RESP3.
type Writer struct {
	Buf      []byte
	Protocol Protocol
	// Discard spares a member the work of rendering replies that another member sends.
	Discard bool
	// Weight is about how many bytes have ever been written. It does not depend on Discard.
	Weight int
}

// maxIdleBufferBytes is the most that an empty buffer keeps from a large reply or command.
const maxIdleBufferBytes = 256 << 10

// Reset empties the buffer.
func (w *Writer) Reset() {
	if cap(w.Buf) > maxIdleBufferBytes {
		w.Buf = nil
	}
	w.Buf = w.Buf[:0]
}

// Len is a position that Truncate can return to.
func (w *Writer) Len() int { return len(w.Buf) }

// Truncate takes back everything written since Len returned n.
func (w *Writer) Truncate(n int) { w.Buf = w.Buf[:n] }

// Raw writes replies that are already encoded.
func (w *Writer) Raw(encoded string) {
	if w.Weight += len(encoded); !w.Discard {
		w.Buf = append(w.Buf, encoded...)
	}
}

// OK writes the status OK.
func (w *Writer) OK() { w.Raw("+OK\r\n") }

// Status writes a simple string.
func (w *Writer) Status(text string) { w.line(KindStatus, text) }

// Error writes err, under the code ERR unless it is an *Error.
func (w *Writer) Error(err error) { w.line(KindError, TextOf(err)) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.header(KindInt, n) }

// Flag writes 1 or 0.
func (w *Writer) Flag(set bool) {
	if set {
		w.Raw(":1\r\n")
	} else {
		w.Raw(":0\r\n")
	}
}

// Bulk writes a string of any bytes.
func (w *Writer) Bulk(text string) {
	if w.Weight += len(text) + len("$0\r\n\r\n"); !w.Discard {
		w.header(KindBulk, int64(len(text)))
		w.Buf = append(append(w.Buf, text...), '\r', '\n')
	}
}

// Strings writes an array of bulk strings.
func (w *Writer) Strings(texts []string) {
	w.Array(len(texts))
	for _, text := range texts {
		w.Bulk(text)
	}
}

// Verbatim writes text that redis-cli prints without quoting.
func (w *Writer) Verbatim(text string) {
	if w.Protocol != RESP3 {
		w.Bulk(text)
		return
	}
	w.header(KindVerbatim, int64(len("txt:")+len(text)))
	w.Raw("txt:" + text + "\r\n")
}

// Double writes a floating-point number.
func (w *Writer) Double(f float64) {
	if w.Protocol == RESP3 {
		w.line(KindDouble, FormatDouble(f))
	} else {
		w.Bulk(FormatDouble(f))
	}
}

// FormatDouble prints f as Redis 7.0 does, with C's "%.17g".
func FormatDouble(f float64) string {
	switch {
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case math.IsNaN(f):
		return "nan"
	}
	return strconv.FormatFloat(f, 'g', 17, 64)
}

// Null writes the absence of a value.
func (w *Writer) Null() { w.either("$-1\r\n", "_\r\n") }

// NullArray writes the absence of an array, which RESP2 tells apart from Null.
func (w *Writer) NullArray() { w.either("*-1\r\n", "_\r\n") }

// Array starts an array of n replies.
func (w *Writer) Array(n int) { w.header(KindArray, int64(n)) }

// Map starts a record of n fields, each a name and a value.
func (w *Writer) Map(n int) { w.aggregate(KindMap, n, 2*n) }

// Set starts an unordered collection of n replies.
func (w *Writer) Set(n int) { w.aggregate(KindSet, n, n) }

// Push starts a message of n parts that no command asked for.
func (w *Writer) Push(n int) { w.aggregate(KindPush, n, n) }

// Field writes one field of a record.
func (w *Writer) Field(name, value string) {
	w.Bulk(name)
	w.Bulk(value)
}

// IntField writes one integer field of a record.
func (w *Writer) IntField(name string, value int64) {
	w.Bulk(name)
	w.Int(value)
}

func (w *Writer) either(resp2, resp3 string) {
	if w.Protocol == RESP3 {
		w.Raw(resp3)
	} else {
		w.Raw(resp2)
	}
}

func (w *Writer) aggregate(kind Kind, n, flatN int) {
	if w.Protocol == RESP3 {
		w.header(kind, int64(n))
	} else {
		w.Array(flatN)
	}
}

func (w *Writer) header(kind Kind, n int64) {
	switch {
	case w.Discard:
	case 0 <= n && n <= 9:
		w.Buf = append(w.Buf, byte(kind), '0'+byte(n), '\r', '\n')
	default:
		w.Buf = append(strconv.AppendInt(append(w.Buf, byte(kind)), n, 10), '\r', '\n')
	}
}

// line turns line breaks into spaces, so that a user's text cannot forge a reply.
func (w *Writer) line(kind Kind, text string) {
	if w.Discard {
		return
	}
	w.Buf = append(w.Buf, byte(kind))
	for _, b := range []byte(text) {
		if b == '\r' || b == '\n' {
			b = ' '
		}
		w.Buf = append(w.Buf, b)
	}
	w.Buf = append(w.Buf, '\r', '\n')
}
