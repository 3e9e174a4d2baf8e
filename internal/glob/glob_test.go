package glob

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern         string
		matches, misses []string
	}{
		{"", []string{""}, []string{"a"}},
		{"*", []string{"", "a/b", "\xff"}, nil},
		{"a*b*c", []string{"abc", "a/b/b/c", "abcc"}, []string{"ab", "abcd", "Abc"}},
		{"h?t", []string{"hat", "h/t"}, []string{"ht", "hét"}},
		{"[a-c]", []string{"a", "c"}, []string{"d", "-", "ab"}},
		{"[c-a]", []string{"b"}, []string{"d"}},
		{"[^ab]", []string{"c", "^"}, []string{"a", ""}},
		{`[\]x]`, []string{"]", "x"}, []string{`\`}},
		{"[ab", []string{"a"}, []string{"[ab"}},
		{"[]", nil, []string{"", "]", "[]"}},
		{`\*\[`, []string{"*["}, []string{"a["}},
		{`a\`, []string{`a\`}, []string{"a"}},
		{"a\xff*", []string{"a\xff\xff"}, []string{"b"}},
		// buntdb's matcher would not finish this one.
		{strings.Repeat("a*", 100) + "b", nil, []string{strings.Repeat("a", 1000)}},
	} {
		for _, name := range c.matches {
			assert.True(t, Match(c.pattern, name), "%q should match %q", c.pattern, name)
		}
		for _, name := range c.misses {
			assert.False(t, Match(c.pattern, name), "%q should not match %q", c.pattern, name)
		}
	}
}

// backtrack tries every length for every star.
func backtrack(pattern, name string) bool {
	if rest, starred := strings.CutPrefix(pattern, "*"); starred {
		return backtrack(rest, name) || (name != "" && backtrack(pattern, name[1:]))
	}
	if name == "" {
		return pattern == ""
	}
	rest, ok := matchByte(pattern, name[0])
	return ok && backtrack(rest, name[1:])
}

func FuzzMatch(f *testing.F) {
	f.Add(`a*[^b-d]?\**`, "aaxy*z")
	f.Add("*a*ab[", "aaab")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		matched := Match(pattern, name)
		if matched {
			require.True(t, strings.HasPrefix(name, Prefix(pattern)))
		}
		if strings.Count(pattern, "*") <= 4 && len(name) <= 32 {
			require.Equal(t, backtrack(pattern, name), matched)
		}
	})
}
