//go:build linux

package torture

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/park/park/integration/harness"
	"github.com/park/park/integration/torture/inject"
	"github.com/park/park/internal/cluster/peer"
)

func (n *nemesis) processFaults() []fault {
	return []fault{
		{"kill", oneProcess, func(m *harness.Member) func() {
			m.Kill()
			return m.Start
		}},
		{"stop", oneProcess, func(m *harness.Member) func() {
			m.Stop()
			return m.Start
		}},
		{"freeze", oneProcess, func(m *harness.Member) func() {
			m.Freeze()
			return m.Thaw
		}},
		{"kill all", everyProcess, func(*harness.Member) func() {
			for _, m := range n.Members {
				m.Kill()
			}
			return func() { n.restart(n.Members...) }
		}},
	}
}

// restart starts members in any order, on sound disks.
func (n *nemesis) restart(members ...*harness.Member) {
	for _, i := range n.Perm(len(members)) {
		members[i].Kill()
		n.mendDisk(members[i])
		members[i].Start()
	}
}

func (n *nemesis) linkFaults() []fault {
	link := func(name string, ruleFor func(victim string) rule) fault {
		return fault{name, anywhere, func(m *harness.Member) func() { return n.network.impose(ruleFor(m.Name)) }}
	}
	around := func(victim string) func(flow) bool { return func(f flow) bool { return f.touches(victim) } }
	return []fault{
		link("isolate", func(v string) rule { return rule{hold: true, matches: around(v)} }),
		// Others take a member that refuses connections for dead, and hold the quick election.
		link("refuse", func(v string) rule { return rule{loss: 1, matches: around(v)} }),
		link("deaf", func(v string) rule { return rule{hold: true, matches: func(f flow) bool { return f.to == v }} }),
		link("mute", func(v string) rule { return rule{hold: true, matches: func(f flow) bool { return f.from == v }} }),
		link("no dialing in", func(v string) rule {
			return rule{loss: 1, matches: func(f flow) bool { return f.touches(v) && f.dialer != v }}
		}),
		link("split", func(v string) rule {
			side := slices.Concat(n.others(v)[:(len(n.Members)-2)/2], []string{v})
			return rule{hold: true, matches: func(f flow) bool { return slices.Contains(side, f.from) != slices.Contains(side, f.to) }}
		}),
		link("bridge", func(v string) rule {
			others := n.others(v)
			bridge, side := others[0], slices.Concat(others[1:len(others)/2], []string{v})
			return rule{hold: true, matches: func(f flow) bool {
				return !f.touches(bridge) && slices.Contains(side, f.from) != slices.Contains(side, f.to)
			}}
		}),
		link("one kind of connection", func(v string) rule {
			purpose := pick(n.Rand, []peer.Purpose{peer.Link, peer.Appends, peer.Raft})
			return rule{hold: true, matches: func(f flow) bool { return f.touches(v) && f.purpose == purpose }}
		}),
		// Followers then commit what the leader does not know to be committed, and are sent it again.
		link("lost answers", func(string) rule {
			return rule{loss: 0.3, matches: func(f flow) bool { return f.to == f.dialer && f.purpose != peer.Link }}
		}),
		link("slow", func(v string) rule {
			return rule{delay: between(n.Rand, 10*time.Millisecond, 400*time.Millisecond), matches: around(v)}
		}),
		link("lossy", func(string) rule {
			return rule{loss: 0.05, delay: 10 * time.Millisecond, matches: func(flow) bool { return true }}
		}),
	}
}

// others returns the other members' names, shuffled.
func (n *nemesis) others(name string) (names []string) {
	for _, i := range n.Perm(len(n.Members)) {
		if other := n.Members[i].Name; other != name {
			names = append(names, other)
		}
	}
	return names
}

