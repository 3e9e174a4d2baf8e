// Package sessions stores sessions, and the index of what ends with each.
package sessions

import (
	"crypto/subtle"
	"iter"
	"strconv"
	"strings"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/wire"
	"github.com/park/park/resp"
)

// None is the session of a caller that named none.
const None int64 = 0

// An Actor is who is asking for a change.
type Actor struct {
	User    string
	Session int64
	// Force is set only for an administrator.
	Force bool
}

// A Session lives for TTL after each keepalive.
type Session struct {
	ID       int64 // the revision of its opening
	TTL      int64
	Deadline int64
	Opened   int64 // on the cluster clock
	Secret   string
	Name     string
	User     string
	Address  string
}

// Handle is what proves that a caller owns the session.
func (s *Session) Handle() string { return strconv.FormatInt(s.ID, 10) + "-" + s.Secret }

func key(id int64) string { return keyspace.Sessions + wire.Ordered(id) }

// IDOf returns the session that a key in its table belongs to.
func IDOf(key string) int64 { return wire.ParseOrdered(key[1:]) }

func decode(id int64, record string) Session {
	r := wire.Read(record)
	return Session{
		ID: id, TTL: r.Int(), Deadline: r.Int(), Opened: r.Int(),
		Secret: r.Text(), Name: r.Text(), User: r.Text(), Address: r.Text(),
	}
}

// Renew stores the session with a full TTL ahead of it.
func Renew(tx *keyspace.Tx, s *Session) {
	key, deadline := key(s.ID), tx.Now+s.TTL
	tx.Reschedule(key, s.Deadline, deadline)
	s.Deadline = deadline
	tx.Put(key, tx.Record().Int(s.TTL).Int(s.Deadline).Int(s.Opened).
		Text(s.Secret).Text(s.Name).Text(s.User).Text(s.Address))
}

// Get returns a live session.
func Get(tx *keyspace.Tx, id int64) (Session, bool) {
	record, ok := tx.Get(key(id))
	if !ok {
		return Session{}, false
	}
	return decode(id, record), true
}

// ParseHandle splits a handle. Its error does not repeat the handle, which is a secret.
func ParseHandle(handle string) (id int64, secret string, err error) {
	number, secret, ok := strings.Cut(strings.TrimSpace(handle), "-")
	id, err = strconv.ParseInt(number, 10, 64)
	if !ok || err != nil {
		return 0, "", resp.NoSession.Errorf("a session handle is ID-SECRET, as PARK.SESSION OPEN gave it")
	}
	return id, secret, nil
}

// Resolve returns the live session that user opened under handle.
func Resolve(tx *keyspace.Tx, handle, user string) (Session, error) {
	id, secret, err := ParseHandle(handle)
	if err != nil {
		return Session{}, err
	}
	s, ok := Get(tx, id)
	switch {
	case !ok:
		return Session{}, resp.NoSession.Errorf("session %d has ended", id)
	case subtle.ConstantTimeCompare([]byte(secret), []byte(s.Secret)) != 1:
		return Session{}, resp.NoSession.Errorf("that is not the handle of session %d", id)
	case s.User != user:
		return Session{}, resp.NoPerm.Errorf("session %d belongs to another user", id)
	}
	return s, nil
}

// After yields the live sessions with higher ids, oldest first.
func After(tx *keyspace.Tx, id int64) iter.Seq[Session] {
	return func(yield func(Session) bool) {
		for suffix, record := range tx.Scan(keyspace.Sessions, keyspace.After(wire.Ordered(id))) {
			if !yield(decode(wire.ParseOrdered(suffix), record)) {
				return
			}
		}
	}
}

// Remove deletes the session. The caller ends its Holdings.
func Remove(tx *keyspace.Tx, s *Session) {
	tx.Reschedule(key(s.ID), s.Deadline, keyspace.Never)
	tx.Delete(key(s.ID))
}

// Move passes the record at key from one session to another. Either may be None.
func Move(tx *keyspace.Tx, key string, from, to int64) {
	if from == to {
		return
	}
	if from != None {
		tx.Delete(keyspace.Holdings + wire.Ordered(from) + key)
	}
	if to != None {
		tx.Set(keyspace.Holdings+wire.Ordered(to)+key, "")
	}
}

// Holdings yields the keys, starting with prefix, of the records that end with a session.
func Holdings(tx *keyspace.Tx, id int64, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for suffix := range tx.Scan(keyspace.Holdings+wire.Ordered(id)+prefix, "") {
			if !yield(prefix + suffix) {
				return
			}
		}
	}
}
