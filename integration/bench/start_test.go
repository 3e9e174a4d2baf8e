package bench

import (
	"net"
	"testing"
	"time"

	"github.com/park/park/integration/harness"
)

// BenchmarkFirstWrite reports the time from starting a new single server until it acknowledges a write.
func BenchmarkFirstWrite(b *testing.B) {
	harness.Binary(b)
	var times []time.Duration
	for b.Loop() {
		m := harness.New(b, harness.Options{Flags: []string{"--name="}}).Members[0] // as plain `park serve` has none
		began := time.Now()
		m.Launch()
		harness.Eventually(b, "the port", func() bool {
			conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", m.Addr)
			return err == nil && conn.Close() == nil
		})
		m.Dial().Must("PARK.CREATE", "d", "n", "v")
		times = append(times, time.Since(began))
		m.Kill()
	}
	reportSpread(b, "first-write", times)
}
