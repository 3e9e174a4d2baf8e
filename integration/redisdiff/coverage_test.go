package redisdiff

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/integration/harness"
)

func TestEveryDataCommandIsDocumentedAndCompared(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "redis.md"))
	require.NoError(t, err)
	compared := map[string]bool{"DELEX": true, "DELIFEQ": true} // Redis 7.0 lacks them
	for _, s := range newGenerator(1).sequence(10_000) {
		compared[s.words[0]] = true
	}
	groups := []commands.Group{
		commands.GroupKeys, commands.GroupStrings, commands.GroupHashes, commands.GroupSets, commands.GroupSortedSets, commands.GroupLists,
	}
	for _, c := range commands.NewTable().All {
		if slices.Contains(groups, c.Group) {
			assert.Contains(t, string(page), "`"+c.Name+"`")
			assert.True(t, compared[c.Name], "%s has no template", c.Name)
		}
	}
}
