package bench

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// BenchmarkTools times the verbs and the console's requests, on three members that hold few
// and many each of nodes, domains, locks and sessions.
func BenchmarkTools(b *testing.B) {
	for _, count := range []int{100, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			m, value := harness.Start(b, harness.Options{Members: 3}).Follower(), strings.Repeat("v", 128)
			timeEach(b, m.Dial(), 4*count, func(i int) []any {
				return [][]any{
					{"PARK.CREATE", "d", i / 4, value}, {"PARK.CREATE", fmt.Sprint("shop.", i%100, ".", i), "n", value},
					{"PARK.LOCK", i / 4, "TTL", 3_600_000}, {"PARK.SESSION", "OPEN", "TTL", 3_600_000},
				}[i%4]
			})
			backup := filepath.Join(b.TempDir(), "backup")
			for _, verb := range []string{
				"get d 1", "set d 1 v", "lock job -- true", "ls", "ls d", "ls --json d", "locks", "sessions", "status", "backup FILE",
			} {
				b.Run("park "+verb, func(b *testing.B) {
					for run := 0; b.Loop(); run++ {
						words := strings.Fields(strings.Replace(verb, "FILE", fmt.Sprint(backup, run), 1))
						command := harness.Command(b.Context(), harness.Binary(b), words...)
						command.Env = append(command.Environ(), "PARK_ADDR="+m.Addr)
						require.NoError(b, command.Run())
					}
				})
			}
			for _, path := range []string{
				"api/cluster", "api/domains", "api/domains?filter=none", "api/nodes?domain=d", "api/nodes?domain=d&filter=none",
				"api/locks", "api/locks?filter=none", "api/sessions", "api/sessions?filter=none", "metrics",
			} {
				b.Run("console "+strings.TrimPrefix(path, "api/"), func(b *testing.B) {
					for b.Loop() {
						fetch(b, "http://"+m.HTTPAddr+"/"+path)
					}
				})
			}
		})
	}
}

func fetch(b *testing.B, url string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	require.NoError(b, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	require.Equal(b, http.StatusOK, response.StatusCode, "%s", body)
}
