package recipes_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/clientlib/parktest"
	"github.com/park/park/integration/harness"
)

// A snippet is a block of code in the docs, with the block after it that shows what it prints.
type snippet struct{ heading, code, output string }

func snippets(t *testing.T, page, language string) (found []snippet) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```" + language + "\n([^`]*)```\n\n```text\n([^`]*)```")
	for section := range strings.SplitSeq(strings.ReplaceAll(string(text), "\r", ""), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, match := range blocks.FindAllStringSubmatch(section, -1) {
			found = append(found, snippet{heading, match[1], match[2]})
		}
	}
	require.NotEmpty(t, found)
	return found
}

// forNewServer returns the code with the port of an empty server in place of the default one.
func (s snippet) forNewServer(t *testing.T) string {
	_, port, err := net.SplitHostPort(parktest.Start(t).Addr())
	require.NoError(t, err)
	return strings.ReplaceAll(s.code, "7379", port)
}

func run(t *testing.T, dir, program string, args ...string) string {
	var stderr strings.Builder
	command := harness.Command(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(output)
}

func checkRecipes(t *testing.T, language, interpreter string) {
	t.Parallel()
	all := snippets(t, "recipes.md", language)
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "recipes.md"))
	require.NoError(t, err)
	require.Len(t, all, strings.Count(string(page), "```"+language), "a snippet has no output after it")
	for _, s := range all {
		t.Run(s.heading, func(t *testing.T) {
			assert.Equal(t, s.output, run(t, t.TempDir(), interpreter, "-c", s.forNewServer(t)))
		})
	}
}

func TestTheShellRecipesRun(t *testing.T) {
	harness.Need(t, "redis-cli")
	checkRecipes(t, "sh", harness.Need(t, "sh"))
}

func TestThePythonRecipesRun(t *testing.T) {
	// A version manager's Python, first in PATH, does not see the system's packages.
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import redis").Run() == nil {
			checkRecipes(t, "python", python)
			return
		}
	}
	harness.Skip(t, "it needs python3 with the redis package")
}

func TestTheManualsProgramRunsInAnotherModule(t *testing.T) {
	t.Parallel()
	program, dir := snippets(t, "clientlib.md", "go")[0], t.TempDir()
	sums, err := os.ReadFile(filepath.Join(harness.Root(), "go.sum"))
	require.NoError(t, err)
	const park = "github.com/park/park"
	for name, content := range map[string]string{
		"go.mod":  fmt.Sprintf("module example.com/shop\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", park, harness.Root()),
		"go.sum":  string(sums),
		"main.go": program.forNewServer(t),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	assert.Equal(t, program.output, run(t, dir, "go", "run", "-mod=mod", "."))

	for imported := range strings.FieldsSeq(run(t, dir, "go", "list", "-f", `{{join .Imports " "}}`, park+"/clientlib")) {
		assert.Regexp(t, `^([^.]+$|github.com/redis/go-redis/v9)`, imported, "only go-redis and the standard library")
	}
}
