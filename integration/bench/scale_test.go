package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// timeEach sends count commands, and returns the time that each took.
func timeEach(b *testing.B, conn *harness.Conn, count int, command func(i int) []any) time.Duration {
	began := time.Now()
	forEach(b, []*harness.Conn{conn}, count, command)
	return time.Since(began) / time.Duration(count)
}

func reportTime(b *testing.B, d time.Duration, what string) {
	if d < 100*time.Microsecond {
		b.ReportMetric(d.Seconds()*1e6, what+"-us")
	} else {
		b.ReportMetric(d.Seconds()*1e3, what+"-ms")
	}
}

// procFields reads a member's file in /proc.
func procFields(b *testing.B, m *harness.Member, file string) []string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", m.Pid(), file))
	if err != nil {
		harness.Skip(b, "it needs /proc")
	}
	return strings.Fields(string(text))
}

func reportMemory(b *testing.B, m *harness.Member, what string) {
	var pages float64
	_, err := fmt.Sscan(procFields(b, m, "statm")[1], &pages)
	require.NoError(b, err)
	b.ReportMetric(pages*float64(os.Getpagesize())/(1<<20), what+"-MiB")
}

// drain sends a command, and drops its reply unparsed so that the benchmark's own garbage delays nothing.
func drain(b *testing.B, m *harness.Member, command string) {
	conn, err := net.Dial("tcp", m.Addr)
	require.NoError(b, err)
	defer conn.Close()
	_, err = io.WriteString(conn, command+"\r\nQUIT\r\n")
	require.NoError(b, err)
	replies := bufio.NewReaderSize(conn, 1<<20)
	kind, err := replies.ReadByte()
	require.NoError(b, err)
	require.NotEqual(b, byte('-'), kind, "%s failed", command)
	_, err = replies.Discard(1 << 30)
	require.ErrorIs(b, err, io.EOF)
}

// BenchmarkMillionNodes fills one server, and reports the longest that each large job holds up another client.
func BenchmarkMillionNodes(b *testing.B) {
	const nodes = 1_000_000
	value := strings.Repeat("v", 128)
	for _, domains := range []int{1, 100_000} {
		b.Run(fmt.Sprint(domains, "-domains"), func(b *testing.B) {
			for b.Loop() {
				m := harness.Start(b, harness.Options{}).Members[0]
				create := func(i int) []any { return []any{"PARK.CREATE", fmt.Sprint("d", i%domains), i, value} }
				reportTime(b, timeEach(b, m.Dial(), nodes, create), "create")
				reportMemory(b, m, "filled")
				m.Kill()
				began := time.Now()
				m.Launch()
				m.AwaitReady()
				reportTime(b, time.Since(began), "restart")
				other := m.Client()
				m.Dial().Must("PSUBSCRIBE", "park:node:d0/99*") // so that the drop's events are made
				for _, job := range [][2]string{{"snapshot", "PARK.BACKUP"}, {"domains", "PARK.DOMAINS"}, {"list", "PARK.LIST d0"}, {"drop", "PARK.DROP d0 ONCE id"}} {
					stalls := probe(b, other, func() { drain(b, m, job[1]) })
					reportTime(b, slices.Max(append(stalls, 0)), job[0]+"-stall")
				}
				m.Kill()
			}
		})
	}
}

// BenchmarkScale reports the cost of each of many things on one server, at a usual number and at ten times that.
func BenchmarkScale(b *testing.B) {
	listeners := func(verb string, channel func(i int) string) func(*testing.B, *harness.Member, int) time.Duration {
		return func(_ *testing.B, m *harness.Member, count int) time.Duration {
			conns := make([]*harness.Conn, count)
			for i := range conns {
				conns[i] = m.Dial()
				conns[i].Must(verb, channel(i))
				conns[i].Reply()
			}
			writer, began := m.Dial(), time.Now()
			const rounds = 10
			for round := range rounds {
				writer.Must("PARK.SET", "d", "n", round)
				for _, conn := range conns {
					conn.Reply()
				}
			}
			return time.Since(began) / time.Duration(rounds*count)
		}
	}
	pipelined := func(command func(i int) []any) func(*testing.B, *harness.Member, int) time.Duration {
		return func(b *testing.B, m *harness.Member, count int) time.Duration {
			return timeEach(b, m.Dial(), count, command)
		}
	}
	megabyte := strings.Repeat("v", 1<<20)
	for _, job := range []struct {
		name  string
		large int
		each  func(*testing.B, *harness.Member, int) time.Duration
	}{
		{"locks", 100_000, pipelined(func(i int) []any { return []any{"PARK.LOCK", i, "TTL", 600_000} })},
		{"readers", 100_000, func(b *testing.B, m *harness.Member, count int) time.Duration {
			handle := m.Dial().Must("PARK.SESSION", "OPEN", "TTL", 600_000).Text
			return timeEach(b, m.Dial(), count, func(i int) []any { return []any{"PARK.LOCK", "l", "SHARED", "SESSION", handle, "OWNER", i} })
		}},
		{"sessions", 100_000, pipelined(func(int) []any { return []any{"PARK.SESSION", "OPEN", "TTL", 600_000} })},
		{"megabytes", 200, pipelined(func(i int) []any { return []any{"PARK.SET", "d", i, megabyte} })},
		{"subscribers", 5000, listeners("SUBSCRIBE", func(int) string { return "park:domain:d" })},
		{"patterns", 5000, listeners("PSUBSCRIBE", func(i int) string { return fmt.Sprintf("park:domain:[d%d]", i) })},
		{"connections", 9990, func(_ *testing.B, m *harness.Member, count int) time.Duration {
			began := time.Now()
			for range count {
				m.Dial().Must("PARK.LIST", "d")
			}
			return time.Since(began) / time.Duration(count)
		}},
	} {
		for _, count := range []int{job.large / 10, job.large} {
			b.Run(fmt.Sprint(count, "-", job.name), func(b *testing.B) {
				for b.Loop() {
					m := harness.Start(b, harness.Options{}).Members[0]
					b.ReportMetric(job.each(b, m, count).Seconds()*1e6, "each-us")
					reportMemory(b, m, "resident")
					m.Kill()
				}
			})
		}
	}
}

// BenchmarkIdle reports the share of a core that the busiest member of an idle cluster uses.
func BenchmarkIdle(b *testing.B) {
	const period, ticksPerSecond = 5 * time.Second, 100
	members := harness.Start(b, harness.Options{Members: 3}).Members
	used := func(m *harness.Member) (ticks float64) {
		var user, system float64
		_, err := fmt.Sscan(strings.Join(procFields(b, m, "stat")[13:15], " "), &user, &system)
		require.NoError(b, err)
		return user + system
	}
	for b.Loop() {
		before, busiest := make([]float64, len(members)), 0.0
		for i, m := range members {
			before[i] = used(m)
		}
		<-time.After(period)
		for i, m := range members {
			busiest = max(busiest, used(m)-before[i])
		}
		b.ReportMetric(100*busiest/ticksPerSecond/period.Seconds(), "percent")
	}
}
