package clientlib

import (
	"context"
	"time"
)

// A CutoverReport says what a move from the cluster's upstream Redis finds, or found.
type CutoverReport struct {
	Keys int64
	// Clients are connected straight to Redis.
	Clients []string
	// Left names the first of the LeftCount keys that cannot be carried over, and why.
	Left      []string
	LeftCount int64
	Pause     time.Duration
}

// SurveyCutover reads the keys in the upstream Redis that match a pattern, and changes nothing.
func (c *Client) SurveyCutover(ctx context.Context, pattern string) (CutoverReport, error) {
	return asCutoverReport(c.Do(ctx, "PARK.CUTOVER", "SURVEY", pattern).Result())
}

// Cutover copies the matching keys from the upstream Redis, and switches the cluster to them.
// Without force, any client or key that would be left behind stops it.
func (c *Client) Cutover(ctx context.Context, pattern string, force bool) (CutoverReport, error) {
	words := []any{"PARK.CUTOVER", "RUN", pattern}
	if force {
		words = append(words, "FORCE")
	}
	return asCutoverReport(c.Do(ctx, words...).Result())
}

// CutoverStatus returns the phase (none, passing, paused or switched) and how many keys have been copied.
func (c *Client) CutoverStatus(ctx context.Context) (phase string, copied int64, err error) {
	r, err := asRecord(c.read(ctx, nil, "PARK.CUTOVER", "STATUS"))
	return r.text("phase"), r.int("copied"), err
}

// AbandonCutover gives up the move. No member may have an upstream any more.
func (c *Client) AbandonCutover(ctx context.Context) error {
	return c.Do(ctx, "PARK.CUTOVER", "ABANDON").Err()
}

func asCutoverReport(reply any, err error) (CutoverReport, error) {
	r, err := asRecord(reply, err)
	clients, err := asTexts(r["clients"], err)
	left, err := asTexts(r["left"], err)
	return CutoverReport{Keys: r.int("keys"), Clients: clients, Left: left, LeftCount: r.int("left_count"), Pause: r.duration("pause")}, err
}
