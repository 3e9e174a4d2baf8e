package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// insist sends a command, which must be safe to repeat, to one member after another until one answers it.
func insist(ctx context.Context, clients []*redis.Client, first int, command ...any) (reply int64, err error) {
	for began, i := time.Now(), first; time.Since(began) < harness.Patience && ctx.Err() == nil; i++ {
		reply, err = clients[i%len(clients)].Do(ctx, command...).Int64()
		if _, answered := errors.AsType[redis.Error](err); err == nil || (answered && !redis.IsTryAgainError(err) && !strings.HasPrefix(err.Error(), "UNCERTAIN")) {
			break
		}
		<-time.After(5 * time.Millisecond)
	}
	return reply, err
}

func TestALockHasOneHolderAndRisingTokensThroughFaults(t *testing.T) {
	cluster := startTrio(t, "--snapshot-after", "32KiB")
	var clients []*redis.Client
	for _, m := range cluster.Members {
		clients = append(clients, m.Client())
	}
	var holder, lastToken, requests atomic.Int64
	work := inBackground(t)
	for id := range 6 {
		work.repeat(func(ctx context.Context) error {
			token, err := insist(ctx, clients, id, "PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0, "ONCE", requests.Add(1))
			if err != nil {
				return err
			}
			if other, last := holder.Swap(token), lastToken.Swap(token); other != 0 || token <= last {
				return fmt.Errorf("token %d was granted after %d, while %d held the lock", token, last, other)
			}
			if _, err := insist(ctx, clients, id, "PARK.NEXTID", "FENCE", "job", token); err != nil {
				return err
			}
			holder.Store(0)
			_, err = insist(ctx, clients, id, "PARK.UNLOCK", "job", token)
			return err
		})
	}
	work.advance(30)
	cluster.Leader().Kill()
	work.advance(30)
	cluster.KillAll()
	cluster.StartAll()
	work.advance(30)
	catchUpBySnapshot(t, cluster, func() { work.advance(30) })
	cluster.Leader().Kill()
	work.advance(30)
	require.Empty(t, work.stop())
}

func TestAHeldLockSurvivesASnapshotInstallAndARestart(t *testing.T) {
	cluster := startTrio(t, "--snapshot-after", "32KiB")
	var token harness.Reply
	laggard := catchUpBySnapshot(t, cluster, func() { token = cluster.Leader().Dial().Must("PARK.LOCK", "job", "TTL", longTTL) })
	require.Equal(t, "nil", laggard.Dial().Do("PARK.LOCK", "job", "TTL", longTTL).String())
	cluster.KillAll()
	cluster.StartAll()
	conn := laggard.Dial()
	require.Equal(t, "nil", conn.Do("PARK.LOCK", "job", "TTL", longTTL).String())
	require.Equal(t, "1", conn.Do("PARK.UNLOCK", "job", token).String())
	require.Greater(t, conn.Must("PARK.LOCK", "job", "TTL", longTTL).Int, token.Int)
}

func TestAHolderPausedPastItsTTLIsRefused(t *testing.T) {
	const ttl = 300 * time.Millisecond
	cluster := startTrio(t)
	paused, next := cluster.Members[0].Dial(), cluster.Members[1].Dial()
	asked := time.Now()
	stale := paused.Must("PARK.LOCK", "job", "TTL", ttl.Milliseconds())
	token := next.Must("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0)
	require.GreaterOrEqual(t, time.Since(asked), ttl)
	next.Must("PARK.SET", "d", "n", "new", "FENCE", "job", token)
	converse(t, paused, strings.ReplaceAll(`
		PARK.SET d n stale FENCE job $T => -FENCED .*
		PARK.EXTEND job $T 1000 => 0
		PARK.UNLOCK job $T => 0
		MULTI => OK
		SET key stale => QUEUED
		PARK.CHECK job $T => QUEUED
		EXEC => -EXECABORT .*FENCED.*
		GET key => nil
		PARK.GET d n => .*value new .*`, "$T", stale.String()))
	next.Must("PARK.CHECK", "job", token)
}

func TestAStreamOfReadersDoesNotStarveAWriter(t *testing.T) {
	cluster := startTrio(t)
	readers := inBackground(t)
	var reading atomic.Int64
	for i := range 9 {
		client := cluster.Members[i%3].Client()
		readers.repeat(func(ctx context.Context) error {
			token, err := client.Do(ctx, "PARK.LOCK", "job", "TTL", longTTL, "SHARED", "WAIT", 0).Int64()
			reading.Add(1)
			err = errors.Join(err, client.Do(ctx, "PARK.CHECK", "job", token).Err())
			reading.Add(-1)
			return errors.Join(err, client.Do(ctx, "PARK.UNLOCK", "job", token).Err())
		})
	}
	readers.advance(50)
	writer := cluster.Follower().Dial()
	token := writer.Must("PARK.LOCK", "job", "TTL", longTTL, "WAIT", 0)
	cluster.Leader().AwaitInfo("waiters", 9)
	require.Zero(t, reading.Load())
	writer.Must("PARK.UNLOCK", "job", token)
	readers.advance(50)
	require.Empty(t, readers.stop())
}

func TestAnElectionPassesFromCandidateToCandidate(t *testing.T) {
	cluster := startTrio(t)
	observer := cluster.Leader().Dial()
	var candidates []*harness.Conn
	var sessions []string
	for i, m := range cluster.Members {
		candidates, sessions = append(candidates, m.Dial()), append(sessions, openSession(observer, longTTL))
		candidates[i].Send("PARK.CAMPAIGN", "boss", m.Name, "SESSION", sessions[i], "WAIT", 0)
		m.AwaitInfo("locks", 1)
		m.AwaitInfo("waiters", i)
	}
	var last int64
	for i, candidate := range candidates {
		term := candidate.Reply().Int
		require.Greater(t, term, last)
		require.Equal(t, cluster.Members[i].Name, observer.Must("PARK.LEADER", "boss", "AFTER", last).Field("value").Text)
		require.Equal(t, "0", observer.Do("PARK.PROCLAIM", "boss", last, "deposed").String())
		if last = term; i == 0 {
			candidate.Must("PARK.RESIGN", "boss", term)
		} else {
			candidate.Must("PARK.SESSION", "CLOSE", sessions[i])
		}
	}
	require.Equal(t, "nil", observer.Do("PARK.LEADER", "boss").String())
}
