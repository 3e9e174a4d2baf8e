package clientlib

import (
	"math"
	"time"
)

// An Option is an option of a PARK command. Each method says which it takes, and the server
// refuses others by name. Every write takes [As], [AsHandle], [Fence], [Once] and [Force].
type Option struct {
	words  []any
	wait   time.Duration
	onceID string
}

const forever time.Duration = math.MaxInt64

func option(words ...any) Option { return Option{words: words} }

// millis rounds up, so that nothing ends early.
func millis(d time.Duration) int64 {
	if d%time.Millisecond > 0 {
		return d.Milliseconds() + 1
	}
	return d.Milliseconds()
}

// A Policy says what everyone but its creator may do to a node.
type Policy string

// The policies.
const (
	PolicyRead      Policy = "READ"
	PolicyReadWrite Policy = "READWRITE"
	PolicyAll       Policy = "ALL"
)

// WithPolicy sets a node's policy.
func WithPolicy(p Policy) Option { return option("POLICY", string(p)) }

// As makes a write in a session's name. It fails with [ErrNoSession] if that has ended.
func As(s *Session) Option { return AsHandle(s.handle) }

// AsHandle is [As] for a handle from [Client.OpenSession] or from another process.
func AsHandle(handle string) Option { return option("SESSION", handle) }

// Heartbeat makes a node end with the session given by [As].
func Heartbeat() Option { return option("HEARTBEAT") }

// Sequential appends the node's revision to its name.
func Sequential() Option { return option("SEQUENTIAL") }

// TTL ends a node, lock, claim or session after d.
func TTL(d time.Duration) Option { return option("TTL", millis(d)) }

// Persist removes a node's TTL.
func Persist() Option { return option("PERSIST") }

// IfVersion makes a write fail with [ErrConflict] unless the node is at this version.
func IfVersion(version int64) Option { return option("IFVERSION", version) }

// IfRevision makes a write fail with [ErrConflict] unless the node last changed at this revision.
func IfRevision(revision int64) Option { return option("IFREVISION", revision) }

// IfAttempts names one claim of a node, by its count of attempts.
func IfAttempts(attempts int64) Option { return option("IFATTEMPTS", attempts) }

// Fence makes a write fail with [ErrFenced] unless the token holds the lock. See also [Hold.Fence].
func Fence(lock string, token int64) Option { return option("FENCE", lock, token) }

// Force lets an administrator override a policy or break another's lock.
func Force() Option { return option("FORCE") }

// Once replaces the id that the client makes up for each write, so that a repeat within a
// minute, even from another process, takes no effect and gets the first reply.
func Once(id string) Option { return Option{words: []any{"ONCE", id}, onceID: id} }

// Stale lets the member answer a read alone, even with no leader. The answer may be old.
func Stale() Option { return option("STALE") }

// Wait lets a command wait for up to d. With 0 or less it does not wait.
func Wait(d time.Duration) Option { return Option{wait: d} }

// WaitForever lets a command wait until its context ends.
func WaitForever() Option { return Wait(forever) }

// Delay keeps an unclaimed node from being offered for d.
func Delay(d time.Duration) Option { return option("DELAY", millis(d)) }

// Count limits a reply to n items.
func Count(n int) Option { return option("COUNT", n) }

// After starts after a node's Created, a session's ID or an election's term.
func After(n int64) Option { return option("AFTER", n) }

// AfterName starts a list of names after this one.
func AfterName(name string) Option { return option("AFTER", name) }

// Prefix limits a list of names to those that start so.
func Prefix(prefix string) Option { return option("PREFIX", prefix) }

// AsPrefix makes [Client.Changes] read every domain whose name starts with the one given.
func AsPrefix() Option { return option("PREFIX") }

// WithKeys makes [Client.Locks] list plain Redis keys too, since any of them may be a SETNX lock.
func WithKeys() Option { return option("KEYS") }

// Name labels a session for operators.
func Name(text string) Option { return option("NAME", text) }

// Owner labels the holder of a lock.
func Owner(label string) Option { return option("OWNER", label) }

// Shared takes a lock as one of its readers.
func Shared() Option { return option("SHARED") }

// Permits takes a lock as one of at most n holders.
func Permits(n int) Option { return option("PERMITS", n) }
