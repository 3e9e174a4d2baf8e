package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHashesCompareOnlyAtEqualIndexes(t *testing.T) {
	members := []memberRecord{
		{Name: "n1", Role: "leader", Healthy: true, Hash: "aa", HashIndex: 7},
		{Name: "n2", Role: "follower", Healthy: true, Hash: "bb", HashIndex: 6},
		{Name: "n3", Role: "follower", Healthy: true},
	}
	assert.Empty(t, faultsOf(members))
	members[1].HashIndex = 7
	assert.Equal(t, []string{"n1 and n2 hold different data at index 7"}, faultsOf(members))
	assert.Equal(t, []string{"there is no leader"}, faultsOf(members[1:]))
}
