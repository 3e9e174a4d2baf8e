package clientlib

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string][]string{
		"":                             {":@127.0.0.1:7379/0 false"},
		"a:1 , b \r\n,":                {":@a:1/0 false", ":@b:7379/0 false"},
		"[::1]:1,::1,:2":               {":@[::1]:1/0 false", ":@[::1]:7379/0 false", ":@127.0.0.1:2/0 false"},
		"REDIS://a/":                   {":@a:7379/0 false"},
		"rediss://u:p%2Cw@a:1/3,b:2":   {"u:p,w@a:1/3 true", "u:p,w@b:2/3 true"},
		"redis://:pw@a:1,rediss://b:2": {":pw@a:1/0 false", ":@b:2/0 true"},
	} {
		members, err := (&Config{Addrs: []string{text}}).parseAddrs()
		require.NoError(t, err, text)
		var got []string
		for _, m := range members {
			got = append(got, fmt.Sprintf("%s:%s@%s/%d %t", m.Username, m.Password, m.Addr, m.DB, m.TLSConfig != nil))
		}
		assert.Equal(t, want, got, text)
	}
}

func TestBadAddressesAreExplainedWithoutTheirPassword(t *testing.T) {
	for text, want := range map[string]string{
		"a:1,b:port":              "address 2: its port",
		"a:70000":                 "address 1: its port",
		"7379":                    "needs a host",
		"a:1:2":                   "address 1: it must be HOST:PORT",
		"http://:secret@a":        "redis:// or rediss://",
		"u:secret@a:1":            "must be HOST:PORT",
		"redis://u:secret,x@a":    "percent-encode",
		"redis://u:1,secret@a":    "address 2",
		"redis://u:1#secret@a":    "percent-encode",
		"redis://u:secret@a/zero": "number of a database",
	} {
		_, err := (&Config{Addrs: []string{text}}).parseAddrs()
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "secret")
	}
}
