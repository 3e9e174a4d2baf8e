package clientlib

import (
	"fmt"
	"time"
)

// NoTTL is the TTL of what has no deadline.
const NoTTL = -time.Millisecond

// A record is a RESP3 map as go-redis reads it. A field that it lacks reads as zero,
// since events and absent nodes leave some out.
type record map[any]any

func (r record) text(field string) string {
	text, _ := r[field].(string)
	return text
}

func (r record) int(field string) int64 {
	n, _ := r[field].(int64)
	return n
}

func (r record) flag(field string) bool { return r.int(field) != 0 }

func (r record) duration(field string) time.Duration {
	return time.Duration(r.int(field)) * time.Millisecond
}

// each decodes an array of records.
func each[T any](array any, decode func(record) T) []T {
	items, _ := array.([]any)
	decoded := make([]T, len(items))
	for i, item := range items {
		fields, _ := item.(map[any]any)
		decoded[i] = decode(fields)
	}
	return decoded
}

// as checks the type of a reply. A nil reply gives the zero value.
func as[T any](reply any, err error) (T, error) {
	value, ok := reply.(T)
	if err == nil && !ok && reply != nil {
		err = fmt.Errorf("park: the reply is a %T, not a %T", reply, value)
	}
	return value, err
}

func asInt(reply any, err error) (int64, error) { return as[int64](reply, err) }

func asFlag(reply any, err error) (bool, error) {
	n, err := asInt(reply, err)
	return n != 0, err
}

func asRecord(reply any, err error) (record, error) { return as[map[any]any](reply, err) }

func asTexts(reply any, err error) ([]string, error) {
	items, err := as[[]any](reply, err)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
	}
	return texts, err
}

func asOK(_ any, err error) error { return err }
