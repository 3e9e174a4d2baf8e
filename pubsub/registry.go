package pubsub

import "iter"

type set[T comparable] = map[T]struct{}

// A registry finds listeners by a key, or by every key that a name starts with.
type registry[T comparable] struct {
	byKey   map[string]set[T]
	lengths map[int]int // how many keys have each length
}

func (r *registry[T]) add(key string, listener T) {
	if r.byKey == nil {
		r.byKey, r.lengths = map[string]set[T]{}, map[int]int{}
	}
	if r.byKey[key] == nil {
		r.byKey[key] = set[T]{}
		r.lengths[len(key)]++
	}
	r.byKey[key][listener] = struct{}{}
}

func (r *registry[T]) remove(key string, listener T) {
	listeners := r.byKey[key]
	if delete(listeners, listener); listeners == nil || len(listeners) > 0 {
		return
	}
	delete(r.byKey, key)
	if r.lengths[len(key)]--; r.lengths[len(key)] == 0 {
		delete(r.lengths, len(key))
	}
}

func (r *registry[T]) empty() bool { return len(r.byKey) == 0 }

// under yields the listeners whose keys name starts with.
func (r *registry[T]) under(name string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for length := range r.lengths {
			if length > len(name) {
				continue
			}
			for listener := range r.byKey[name[:length]] {
				if !yield(listener) {
					return
				}
			}
		}
	}
}
