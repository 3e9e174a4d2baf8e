package console

// A record is a reply of fields and values, as go-redis reads it from RESP2. What it lacks reads as zero.
type record []any

func fieldOf[T any](r record, name string) (value T) {
	for i := 0; i+1 < len(r); i += 2 {
		if r[i] == name {
			value, _ = r[i+1].(T)
			break
		}
	}
	return value
}

func (r record) text(name string) string   { return fieldOf[string](r, name) }
func (r record) label(name string) label   { return label(r.text(name)) }
func (r record) number(name string) int64  { return fieldOf[int64](r, name) }
func (r record) list(name string) []record { return records(fieldOf[[]any](r, name)) }

func records(reply []any) []record {
	return convert(reply, func(item any) record {
		fields, _ := item.([]any)
		return fields
	})
}

// convert never returns nil, which the page would get as null.
func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

// A sample is the start of a list that has no bound.
type sample[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

const sampleSize = 200

func sampleOf[T any](all []record, one func(record) T) sample[T] {
	return sample[T]{convert(all[:min(len(all), sampleSize)], one), len(all)}
}
