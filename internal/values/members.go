package values

import (
	"cmp"
	"slices"

	"github.com/park/park/internal/wire"
)

// A Member is a named element: of a hash, with a Value; of a sorted set, with a Score; or of a set.
type Member struct {
	Name  string
	Value string
	Score float64

	added int64 // a hash remembers the order of its fields, as a small one does in Redis
}

// lockField is the one field of a Park lock read as a hash. Without it, Redisson's
// read-write lock would take the name for free.
func lockField() Member { return Member{Name: "mode", Value: "write"} }

func (k *Key) memberKey(name string) string { return k.prefix(byName) + slotText(Slot(name)) + name }

func (k *Key) decodeMember(name, record string) Member {
	if k.Kind == SortedSet {
		return Member{Name: name, Score: decodeScore(record)}
	}
	r := wire.Read(record)
	return Member{Name: name, added: r.Int(), Value: r.Rest()}
}

// Member returns an element of a hash, a set or a sorted set.
func (k *Key) Member(name string) (Member, bool) {
	if k.Kind == Lock && name == lockField().Name {
		return lockField(), true
	}
	if k.Len == 0 {
		return Member{}, false
	}
	record, ok := k.tx.Get(k.memberKey(name))
	if !ok {
		return Member{}, false
	}
	return k.decodeMember(name, record), true
}

// Put adds or replaces a member, and reports whether it is new.
func (k *Key) Put(m Member) bool {
	old, existed := k.Member(m.Name)
	if !existed {
		k.Len++
		k.head++
		old.added = k.head
	}
	switch {
	case k.Kind == SortedSet:
		if existed {
			k.ranking().remove(old.sortKey())
		}
		k.ranking().add(m.sortKey())
		k.tx.Set(k.memberKey(m.Name), encodeScore(m.Score))
	case k.Kind == Hash || !existed:
		k.tx.Put(k.memberKey(m.Name), k.tx.Record().Int(old.added).Rest(m.Value))
	}
	return !existed
}

// Delete removes a member, and reports whether there was one.
func (k *Key) Delete(name string) bool {
	old, existed := k.Member(name)
	if !existed {
		return false
	}
	if k.Kind == SortedSet {
		k.ranking().remove(old.sortKey())
	}
	k.tx.Delete(k.memberKey(name))
	k.Len--
	return true
}

// Members returns a page of members, in the order in which they were added or, in a sorted
// set, of their scores. It also returns the next cursor, or 0 at the end.
func (k *Key) Members(page Page) (members []Member, next uint64) {
	if k.Kind == Lock {
		return []Member{lockField()}, 0
	}
	next = page.walk(k.tx, k.prefix(byName), func(name, record string) {
		members = append(members, k.decodeMember(name, record))
	})
	k.tx.Pause()
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.added, b.added), cmp.Compare(a.Score, b.Score), cmp.Compare(a.Name, b.Name))
	})
	return members, next
}

// AllMembers is Members in one page.
func (k *Key) AllMembers() []Member {
	members, _ := k.Members(Everything())
	return members
}

// Pick returns the names of up to count different members. Each draw gives another choice.
func (k *Key) Pick(draw, count int64) []string { return pick(k.tx, k.prefix(byName), draw, count) }
