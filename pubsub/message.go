package pubsub

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// A message is encoded once for each protocol, however many it goes to.
type message struct {
	parts  []string
	frames [resp.RESP3 + 1][]byte
}

func (m *message) frame(protocol resp.Protocol) []byte {
	if m.frames[protocol] == nil {
		size := 4
		for _, part := range m.parts {
			size += len(part) + 14
		}
		w := resp.Writer{Protocol: protocol, Buf: make([]byte, 0, size)}
		w.Push(len(m.parts))
		for _, part := range m.parts {
			w.Bulk(part)
		}
		m.frames[protocol] = w.Buf
	}
	return m.frames[protocol]
}

// A payload is text, or an event that becomes JSON once someone listens.
type payload struct {
	event *keyspace.Event
	text  string
}

func (p *payload) String() string {
	if p.text == "" && p.event != nil {
		p.text = eventJSON(p.event)
	}
	return p.text
}

// A field of an event is text, unless it is a number.
type field struct {
	name     string
	text     string
	number   int64
	isNumber bool
}

func text(name, value string) field     { return field{name: name, text: value} }
func number(name string, n int64) field { return field{name: name, number: n, isNumber: true} }

// appendFields is the one description of an event, for channels and for history.
func appendFields(fields []field, e *keyspace.Event) []field {
	fields = append(fields, text("type", e.Type.String()), number("revision", e.Revision))
	if e.Type.OfLock() {
		fields = append(fields, text("lock", e.Name), number("db", int64(e.DB)), number("token", e.Token), text("owner", e.Owner))
		if e.Value == "" && e.Type != keyspace.LockProclaimed {
			return fields
		}
	} else {
		fields = append(fields, text("domain", e.Name), text("node", e.Node), number("version", e.Version))
		if e.Type == keyspace.NodeDeleted {
			return append(fields, text("reason", string(e.Reason)))
		}
	}
	return append(fields, text("value", e.Value))
}

func eventJSON(e *keyspace.Event) string {
	out := make([]byte, 0, 128+len(e.Name)+len(e.Node)+len(e.Value))
	separator := byte('{')
	for _, f := range appendFields(make([]field, 0, 8), e) {
		if !utf8.ValidString(f.text) {
			f = text(f.name+"_base64", base64.StdEncoding.EncodeToString([]byte(f.text)))
		}
		out = append(append(append(out, separator, '"'), f.name...), '"', ':')
		if separator = ','; f.isNumber {
			out = strconv.AppendInt(out, f.number, 10)
		} else {
			quoted, _ := json.Marshal(f.text) //nolint:errchkjson // a string always encodes
			out = append(out, quoted...)
		}
	}
	return string(append(out, '}'))
}

// WriteEvents writes events as records. RESP carries any bytes, so nothing is in base64.
func WriteEvents(out *resp.Writer, events []keyspace.Event) {
	out.Array(len(events))
	var fields []field
	for i := range events {
		fields = appendFields(fields[:0], &events[i])
		out.Map(len(fields))
		for _, f := range fields {
			if f.isNumber {
				out.IntField(f.name, f.number)
			} else {
				out.Field(f.name, f.text)
			}
		}
	}
}
