package clientlib

import "context"

// A Member is a server of the cluster.
type Member struct {
	Name    string
	Address string
	Role    string // such as leader, follower or observer
	Healthy bool
	Applied int64 // the last log entry that it has applied
	Lag     int64 // in log entries
	Self    bool  // it is the member that answered
}

// Members lists the cluster's members.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	reply, err := as[[]any](c.read(ctx, nil, "PARK.MEMBER", "LIST"))
	return each(reply, func(r record) Member {
		return Member{
			Name: r.text("name"), Address: r.text("address"), Role: r.text("role"), Healthy: r.flag("healthy"),
			Applied: r.int("applied"), Lag: r.int("lag"), Self: r.flag("self"),
		}
	}), err
}

// A StateHash sums up one member's data. Members at the same Index have the same Hash.
type StateHash struct {
	Index    int64
	Revision int64
	Hash     string
}

// MemberHash hashes the data of the member that the client is using.
func (c *Client) MemberHash(ctx context.Context) (StateHash, error) {
	r, err := asRecord(c.read(ctx, nil, "PARK.MEMBER", "HASH"))
	return StateHash{Index: r.int("index"), Revision: r.int("revision"), Hash: r.text("hash")}, err
}

// RemoveMember takes a member out of the cluster.
func (c *Client) RemoveMember(ctx context.Context, name string) error {
	return c.Do(ctx, "PARK.MEMBER", "REMOVE", name).Err()
}

// PromoteMember makes an observer a voter.
func (c *Client) PromoteMember(ctx context.Context, name string) error {
	return c.Do(ctx, "PARK.MEMBER", "PROMOTE", name).Err()
}

// TransferLeadership makes the named member the cluster's leader or, given "", any other voter.
func (c *Client) TransferLeadership(ctx context.Context, name string) error {
	if name == "" {
		return c.Do(ctx, "PARK.MEMBER", "TRANSFER").Err()
	}
	return c.Do(ctx, "PARK.MEMBER", "TRANSFER", name).Err()
}
