package recipes_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

func TestMemberCommands(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), harness.Start(t, harness.Options{})
	first, second := cluster.Members[0], cluster.Add("--observer")
	cluster.StartAll()
	client := parktest.Connect(t, second.Addr)
	await := func(role string, members int) {
		harness.Eventually(t, second.Name+" as "+role, func() bool {
			all, err := client.Members(ctx)
			return err == nil && len(all) == members && slices.ContainsFunc(all, func(m clientlib.Member) bool {
				return m.Applied > 0 && m == clientlib.Member{
					Name: second.Name, Address: second.Addr, Role: role, Healthy: true, Applied: m.Applied, Self: true,
				}
			})
		})
	}
	await("observer", 2)
	require.NoError(t, client.PromoteMember(ctx, second.Name))
	await("follower", 2)
	require.NoError(t, client.TransferLeadership(ctx, second.Name))
	await("leader", 2)
	require.NoError(t, client.RemoveMember(ctx, first.Name))
	await("leader", 1)

	id, err := client.NextID(ctx)
	require.NoError(t, err)
	hash, err := client.MemberHash(ctx)
	require.NoError(t, err)
	assert.Equal(t, id, hash.Revision)
	assert.Positive(t, hash.Index)
	assert.NotEmpty(t, hash.Hash)
}
