package upstream

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/resp"
)

const (
	// drainTime is how long a cutover waits for a member. What that still has under way is answered UNCERTAIN.
	drainTime   = time.Second
	maxNamed    = 100
	copierBytes = 512 << 10
)

// A Report says what a cutover found.
type Report struct {
	Keys int64
	// Clients are connected straight to Redis.
	Clients []string
	// Left names the first of the LeftCount keys that cannot be carried over, and why.
	Left      []string
	LeftCount int64
	Pause     time.Duration
}

func (r *Report) add(k *key) {
	if k.problem == "" {
		r.Keys++
	} else if r.LeftCount++; len(r.Left) < maxNamed {
		r.Left = append(r.Left, fmt.Sprintf("db %d %.200q: %s", k.db, k.name, k.problem))
	}
}

// Survey reads all that a cutover would, and pauses and changes nothing.
func (g *Gate) Survey(pattern string) (r Report, err error) {
	if r.Clients, err = g.directClients(); err != nil {
		return r, err
	}
	err = g.readKeys(g.ctx, pattern, func(page []key) error {
		for i := range page {
			r.add(&page[i])
		}
		return nil
	})
	return r, err
}

func (g *Gate) directClients() (clients []string, err error) {
	list, err := g.admin.ClientList(g.ctx).Result()
	if err != nil {
		return nil, fmt.Errorf("cannot list the clients of the upstream Redis: %w", err)
	}
	for line := range strings.Lines(list) {
		fields := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		// Replication and Sentinel take no locks, and a connection that has only just opened may be a member's.
		machinery := strings.ContainsAny(fields["flags"], "SM") || strings.HasPrefix(fields["name"], "sentinel-")
		greeting := (fields["age"] == "0" || fields["age"] == "1") && slices.Contains([]string{"NULL", "auth", "hello", "select"}, fields["cmd"])
		if fields["name"] != clientName && !machinery && !greeting {
			clients = append(clients, fmt.Sprintf("addr=%s name=%s idle=%ss cmd=%s", fields["addr"], fields["name"], fields["idle"], fields["cmd"]))
		}
	}
	return clients, nil
}

// Cutover pauses, copies and switches. Unless its error is UNCERTAIN, a failure leaves the cluster passing to Redis.
func (g *Gate) Cutover(pattern string, force bool) (r Report, err error) {
	if err = g.checkObstacles(&r, force); err != nil {
		return r, err
	}
	attempt, began := rand.Text(), time.Now()
	var drained []string
	if err = Send(g.node, commands.StepPause.Command(attempt)); err == nil {
		drained = g.awaitDrained()
		err = g.copyKeys(attempt, pattern, &r)
	}
	if err == nil {
		err = g.checkObstacles(&r, force) // a client may have come, and taken a lock behind the copy
	}
	if err == nil {
		err = Send(g.node, commands.StepSwitch.Command(attempt, drained...))
		if r.Pause = time.Since(began); err == nil || resp.CodeOf(err) == resp.Uncertain {
			return r, err
		}
	}
	_ = Send(g.node, commands.StepResume.Command(attempt)) // else the members resume by themselves
	return r, errors.New("the cutover was not made: " + strings.TrimPrefix(resp.TextOf(err), "ERR "))
}

func (g *Gate) checkObstacles(r *Report, force bool) (err error) {
	switch r.Clients, err = g.directClients(); {
	case err != nil || force:
		return err
	case len(r.Clients) > 0:
		return fmt.Errorf("%d clients are still connected straight to Redis, such as %s", len(r.Clients), r.Clients[0])
	case r.LeftCount > 0:
		return fmt.Errorf("%d keys cannot be carried over, such as %s", r.LeftCount, r.Left[0])
	}
	return nil
}

func (g *Gate) awaitDrained() []string {
	for began := time.Now(); ; g.node.Sleep(time.Millisecond) {
		drained := g.state().Drained
		awaited := func(m cluster.MemberStatus) bool {
			return m.Healthy && !slices.ContainsFunc(drained, func(member string) bool { return strings.HasPrefix(member, m.Name+"~") })
		}
		if !slices.ContainsFunc(g.node.Members(), awaited) || time.Since(began) > drainTime {
			return drained
		}
	}
}

// copyKeys reads one page from Redis while the one before goes through the log.
func (g *Gate) copyKeys(attempt, pattern string, r *Report) error {
	var steps [][]string
	size, sent := 0, make(chan error, 1)
	sent <- nil
	flush := func() error {
		if err := <-sent; err != nil {
			return err
		}
		batch := append(steps, commands.StepCount.Command(attempt, strconv.FormatInt(r.Keys, 10))) //nolint:gocritic // steps is dropped
		go func() { sent <- Send(g.node, batch...) }()
		steps, size = nil, 0
		return nil
	}
	err := g.readKeys(g.ctx, pattern, func(page []key) error {
		for i := range page {
			r.add(&page[i])
			for _, words := range page[i].writes {
				steps = append(steps, append(commands.StepCopy.Command(attempt, strconv.Itoa(page[i].db)), words...))
				for _, word := range words {
					size += len(word)
				}
				if size < copierBytes {
					continue
				}
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return <-sent
}
