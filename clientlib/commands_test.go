package clientlib_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
)

func TestNodeCommands(t *testing.T) {
	ctx, c := start(t)
	const bytes = "\xff\x00\r\n"
	made := must(c.Create(ctx, "d", "a", bytes, clientlib.WithPolicy(clientlib.PolicyRead)))
	want := clientlib.Node{
		Domain: "d", Name: "a", Value: bytes, Version: 1, Revision: made.Revision, Created: made.Revision,
		Policy: clientlib.PolicyRead, Creator: "user:default", TTL: clientlib.NoTTL,
	}
	assert.Equal(t, want, must(c.Get(ctx, "d", "a", clientlib.Stale())))
	assert.Equal(t, bytes, must(c.Changes(ctx, "d", made.Revision-1)).Events[0].Value)
	require.ErrorIs(t, errorOf(c.Create(ctx, "d", "a", "")), clientlib.ErrNodeExists)
	require.ErrorIs(t, errorOf(c.Update(ctx, "d", "a", "", clientlib.IfVersion(2))), clientlib.ErrConflict)
	require.ErrorIs(t, errorOf(c.Update(ctx, "d", "b", "")), clientlib.ErrNoNode)
	require.ErrorIs(t, errorOf(c.Get(ctx, "d", "b")), clientlib.ErrNoNode)
	require.ErrorIs(t, errorOf(c.Delete(ctx, "d", "b")), clientlib.ErrNoNode)
	require.ErrorContains(t, errorOf(c.Get(ctx, "d", "a", clientlib.Shared())), "no option 'SHARED'")

	_, changed, err := c.Latest(ctx, "d", "a", made.Revision, clientlib.Wait(time.Microsecond))
	require.NoError(t, err)
	assert.False(t, changed, "a short wait is not WAIT 0")
	updated := must(c.Update(ctx, "d", "a", "2", clientlib.IfRevision(made.Revision), clientlib.TTL(time.Hour)))
	node, changed, err := c.Latest(ctx, "d", "a", made.Revision)
	require.NoError(t, err)
	assert.True(t, changed)
	assert.Equal(t, clientlib.Receipt{Name: "a", Version: 2, Revision: node.Revision}, updated)
	assert.Greater(t, node.TTL, 59*time.Minute)
	must(c.Update(ctx, "d", "a", "2", clientlib.Persist()))
	assert.Equal(t, clientlib.NoTTL, must(c.Delete(ctx, "d", "a")).TTL)
}

func TestDomainCommands(t *testing.T) {
	ctx, c := start(t)
	first := must(c.Create(ctx, "shop.a", "n-", "", clientlib.Sequential()))
	second := must(c.Set(ctx, "shop.a", "m", ""))
	must(c.Set(ctx, "shop.b", "n", ""))
	assert.Regexp(t, `^n-\d{16}$`, first.Name)

	page := must(c.List(ctx, "shop.a", clientlib.Count(1)))
	assert.Equal(t, clientlib.Listing{Revision: second.Revision, AsOf: second.Revision + 1, More: true, Nodes: page.Nodes}, page)
	assert.Equal(t, "m", must(c.List(ctx, "shop.a", clientlib.After(page.Nodes[0].Created))).Nodes[0].Name)
	listing, changed, err := c.LatestList(ctx, "shop.a", first.Revision)
	require.NoError(t, err)
	assert.True(t, changed)
	assert.Len(t, listing.Nodes, 2)

	assert.Equal(t, []string{"shop.b"}, must(c.Domains(ctx, clientlib.Prefix("shop."), clientlib.AfterName("shop.a"))))
	require.NoError(t, c.MarkDeletable(ctx, "shop.a"))
	assert.ElementsMatch(t, []string{first.Name, "m"}, must(c.Drop(ctx, "shop.a")))

	id := must(c.NextID(ctx, clientlib.Once("mine")))
	assert.Equal(t, id, must(c.NextID(ctx, clientlib.Once("mine"))))
	assert.EqualValues(t, 1, must(c.Forget(ctx, "mine")))
	assert.Greater(t, must(c.NextID(ctx, clientlib.Once("mine"))), id)
}

