//go:build linux

package torture

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/integration/torture/inject"
)

// A shape is the make-up of a cluster.
type shape struct {
	voters   int
	observer bool
}

func (s shape) String() string {
	if s.observer {
		return fmt.Sprint(s.voters, "+observer")
	}
	return fmt.Sprint(s.voters)
}

// A rig is a cluster whose links, clocks and disks can be made to fail.
type rig struct {
	*harness.Cluster
	t        *testing.T
	network  *network
	observer *harness.Member // or nil
	clients  map[*harness.Member]*redis.Client
	machines map[*harness.Member]*inject.Faults
}

func startRig(t *testing.T, s shape, flags ...string) *rig {
	binary, err := faultyBinary()
	require.NoError(t, err)
	r := &rig{t: t, network: newNetwork(t), clients: map[*harness.Member]*redis.Client{}, machines: map[*harness.Member]*inject.Faults{}}
	r.Cluster = harness.New(t, harness.Options{Members: s.voters, Flags: flags, Prepare: func(m *harness.Member) {
		m.Program = binary
		m.Env = append(m.Env, inject.Variable+"="+faultsFile(m))
		r.clients[m], r.machines[m] = m.Client(), &inject.Faults{}
	}})
	var founders, contacts []string
	for _, m := range r.Members {
		contact := r.network.front(m)
		founders, contacts = append(founders, m.Name+"="+contact), append(contacts, contact)
	}
	for _, m := range r.Members {
		m.Flags = append(m.Flags, "--cluster", strings.Join(founders, ","))
	}
	if s.observer {
		r.observer = r.Add("--observer", "--join", strings.Join(contacts, ","))
		r.observer.Flags = append(r.observer.Flags, "--advertise", r.network.front(r.observer))
	}
	r.StartAll()
	return r
}

func faultsFile(m *harness.Member) string { return filepath.Join(m.Dir, "faults.json") }

// afflict changes what is wrong with a member's machine. It lasts over restarts.
func (r *rig) afflict(m *harness.Member, change func(*inject.Faults)) {
	change(r.machines[m])
	data, err := json.Marshal(r.machines[m])
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(faultsFile(m), data, 0o600))
}

// mendDisk leaves the clock as it is.
func (r *rig) mendDisk(m *harness.Member) {
	r.afflict(m, func(f *inject.Faults) { *f = inject.Faults{ClockSeconds: f.ClockSeconds} })
}

func (r *rig) do(m *harness.Member, words ...any) *redis.Cmd {
	return r.clients[m].Do(context.Background(), words...)
}

// claimant returns a member that says it leads, or nil. It does not wait for one.
func (r *rig) claimant() *harness.Member {
	if i := slices.IndexFunc(r.Members, func(m *harness.Member) bool { return m.Info()["raft_role"] == "leader" }); i >= 0 {
		return r.Members[i]
	}
	return nil
}

// isWhole reports whether every member serves and has its place, so that one more disk may be lost.
func (r *rig) isWhole() bool {
	if slices.ContainsFunc(r.Members, func(m *harness.Member) bool { return !m.Ready() }) {
		return false
	}
	leader := r.claimant()
	if leader == nil {
		return false
	}
	listed := records(r.do(leader, "PARK.MEMBER", "LIST").Val())
	unsettled := func(m record) bool { return m.text("role") == "joining" || m.number("healthy") == 0 }
	// The list may be of a change that is not committed, until a read has passed it.
	return len(listed) == len(r.Members) && !slices.ContainsFunc(listed, unsettled) && leader.Ready()
}

// forceSnapshots writes enough through m for every member in touch to snapshot and trim its log.
func (r *rig) forceSnapshots(ctx context.Context, m *harness.Member) error {
	ballast := strings.Repeat("x", 32<<10)
	for range 48 {
		if err := r.clients[m].Set(ctx, "ballast", ballast, 0).Err(); err != nil {
			return err
		}
	}
	return nil
}
