package bench

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/park/park/integration/harness"
)

func startAndDial(b *testing.B, secure bool) (*harness.Member, *harness.Conn) {
	if !secure {
		m := harness.Start(b, harness.Options{}).Members[0]
		return m, m.Dial()
	}
	m := harness.Start(b, harness.NewAuthority(b).Options(1)).Members[0]
	conn, options := m.Dial(), m.ClientOptions()
	options.TLSConfig.ServerName = "127.0.0.1"
	conn.Conn = tls.Client(conn.Conn, options.TLSConfig)
	conn.Must("AUTH", options.Password)
	return m, conn
}

// BenchmarkFamilies reports the pipelined cost of each family of commands on one server, through each way of calling it.
func BenchmarkFamilies(b *testing.B) {
	const count = 10_000
	inScript := func(words []any) []any { return append([]any{"EVAL", "return redis.call(unpack(ARGV))", 0}, words...) }
	direct := func(words []any) []any { return words }
	for _, way := range []struct {
		name     string
		greeting []any
		wrap     func([]any) []any
	}{
		{"resp2", []any{"HELLO", 2}, direct}, {"resp3", []any{"HELLO", 3}, direct},
		{"user", []any{"AUTH", "app", "secret"}, direct}, {"lua", []any{"HELLO", 2}, inScript}, {"tls", []any{"HELLO", 2}, direct},
	} {
		for _, size := range []int{16, 4096} {
			value := strings.Repeat("v", size)
			b.Run(fmt.Sprint(way.name, "-", size), func(b *testing.B) {
				for b.Loop() {
					m, conn := startAndDial(b, way.name == "tls")
					conn.Must("ACL", "SETUSER", "app", "on", ">secret", "+@all", "%R~other:*", "~app:*", "&app:*")
					conn.Must(way.greeting...)
					for _, template := range []string{
						"PARK.SET app:d # $", "PARK.GET app:d #", "PARK.LOCK app:l# TTL 600000", "SET app:k# $ PX 600000", "GET app:k#",
						"HSET app:h # $", "SADD app:s #", "ZADD app:z # #", "RPUSH app:q $", "PUBLISH app:c $",
					} {
						reportTime(b, timeEach(b, conn, count, func(i int) []any {
							var words []any
							for word := range strings.FieldsSeq(template) {
								words = append(words, strings.Replace(strings.Replace(word, "#", fmt.Sprint(i), 1), "$", value, 1))
							}
							return way.wrap(words)
						}), strings.Fields(template)[0])
					}
					m.Kill()
				}
			})
		}
	}
}