func TestLockCommands(t *testing.T) {
	ctx, c := start(t)
	minute := clientlib.TTL(time.Minute)
	token := must(c.Lock(ctx, "l", minute, clientlib.Owner("me"), clientlib.Once("won")))
	require.ErrorIs(t, errorOf(c.Lock(ctx, "l", minute, clientlib.Wait(time.Millisecond))), clientlib.ErrBusy)
	require.ErrorIs(t, c.Do(ctx, "DEL", "l").Err(), clientlib.ErrLocked)
	assert.True(t, must(c.Extend(ctx, "l", token, time.Hour)))
	holder := must(c.LockInfo(ctx, "l")).Holders[0]
	assert.Equal(t, []any{token, "me", "default", "exclusive"}, []any{holder.Token, holder.Owner, holder.User, holder.Mode})
	assert.Greater(t, holder.TTL, time.Minute)
	require.NoError(t, c.Check(ctx, "l", token))

	assert.True(t, must(c.Cancel(ctx, "won")))
	assert.False(t, must(c.Unlock(ctx, "l", token)))
	require.ErrorIs(t, c.Check(ctx, "l", token), clientlib.ErrFenced)
	require.ErrorIs(t, errorOf(c.Set(ctx, "d", "n", "", clientlib.Fence("l", token))), clientlib.ErrFenced)
	assert.Equal(t, []clientlib.LockEvent{{Type: "released", Revision: must(c.NextID(ctx)) - 1, Lock: "l", Token: token, Owner: "me"}},
		must(c.LockHistory(ctx, "l", clientlib.Count(1))))

	check(c.Do(ctx, "SET", "old", "random", "NX").Err())
	require.NoError(t, c.Check(ctx, "old", must(c.Token(ctx, "old", "random"))))
	require.ErrorIs(t, errorOf(c.Token(ctx, "old", "other")), clientlib.ErrLost)
	assert.Equal(t, []string{"old"}, must(c.Locks(ctx, clientlib.WithKeys())))
}

func TestSessionCommands(t *testing.T) {
	ctx, c := start(t)
	handle := must(c.OpenSession(ctx, clientlib.TTL(time.Minute), clientlib.Name("worker")))
	as := clientlib.AsHandle(handle)
	assert.Equal(t, time.Minute, must(c.KeepAlive(ctx, handle)))
	must(c.Set(ctx, "d", "n", "", clientlib.Heartbeat(), as))
	assert.EqualValues(t, 1, must(c.Claim(ctx, "d", as)).Attempts)
	require.ErrorIs(t, errorOf(c.Claim(ctx, "d", as)), clientlib.ErrEmpty)
	term := must(c.Campaign(ctx, "e", "v", as))
	again, err := c.Campaign(ctx, "e", "v", as)
	require.ErrorIs(t, err, clientlib.ErrHeld)
	assert.Equal(t, term, again)

	summary := must(c.Sessions(ctx))[0]
	assert.Equal(t, []any{"worker", time.Minute}, []any{summary.Name, summary.TTL})
	assert.Contains(t, handle, strconv.FormatInt(summary.ID, 10)+"-")
	info := must(c.SessionInfo(ctx, summary.ID))
	assert.Equal(t, []clientlib.Path{{Domain: "d", Name: "n"}}, info.Nodes)
	assert.Equal(t, info.Nodes, info.Claims)
	assert.Equal(t, []clientlib.HeldLock{{Name: "e", Token: term}}, info.Locks)

	assert.True(t, must(c.Unclaim(ctx, "d", "n", as, clientlib.IfAttempts(1))))
	assert.True(t, must(c.Proclaim(ctx, "e", term, "w")))
	assert.Equal(t, clientlib.Leader{Value: "w", Term: term, Session: summary.ID}, must(c.Leader(ctx, "e")))
	assert.True(t, must(c.Resign(ctx, "e", term)))
	require.ErrorIs(t, errorOf(c.Leader(ctx, "e")), clientlib.ErrNoLeader)

	require.NoError(t, c.CloseSession(ctx, handle))
	require.ErrorIs(t, errorOf(c.KeepAlive(ctx, handle)), clientlib.ErrNoSession)
	require.ErrorIs(t, errorOf(c.SessionInfo(ctx, summary.ID)), clientlib.ErrNoSession)
	require.ErrorIs(t, c.KillSession(ctx, summary.ID), clientlib.ErrNoSession)
}

