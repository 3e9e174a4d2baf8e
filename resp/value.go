package resp

import (
	"errors"
	"strconv"
	"strings"
)

// A Kind is the type of a reply, named by its first byte on the wire.
type Kind byte

// The kinds of reply that Park writes.
const (
	KindStatus   Kind = '+'
	KindError    Kind = '-'
	KindInt      Kind = ':'
	KindBulk     Kind = '$'
	KindArray    Kind = '*'
	KindNull     Kind = '_'
	KindBool     Kind = '#'
	KindDouble   Kind = ','
	KindVerbatim Kind = '='
	KindMap      Kind = '%'
	KindSet      Kind = '~'
	KindPush     Kind = '>'

	KindPlaceholder Kind = '@' // Park's own
)

// A Value is a parsed reply.
type Value struct {
	Kind  Kind
	Text  string  // of a status, error, bulk, double or verbatim string
	Int   int64   // of an integer; 1 or 0 for a boolean
	Items []Value // of an aggregate; a map's names and values alternate
}

var errMalformedReply = errors.New("malformed reply")

// Parse reads the first reply in encoded. RESP2's two nulls both become KindNull.
func Parse(encoded string) (v Value, rest string, err error) {
	line, rest, ok := strings.Cut(encoded, "\r\n")
	if !ok || line == "" {
		return Value{}, "", errMalformedReply
	}
	v.Kind, line = Kind(line[0]), line[1:]
	switch v.Kind {
	case KindNull:
		return v, rest, nil
	case KindStatus, KindError, KindDouble, KindPlaceholder:
		v.Text = line
		return v, rest, nil
	case KindBool:
		if line == "t" {
			v.Int = 1
		}
		return v, rest, nil
	case KindInt:
		v.Int, err = strconv.ParseInt(line, 10, 64)
		return v, rest, err
	default:
		size, err := strconv.Atoi(line)
		if err != nil || size < -1 || size > len(rest) {
			return Value{}, "", errMalformedReply
		}
		return parseSized(v.Kind, size, rest)
	}
}

func parseSized(kind Kind, size int, body string) (v Value, rest string, err error) {
	if size == -1 {
		return Value{Kind: KindNull}, body, nil
	}
	v.Kind = kind
	switch kind {
	case KindBulk, KindVerbatim:
		rest, ok := strings.CutPrefix(body[size:], "\r\n")
		if !ok {
			return Value{}, "", errMalformedReply
		}
		v.Text = body[:size]
		if kind == KindVerbatim {
			_, v.Text, _ = strings.Cut(v.Text, ":")
		}
		return v, rest, nil
	case KindMap, KindArray, KindSet, KindPush:
		if kind == KindMap {
			size *= 2
		}
		v.Items = make([]Value, size)
		for i := range v.Items {
			if v.Items[i], body, err = Parse(body); err != nil {
				return Value{}, "", err
			}
		}
		return v, body, nil
	default:
		return Value{}, "", errMalformedReply
	}
}

// Value writes v in the writer's protocol.
func (w *Writer) Value(v Value) {
	switch v.Kind {
	case KindStatus, KindError, KindPlaceholder:
		w.line(v.Kind, v.Text)
	case KindInt:
		w.Int(v.Int)
	case KindBulk:
		w.Bulk(v.Text)
	case KindVerbatim:
		w.Verbatim(v.Text)
	case KindNull:
		w.Null()
	case KindBool:
		if v.Int == 0 {
			w.either(":0\r\n", "#f\r\n")
		} else {
			w.either(":1\r\n", "#t\r\n")
		}
	case KindDouble:
		if w.Protocol == RESP3 {
			w.line(KindDouble, v.Text)
		} else {
			w.Bulk(v.Text)
		}
	case KindMap:
		w.Map(len(v.Items) / 2)
	case KindArray, KindSet, KindPush:
		w.aggregate(v.Kind, len(v.Items), len(v.Items))
	}
	for _, item := range v.Items {
		w.Value(item)
	}
}

// Translate writes one reply, which a Writer encoded in RESP3, in this writer's protocol.
func (w *Writer) Translate(resp3 string) {
	if w.Discard || w.Protocol == RESP3 {
		w.Raw(resp3)
		return
	}
	weight := w.Weight + len(resp3)
	if v, _, err := Parse(resp3); err != nil {
		w.Error(err)
	} else {
		w.Value(v)
	}
	w.Weight = weight
}
