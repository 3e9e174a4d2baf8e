//go:build linux

package torture

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/park/park/integration/harness"
)

// rewrites turn calls in the server's source into calls of package inject.
var rewrites = map[string]string{
	"time.Now()":                   "inject.Now()",
	"f.File.WriteAt(data, offset)": "inject.WriteAt(f.File, data, offset)",
	"segmentBytes = 16 << 20":      "segmentBytes = inject.SegmentBytes",
	"syncData(f.File)":             "inject.Sync(f.File, syncData)",
}

// faultyBinary builds park with package inject, and with the race detector if the test has it.
var faultyBinary = sync.OnceValues(func() (string, error) {
	args := []string{"build", "-buildvcs=false"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	dir, err := os.MkdirTemp(scratch, "build")
	if err != nil {
		return "", err
	}
	overlay, err := writeOverlay(dir)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "park")
	build := exec.CommandContext(context.Background(), "go", append(args, "-overlay", overlay, "-o", binary, "./cmd/park")...)
	build.Dir = harness.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	return binary, nil
})

func writeOverlay(dir string) (path string, err error) {
	var sources []string
	for _, pkg := range []string{"internal/cluster", "internal/cluster/*", "internal/server", "pubsub"} {
		files, _ := filepath.Glob(filepath.Join(harness.Root(), pkg, "*.go")) // the patterns are sound
		sources = append(sources, files...)
	}
	replace, used := map[string]string{}, map[string]bool{}
	for _, source := range sources {
		original, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		text := string(original)
		for call, replacement := range rewrites {
			used[call] = used[call] || strings.Contains(text, call)
			text = strings.ReplaceAll(text, call, replacement)
		}
		if text == string(original) {
			continue
		}
		replace[source] = filepath.Join(dir, fmt.Sprintf("%x.go", sha256.Sum256([]byte(source))))
		if err := os.WriteFile(replace[source], []byte(withImport(text)), 0o600); err != nil {
			return "", err
		}
	}
	for call := range rewrites {
		if !used[call] {
			return "", fmt.Errorf("the server no longer calls %s, so that fault cannot be injected", call)
		}
	}
	path = filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	return path, errors.Join(err, os.WriteFile(path, overlay, 0o600))
}

// withImport keeps the line numbers, which stack traces show.
func withImport(source string) string {
	if strings.Contains(source, "inject.Now()") {
		source += "\nvar _ time.Time\n"
	}
	return regexp.MustCompile(`(?m)^package \w+$`).ReplaceAllString(source, `$0; import "github.com/park/park/integration/torture/inject"`)
}