func TestTransactions(t *testing.T) {
	ctx, c := start(t)
	hold := must(newSession(ctx, c).Mutex("l").Lock(ctx))
	must(c.Set(ctx, "d", "old", "1"))

	tx := c.Tx()
	tx.Check("l", hold.Token())
	made, removed, absent := tx.Set("d", "new", "2"), tx.Delete("d", "old"), tx.Delete("d", "absent")
	count, wrong, missing := tx.Do("INCR", "n"), tx.Do("LPOP", "n"), tx.Do("GET", "missing")
	require.NoError(t, tx.Commit(ctx))
	assert.Equal(t, []any{"new", "1", clientlib.Node{}, int64(1)}, []any{made.Name, removed.Value, *absent, count.Val()})
	require.ErrorContains(t, wrong.Err(), "WRONGTYPE")
	require.ErrorIs(t, missing.Err(), redis.Nil)
	require.ErrorContains(t, tx.Commit(ctx), "already")

	tx = c.Tx()
	tx.Create("d", "undone", "")
	tx.Update("d", "new", "3", clientlib.IfVersion(7))
	err := tx.Commit(ctx)
	require.ErrorIs(t, err, clientlib.ErrAborted)
	require.ErrorIs(t, err, clientlib.ErrConflict)

	tx = c.Tx()
	tx.Create("d", "never queued", "", clientlib.Stale())
	require.ErrorContains(t, tx.Commit(ctx), "no option 'STALE'")
	assert.Len(t, must(c.List(ctx, "d")).Nodes, 1)
}

func TestBackupHasEveryAcknowledgedWrite(t *testing.T) {
	ctx, c := start(t)
	must(c.Set(ctx, "d", "n", "worth keeping"))
	var snapshot strings.Builder
	require.NoError(t, c.Backup(ctx, &snapshot))
	assert.Contains(t, snapshot.String(), "worth keeping")
}

func TestDo(t *testing.T) {
	ctx, c := start(t)
	require.ErrorIs(t, c.Do(ctx, "GET", "missing").Err(), redis.Nil)
	require.ErrorContains(t, c.Do(ctx, "Select", 1).Err(), "shared connection")
	require.ErrorContains(t, c.Do(ctx).Err(), "empty")
	var reply *clientlib.Error
	require.ErrorAs(t, c.Do(ctx, "NONSENSE").Err(), &reply)
	assert.Equal(t, "ERR", reply.Code)
}

func TestWhatCannotBeSentIsRefusedAndNotRetried(t *testing.T) {
	ctx, c := start(t)
	c = must(clientlib.Config{Addrs: []string{c.Addr()}, Timeout: 2 * patience, Silence: patience}.Connect(ctx))
	defer func() { _ = c.Close() }()
	huge := strings.Repeat("x", 17<<20)
	commit := func(words ...any) error {
		tx := c.Tx()
		tx.Do(words...)
		return tx.Commit(ctx)
	}
	for _, refusal := range []struct {
		err  error
		want string
	}{
		{errorOf(c.Set(ctx, "d", "n", huge[:2<<20])), "--max-value"},
		{errorOf(c.Set(ctx, "d", "n", huge)), "--max-command"},
		{commit("SET", "k", huge), "--max-command"},
		{c.Do(ctx, "SET", "k", struct{}{}).Err(), "can't marshal"},
		{commit("SET", "k", struct{}{}), "can't marshal"},
	} {
		require.ErrorContains(t, refusal.err, refusal.want)
		require.NotErrorIs(t, refusal.err, clientlib.ErrUnavailable)
	}
	assert.Positive(t, must(c.NextID(ctx)))
}
