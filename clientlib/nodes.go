package clientlib

import (
	"context"
	"fmt"
	"time"
)

// A Node is a named value in a domain. The value may be any bytes.
type Node struct {
	Domain   string
	Name     string
	Value    string
	Version  int64 // counts changes of the value, from 1
	Revision int64 // of the last change; 0 if the node is absent
	Created  int64 // a revision
	Policy   Policy
	Creator  string        // session:ID or user:NAME
	Session  int64         // that it ends with, or 0
	TTL      time.Duration // or NoTTL
}

func decodeNode(r record) Node {
	return Node{
		Domain: r.text("domain"), Name: r.text("node"), Value: r.text("value"),
		Version: r.int("version"), Revision: r.int("revision"), Created: r.int("created"),
		Policy: Policy(r.text("policy")), Creator: r.text("creator"), Session: r.int("session"), TTL: r.duration("ttl"),
	}
}

// A Receipt says where a write left a node.
type Receipt struct {
	Name     string
	Version  int64
	Revision int64
}

func asReceipt(reply any, err error) (Receipt, error) {
	r, err := asRecord(reply, err)
	return Receipt{Name: r.text("node"), Version: r.int("version"), Revision: r.int("revision")}, err
}

// A Listing is a page of a domain's nodes, oldest first.
type Listing struct {
	Revision int64 // of the domain's last change; 0 if it is absent
	AsOf     int64 // the cluster's revision
	More     bool  // pass the last node's Created to After for the next page
	Nodes    []Node
}

func decodeListing(r record) Listing {
	return Listing{Revision: r.int("revision"), AsOf: r.int("asof"), More: r.flag("more"), Nodes: each(r["nodes"], decodeNode)}
}

// Create adds a node, or fails with [ErrNodeExists]. The name * asks for a sequence number.
// It takes [WithPolicy], [Heartbeat], [Sequential] and [TTL].
func (c *Client) Create(ctx context.Context, domain, node, value string, options ...Option) (Receipt, error) {
	return asReceipt(c.write(ctx, options, "PARK.CREATE", domain, node, value))
}

// Update changes a node, or fails with [ErrNoNode]. It takes [IfVersion], [IfRevision],
// [TTL], [Persist] and [WithPolicy].
func (c *Client) Update(ctx context.Context, domain, node, value string, options ...Option) (Receipt, error) {
	return asReceipt(c.write(ctx, options, "PARK.UPDATE", domain, node, value))
}

// Set creates or updates a node. It takes [WithPolicy], [Heartbeat] and [TTL].
func (c *Client) Set(ctx context.Context, domain, node, value string, options ...Option) (Receipt, error) {
	return asReceipt(c.write(ctx, options, "PARK.SET", domain, node, value))
}

// Get reads a node, or fails with [ErrNoNode]. It takes [Stale].
func (c *Client) Get(ctx context.Context, domain, node string, options ...Option) (Node, error) {
	r, err := asRecord(c.read(ctx, options, "PARK.GET", domain, node))
	return foundNode(r, err, domain, node)
}

// Delete removes a node and returns it, or fails with [ErrNoNode]. It takes [IfVersion] and [IfRevision].
func (c *Client) Delete(ctx context.Context, domain, node string, options ...Option) (Node, error) {
	r, err := asRecord(c.write(ctx, options, "PARK.DEL", domain, node))
	return foundNode(r, err, domain, node)
}

func foundNode(r record, err error, domain, node string) (Node, error) {
	if r == nil && err == nil {
		err = noNode(domain, node)
	}
	return decodeNode(r), err
}

func noNode(domain, node string) error { return fmt.Errorf("%w: %s/%s", ErrNoNode, domain, node) }

// Latest reads a node unless it is still at that revision. An absent node is at revision 0. It takes [Wait].
func (c *Client) Latest(ctx context.Context, domain, node string, revision int64, options ...Option) (n Node, changed bool, err error) {
	r, err := asRecord(c.read(ctx, options, "PARK.LATEST", domain, node, revision))
	return decodeNode(r), r != nil, err
}

// LatestList lists a domain unless it is still at that revision. It takes [Wait].
func (c *Client) LatestList(ctx context.Context, domain string, revision int64, options ...Option) (l Listing, changed bool, err error) {
	r, err := asRecord(c.read(ctx, options, "PARK.LATEST", domain, "*", revision))
	return decodeListing(r), r != nil, err
}

// List reads a domain: all of it, unless [Count] is given. It also takes [After] and [Stale].
func (c *Client) List(ctx context.Context, domain string, options ...Option) (Listing, error) {
	r, err := asRecord(c.read(ctx, options, "PARK.LIST", domain))
	return decodeListing(r), err
}

// Domains returns the names of domains, sorted. It takes [Prefix], [AfterName] and [Count].
func (c *Client) Domains(ctx context.Context, options ...Option) ([]string, error) {
	return asTexts(c.read(ctx, options, "PARK.DOMAINS"))
}

// Drop removes a domain, and returns the names of its nodes.
func (c *Client) Drop(ctx context.Context, domain string, options ...Option) ([]string, error) {
	return asTexts(c.write(ctx, options, "PARK.DROP", domain))
}

// MarkDeletable lets anyone drop a domain.
func (c *Client) MarkDeletable(ctx context.Context, domain string, options ...Option) error {
	return asOK(c.write(ctx, options, "PARK.DELETABLE", domain))
}

// NextID returns an id that is unique in the cluster and greater than all before it.
func (c *Client) NextID(ctx context.Context, options ...Option) (int64, error) {
	return asInt(c.write(ctx, options, "PARK.NEXTID"))
}

// A Claim is a node that a session has taken to work on.
type Claim struct {
	Node
	Attempts int64 // counts this claim too
}

// Claim takes the oldest unclaimed node of a domain, or fails with [ErrEmpty]. It needs
// [As], and takes [TTL] and [Wait]. [Queue] is the easier way.
func (c *Client) Claim(ctx context.Context, domain string, options ...Option) (Claim, error) {
	r, err := asRecord(c.call(ctx, c.newRequest(winning, options, "PARK.CLAIM", domain)))
	if r == nil && err == nil {
		err = ErrEmpty
	}
	return Claim{Node: decodeNode(r), Attempts: r.int("attempts")}, err
}

// Unclaim offers a node again, and reports whether the session had claimed it. It needs
// [As], and takes [Delay] and [IfAttempts].
func (c *Client) Unclaim(ctx context.Context, domain, node string, options ...Option) (bool, error) {
	return asFlag(c.write(ctx, options, "PARK.UNCLAIM", domain, node))
}
