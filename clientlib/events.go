package clientlib

import "context"

// An EventType says what an [Event] is.
type EventType string

// The types of event. Only a watch gives Listed and Relisted.
const (
	Created EventType = "created"
	Updated EventType = "updated"
	Deleted EventType = "deleted"
	// Listed starts a watch with all that exists.
	Listed EventType = "listed"
	// Relisted says that changes were missed, because the server's history no longer had
	// them, and gives all that exists now. It replaces what the watcher knew.
	Relisted EventType = "relisted"
)

// An Entry is as much of a node as its events tell.
type Entry struct {
	Domain   string
	Name     string
	Value    string
	Version  int64
	Revision int64
}

func (e *Entry) path() Path { return Path{e.Domain, e.Name} }

// An Event is the change of one node, or a listing. Either way a watch [From] its Revision goes on after it.
type Event struct {
	Type EventType
	// Entry is the node after the change; a deleted one has no Value. A listing has only Revision.
	Entry
	// Reason says why a node was deleted: deleted, dropped, expired or session.
	Reason string
	// Entries is a listing's nodes, sorted by domain and name.
	Entries []Entry
}

// Changes is a run of events, in order, that splits no transaction.
type Changes struct {
	AsOf   int64 // the revision to pass next
	Events []Event
}

// Changes reads a domain's events after a revision, or fails with [ErrCompacted]. It takes
// [AsPrefix], [Count] and [Wait]. [Client.Watch] is the easier way.
func (c *Client) Changes(ctx context.Context, domain string, revision int64, options ...Option) (Changes, error) {
	r, err := asRecord(c.read(ctx, options, "PARK.CHANGES", domain, revision))
	return Changes{AsOf: r.int("asof"), Events: each(r["events"], func(r record) Event {
		return Event{Type: EventType(r.text("type")), Reason: r.text("reason"), Entry: Entry{
			Domain: r.text("domain"), Name: r.text("node"), Value: r.text("value"), Version: r.int("version"), Revision: r.int("revision"),
		}}
	})}, err
}
