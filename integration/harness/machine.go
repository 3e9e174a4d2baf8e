package harness

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
)

// Need returns the path of another program, and skips the test if it is missing.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, "it needs "+program)
	}
	return path
}

// Skip skips a test that this machine cannot run. With PARK_TEST_NO_SKIP set, it fails it.
func Skip(t testing.TB, reason string) {
	t.Helper()
	require.Empty(t, os.Getenv("PARK_TEST_NO_SKIP"), "cannot run the test: %s", reason)
	t.Skip("skipped: " + reason)
}

// Command returns a command that has none of the caller's PARK_ settings, and on Linux cannot outlive the tests.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PARK_") })
	command.SysProcAttr = childAttributes()
	return command
}

// Root returns the directory of go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// sharedDir is where the test processes of one user meet.
func sharedDir(name string) (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("park-tests-", os.Getuid()), name)
	return dir, os.MkdirAll(dir, 0o700)
}

// Binary builds park, with the race detector if the test has it, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	require.NoError(t, err)
	return path
}

var built = sync.OnceValues(func() (string, error) { //nolint:gochecknoglobals // one build serves the whole process
	logging.Disable() // go-redis reports every failed dial, which these tests cause on purpose
	args := []string{"build", "-buildvcs=false"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	// The same place each time, so that the next package's tests find it up to date.
	dir, err := sharedDir(fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, Root(), args))))
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.CommandContext(context.Background(), "go", append(args, "-o", dir, "./cmd/park")...)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	return exec.LookPath(filepath.Join(dir, "park"))
})

// FreeAddr returns a loopback address that no other test takes while this one runs.
// Its port is below those that the system gives to outgoing connections, so it stays free over a restart.
func FreeAddr(t testing.TB) string {
	t.Helper()
	const firstPort, ports = 22000, 10000
	dir, err := sharedDir("ports")
	require.NoError(t, err)
	for range ports {
		port := firstPort + rand.IntN(ports) //nolint:gosec // not a secret
		lock := flock.New(filepath.Join(dir, fmt.Sprint(port)))
		if locked, _ := lock.TryLock(); !locked {
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		address := fmt.Sprint("127.0.0.1:", port)
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	require.FailNow(t, "no port is free")
	return ""
}
