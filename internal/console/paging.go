package console

import (
	"strconv"
	"time"
)

const (
	pageSize = 50
	// searchTime bounds one request's search. The next page goes on from there.
	searchTime = 2 * time.Second
)

// A page is a part of a list.
type page[T any] struct {
	Items []T `json:"items"`
	// Next is the parameter "after" of the next page, or empty on the last.
	Next label `json:"next"`
	// Unfinished says that the page is short because the search ran out of time.
	Unfinished bool `json:"unfinished"`
}

// A listing is read with a command that takes AFTER and COUNT.
type listing[T any] struct {
	command []string
	// batch is the most that a search asks for at once.
	batch  int
	read   func(words ...string) ([]T, error)
	cursor func(T) string
	// text is what a filter looks in.
	text func(T) string
}

func (l listing[T]) fetch(after string, count int) ([]T, error) {
	words := append([]string{}, l.command...)
	if after != "" {
		words = append(words, "AFTER", after)
	}
	return l.read(append(words, "COUNT", strconv.Itoa(count))...)
}

// page returns the items after the request's cursor that pass its filter.
func (l listing[T]) page(v *visit) (page[T], error) {
	p, wanted, after := page[T]{Items: []T{}}, newFilter(v.query.Get("filter")), v.name("after")
	for began, count := time.Now(), pageSize+1; ; count = min(4*count, l.batch) {
		items, err := l.fetch(after, count)
		if err != nil {
			return p, err
		}
		for _, item := range items {
			if wanted.matches(l.text(item)) {
				if len(p.Items) == pageSize {
					p.Next = label(after)
					return p, nil
				}
				p.Items = append(p.Items, item)
			}
			after = l.cursor(item)
		}
		if len(items) < count {
			return p, nil
		}
		if time.Since(began) > searchTime {
			p.Next, p.Unfinished = label(after), true
			return p, nil
		}
	}
}

func withItems[From, To any](p page[From], items []To) page[To] {
	return page[To]{items, p.Next, p.Unfinished}
}

// names is the listing of a command that replies with sorted names.
func (v *visit) names(command ...string) listing[string] {
	same := func(name string) string { return name }
	return listing[string]{
		command: command, batch: 50_000, cursor: same, text: same,
		read: func(words ...string) ([]string, error) { return v.do(words...).StringSlice() },
	}
}
