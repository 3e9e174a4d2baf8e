package fsm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScriptThatLoopsOverSlowCommandsIsStopped(t *testing.T) {
	c := soleMember(t)
	list := []string{"RPUSH", "list"}
	for i := range 2000 {
		list = append(list, fmt.Sprint(i))
	}
	c.write(0, list, []string{"SET", "large", strings.Repeat("x", 1<<20)})
	before := c.replicas[0].store.Position().Revision
	for _, slow := range []string{`"LREM", "list", 0, "absent"`, `"SETRANGE", "large", 0, i`} {
		body := `redis.call("SET", "k", "v") for i = 1, 20000 do pcall(redis.call, ` + slow + `) end`
		assert.Equal(t, "-ERR script stopped and changed nothing: its commands read or wrote more than 100000 records\r\n",
			string(c.write(0, []string{"EVAL", body, "0"}).Replies[0].Data), slow)
		assert.Equal(t, before, c.replicas[0].store.Position().Revision, slow)
	}
	assert.Equal(t, ":10000\r\n", string(c.write(0,
		[]string{"EVAL", `for i = 1, 9999 do redis.call("INCR", "n") end return redis.call("INCR", "n")`, "0"}).Replies[0].Data))
}