func (n *nemesis) machineFaults() []fault {
	cutPower := func(members ...*harness.Member) func() {
		for _, m := range members {
			n.afflict(m, func(f *inject.Faults) { f.PowerCut = true })
		}
		return func() {
			for _, m := range members {
				m.ExitCode()
			}
			n.restart(members...)
		}
	}
	return []fault{
		// The clocks are never put right, so each later leader has a different one.
		{"clock jumps", anywhere, func(*harness.Member) func() {
			jump := func(direction int64) {
				for _, m := range n.Members {
					n.afflict(m, func(f *inject.Faults) { f.ClockSeconds += direction * pick(n.Rand, []int64{1, 60, 3600, 400 * 86400}) })
				}
			}
			jump(1)
			return func() { jump(-1) }
		}},
		{"slow disk", oneProcess, func(m *harness.Member) func() {
			n.afflict(m, func(f *inject.Faults) { f.SyncDelay = between(n.Rand, 10*time.Millisecond, 500*time.Millisecond) })
			return func() { n.mendDisk(m) }
		}},
		{"hung disk", oneProcess, func(m *harness.Member) func() {
			n.afflict(m, func(f *inject.Faults) { f.SyncHangs = true })
			return func() { n.mendDisk(m) }
		}},
		{"failing disk", oneProcess, func(m *harness.Member) func() {
			n.afflict(m, func(f *inject.Faults) { f.SyncFails = true })
			return func() { n.restart(m) }
		}},
		// The system then fails or cuts short the writes to every file, snapshots and votes too.
		{"full disk", oneProcess, func(m *harness.Member) func() {
			size := n.Uint64N(1 << n.IntN(20))
			require.NoError(n.t, unix.Prlimit(m.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil))
			return func() { n.restart(m) }
		}},
		{"power cut", oneProcess, func(m *harness.Member) func() { return cutPower(m) }},
		{"power cut everywhere", everyProcess, func(*harness.Member) func() { return cutPower(n.Members...) }},
		// The victim falls behind the others' logs, and needs a snapshot.
		{"snapshots", anywhere, func(m *harness.Member) func() {
			lift := n.network.impose(rule{loss: 1, matches: func(f flow) bool { return f.touches(m.Name) }})
			through := pick(n.Rand, slices.DeleteFunc(slices.Clone(n.Members), func(other *harness.Member) bool { return other == m }))
			ctx, stop := context.WithTimeout(n.ctx, 3*time.Second)
			n.workers.Go(func() {
				defer stop()
				for n.forceSnapshots(ctx, through) != nil && ctx.Err() == nil { // other faults may be in its way
					time.Sleep(*pauseFlag)
				}
			})
			return func() { <-ctx.Done(); lift() }
		}},
	}
}

func (n *nemesis) memberFaults() []fault {
	// ask does not wait for the answer, so that the next fault can fall in the middle of the change.
	ask := func(words ...any) (answer func() error) {
		through, result := pick(n.Rand, n.Members), make(chan error, 1)
		n.workers.Go(func() {
			err := n.do(through, append(command{"PARK.MEMBER"}, words...)...).Err()
			n.history.note("%v on %s -> %v", words, through.Name, err)
			result <- err
		})
		return func() error { return <-result }
	}
	faults := []fault{
		{"wipe", oneDisk, func(m *harness.Member) func() {
			m.Wipe()
			m.Start()
			return func() {}
		}},
		{"remove and add", oneDisk, func(m *harness.Member) func() {
			answer := ask("REMOVE", m.Name)
			return func() {
				n.doomed[m] = answer() != nil || n.doomed[m]
				m.Wipe()
				m.Start()
			}
		}},
		{"transfer", anywhere, func(m *harness.Member) func() {
			ask("TRANSFER", m.Name)
			return func() {}
		}},
	}
	if n.observer == nil {
		return faults
	}
	// It votes, and makes the voters even, until it is next wiped.
	return append(faults, fault{"promote", anywhere, func(*harness.Member) func() {
		ask("PROMOTE", n.observer.Name)
		return func() {}
	}})
}
