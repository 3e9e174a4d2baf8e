package commands

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/commands.md")

const referenceIntroduction = `# Commands

<!-- Written from the command table by "make docs". -->

Commands and option words ignore letter case, options come in any order, and times are in milliseconds.
[The model](model.md) explains the records and the errors, and [Redis commands](redis.md) the differences from Redis.

A command marked **write** also takes ` + "`" + guardSyntax + "`" + `.
One marked **admin** needs the ACL category ` + "`@admin`" + `.
`

func reference(table *Table) string {
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	cell := strings.NewReplacer("|", `\|`, "*", `\*`).Replace
	var group Group
	for _, c := range table.All {
		if c.Has(Internal) {
			continue
		}
		if c.Group != group {
			group = c.Group
			fmt.Fprintf(&page, "\n## %s\n\n| Command | What it does |\n|---|---|\n", group)
		}
		notes := []string{cell(c.Summary)}
		if c.Reply != "" {
			notes = append(notes, "Reply: "+cell(strings.TrimSuffix(c.Reply, "."))+".")
		}
		notes = append(notes, labels(label{"**write**", c.Has(Guarded)}, label{"**admin**", c.Has(Admin)})...)
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(strings.TrimSpace(c.Name+" "+c.Syntax), "|", `\|`), strings.Join(notes, " "))
	}
	return page.String()
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../docs/commands.md"
	want := reference(NewTable())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, strings.ReplaceAll(string(got), "\r\n", "\n"), "run make docs")
}
