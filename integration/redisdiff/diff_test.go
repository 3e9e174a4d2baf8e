package redisdiff

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
	"github.com/park/park/resp"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the random commands")
	length = flag.Int("commands", 6000, "how many commands to send in each protocol")
)

func TestRandomCommandsReplyAsRedisDoes(t *testing.T) {
	t.Parallel()
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			t.Parallel()
			redis := dial(t, startRedis(t), protocol)
			park := dial(t, harness.Start(t, harness.Options{}).Members[0].Addr, protocol)
			steps := newGenerator(*seed*10 + uint64(protocol)).sequence(*length)
			var queued []comparison
			for i, s := range steps {
				want, got := redis.do(s.words...), park.do(s.words...)
				agree := s.how.agree(want, got)
				switch {
				case want.line == "+QUEUED":
					queued = append(queued, s.how)
				case s.words[0] == "EXEC" && want.line == got.line:
					agree = true
					for i := range want.items {
						agree = agree && queued[i].agree(want.items[i], got.items[i])
					}
					fallthrough
				case s.words[0] == "EXEC" || s.words[0] == "DISCARD":
					queued = nil
				}
				if !agree {
					require.Failf(t, "the replies differ", "-seed %d, command %d, the last of:\n%sRedis: %s\nPark:  %s", *seed, i, recent(steps[:i+1]), want, got)
				}
			}
		})
	}
}

func recent(steps []step) string {
	var text strings.Builder
	for _, s := range steps[max(len(steps)-12, 0):] {
		fmt.Fprintf(&text, "  %q\n", s.words)
	}
	return text.String()
}

// A comparison says how alike two replies must be. The rest is the same byte for byte.
type comparison uint8

const (
	exactly comparison = iota
	inAnyOrder
	nearInSeconds
	nearInMillis
)

func (how comparison) agree(want, got reply) bool {
	a, wantErr := strconv.ParseInt(strings.TrimPrefix(want.line, ":"), 10, 64)
	b, gotErr := strconv.ParseInt(strings.TrimPrefix(got.line, ":"), 10, 64)
	switch bothTimes := cmp.Or(wantErr, gotErr) == nil && a > 0 && b > 0; {
	case how == nearInSeconds && bothTimes:
		return max(a-b, b-a) < spacingSeconds/2
	case how == nearInMillis && bothTimes:
		return max(a-b, b-a) < spacingSeconds/2*1000
	}
	return how.canonical(want) == how.canonical(got)
}

func (how comparison) canonical(r reply) string {
	items := make([]string, len(r.items))
	for i, item := range r.items {
		items[i] = how.canonical(item)
	}
	if how == inAnyOrder {
		slices.Sort(items)
	}
	if r.line == "$-0" || r.line == ",-0" { // Park has one zero
		r.line = r.line[:1] + "0"
	}
	return fmt.Sprintf("%q%s", r.line, items)
}
