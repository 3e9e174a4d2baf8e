package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// BenchmarkHandoff reports the time from sending a release until the next waiter has its token.
// Each holder joins the queue again, so its length stays the same.
func BenchmarkHandoff(b *testing.B) {
	for _, waiters := range []int{10, 5000} {
		b.Run(fmt.Sprint(waiters, " waiters"), func(b *testing.B) {
			cluster := harness.Start(b, harness.Options{Members: 3})
			lock := harness.Encode("PARK.LOCK", "job", "TTL", 600_000, "WAIT", 0)
			type grant struct {
				conn  *harness.Conn
				token harness.Reply
			}
			grants := make(chan grant, waiters+1)
			enqueue := func(conn *harness.Conn) {
				conn.SendRaw(lock)
				go func() {
					token, err := conn.Next()
					for os.IsTimeout(err) {
						token, err = conn.Next()
					}
					grants <- grant{conn, token}
				}()
			}
			for i := range waiters + 1 {
				enqueue(cluster.Members[i%3].Dial())
			}
			cluster.Leader().AwaitInfo("waiters", waiters)
			holder := <-grants
			var handoffs []time.Duration
			for b.Loop() {
				sent := time.Now()
				holder.conn.Send("PARK.UNLOCK", "job", holder.token)
				next := <-grants
				handoffs = append(handoffs, time.Since(sent))
				require.Greater(b, next.token.Int, holder.token.Int)
				holder.conn.Reply()
				enqueue(holder.conn)
				holder = next
			}
			reportSpread(b, "handoff", handoffs)
		})
	}
}
