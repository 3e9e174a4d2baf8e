package integration

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

func TestMalformedInputGetsAnErrorAndRunsNothing(t *testing.T) {
	server := startAlone(t, "--max-command", "64KiB")
	const write = "\r\nPARK.CREATE smuggled n v\r\n"
	for name, input := range map[string]string{
		"a huge length":         "*1\r\n$9223372036854775807\r\n",
		"an overflowing length": "*1\r\n$99999999999999999999999\r\n",
		"a negative length":     "*1\r\n$-2\r\n",
		"a huge count":          "*2147483647\r\n",
		"a count of letters":    "*x\r\n",
		"a nested array":        "*1\r\n*1\r\n$4\r\nPING\r\n",
		"a wrong length":        "*1\r\n$2\r\nPING\r\n",
		"a long word":           "*2\r\n$4\r\nECHO\r\n$70000\r\n",
		"many words":            "*20000\r\n" + strings.Repeat("$1\r\nx\r\n", 20000),
		"a long line":           strings.Repeat("x", 100<<10),
		"an open quote":         `ECHO "x`,
		"an HTTP POST":          "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 28\r\n",
		"an HTTP GET":           "GET / HTTP/1.1\r\nHost: localhost\r\n",
		"an HTTP DELETE":        "DELETE /x HTTP/1.0\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			conn := harness.Dial(t, server.Addr)
			conn.SendRaw(input + write)
			replies := conn.AwaitClose()
			require.Len(t, replies, 1)
			require.Equal(t, "ERR", replies[0].Code())
		})
	}
	require.Empty(t, server.Dial().Must("PARK.DOMAINS").Items)
}

func TestNoiseDoesNotTakeTheServerDown(t *testing.T) {
	server := startAlone(t)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
	sound := harness.Encode("PARK.SET", "d", "n", "v", "TTL", 1000) + "PARK.CHANGES d 0 COUNT 1\r\n" + harness.Encode("HELLO", 3)
	for range 200 {
		noise := []byte(sound)
		for range 3 {
			const alphabet = "*$\r\n-09 \"\x00\xff"
			noise[random.IntN(len(noise))] = alphabet[random.IntN(len(alphabet))]
		}
		conn := server.Dial()
		conn.SendRaw(string(noise))
		require.NoError(t, conn.Close())
	}
	server.Dial().Must("PARK.NEXTID")
	server.AwaitInfo("connected_clients", 2)
}

func TestAWrongArgumentIsNamed(t *testing.T) {
	conn := startAlone(t).Dial()
	for command, named := range map[string]string{
		"PARK.CRATE d n v":                                 "unknown command 'PARK.CRATE'",
		"PARK.CREATE d n":                                  "domain node value",
		"PARK.CREATE d n v POLICY some":                    "POLICY",
		"PARK.CREATE d n v TTL soon":                       "TTL",
		"PARK.CREATE d n v COLOUR red":                     "COLOUR",
		"PARK.CREATE d a/b v":                              "/",
		"PARK.CREATE d n v HEARTBEAT":                      "SESSION",
		"PARK.LOCK l WAIT 5":                               "TTL",
		"PARK.LOCK l TTL 0":                                "TTL",
		"PARK.LATEST d n 0 WAIT 9223372036854775807":       "WAIT",
		"PARK.CHANGES d 0 COUNT 0":                         "COUNT",
		"PARK.CHANGES d -1":                                "revision",
		"PARK.LOCKHISTORY l COUNT -1":                      "COUNT",
		"PUBLISH park:domain:d forged":                     "park:",
		"PARK.ABANDON 1 x":                                 "unknown command",
		"SELECT 16":                                        "out of range",
		"PARK.SET " + strings.Repeat("d", 1025) + " n new": "--max-name",
	} {
		conn.SendRaw(command + "\r\n")
		reply := conn.Reply()
		require.NotEmpty(t, reply.Code(), command)
		require.Contains(t, reply.Text, named, command)
	}
}

func TestABadArgumentInATransactionIsNamedByEXEC(t *testing.T) {
	conn := startAlone(t).Dial()
	conn.Must("MULTI")
	conn.Must("PARK.SET", "d", "a", 1)
	refusal := conn.Do("PARK.SET", "d", "b", 1, "TTL", 0)
	require.Equal(t, "EXECABORT command 2 (PARK.SET) failed, so nothing was applied: "+refusal.Text, conn.Do("EXEC").Text)
}

func TestHELPListsTheSubcommands(t *testing.T) {
	require.Contains(t, startAlone(t).Dial().Do("park.session", "help").Text, "PARK.SESSION takes OPEN, KEEPALIVE")
}
