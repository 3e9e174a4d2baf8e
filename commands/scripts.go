package commands

import (
	"crypto/sha1" //nolint:gosec // Redis names scripts by their SHA-1
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// maxEvalCacheBytes stops programs that build a new script for each call from filling
// the store. Past it, EVAL still runs and SCRIPT LOAD still stores.
const maxEvalCacheBytes = 16 << 20

func scriptCommands() []Command {
	const rest, flags = " numkeys [key...] [arg...]", Scripted | NoScript
	return []Command{
		{Name: "EVAL", Syntax: "script" + rest, Flags: flags, run: eval, Summary: "Runs a Lua script as one step."},
		{Name: "EVALSHA", Syntax: "sha1" + rest, Flags: flags, run: evalSHA, Summary: "Runs a stored script."},
		{Name: "EVAL_RO", Syntax: "script" + rest, Flags: flags, run: eval, Summary: "Runs a Lua script that may not write."},
		{Name: "EVALSHA_RO", Syntax: "sha1" + rest, Flags: flags, run: evalSHA, Summary: "Runs a stored script that may not write."},
		{Name: "SCRIPT LOAD", Syntax: "script", Flags: flags | Grows, run: loadScript, Summary: "Stores a script on every member."},
		{Name: "SCRIPT EXISTS", Syntax: "sha1...", Kind: Read, Flags: NoScript, run: scriptsExist, Summary: "Says which scripts are stored."},
		{Name: "SCRIPT FLUSH", Syntax: "[ASYNC|SYNC]", Flags: NoScript, run: flushScripts, Summary: "Removes every stored script."},
		{Name: "SCRIPT KILL", Kind: Instant, Flags: NoScript, run: killScript, Summary: "Answers NOTBUSY: Park stops a long script by itself."},
	}
}

func digestOf(script string) string {
	sum := sha1.Sum([]byte(script)) //nolint:gosec // as above
	return hex.EncodeToString(sum[:])
}

func (c *Call) storeScript(sha, body string) {
	if _, stored := c.Tx.Get(keyspace.Scripts + sha); !stored {
		c.Tx.Put(keyspace.Scripts+sha, c.Tx.Record().Rest(body))
	}
}

func (c *Call) scriptArguments() (keys, argv []string, err error) {
	count, err := strconv.Atoi(c.Args[1])
	switch {
	case err != nil:
		return nil, nil, errors.New("value is not an integer or out of range")
	case count > len(c.Args)-2:
		return nil, nil, resp.Err.Errorf("Number of keys can't be greater than number of args")
	case count < 0:
		return nil, nil, resp.Err.Errorf("Number of keys can't be negative")
	}
	return c.Args[2 : 2+count], c.Args[2+count:], nil
}

func eval(c *Call) error {
	keys, argv, err := c.scriptArguments()
	if err != nil {
		return err
	}
	sha, body := digestOf(c.Args[0]), c.Args[0]
	if c.Tx.Usage(keyspace.Scripts).Bytes < maxEvalCacheBytes {
		c.storeScript(sha, body) // an error undoes this
	}
	return c.runScript(sha, body, keys, argv)
}

func evalSHA(c *Call) error {
	keys, argv, err := c.scriptArguments()
	if err != nil {
		return err
	}
	sha := strings.ToLower(c.Args[0])
	body, stored := c.Tx.Get(keyspace.Scripts + sha)
	if !stored {
		return resp.NoScript.Errorf("No matching script. Please use EVAL.")
	}
	return c.runScript(sha, body, keys, argv)
}

func loadScript(c *Call) error {
	sha := digestOf(c.Args[0])
	c.storeScript(sha, c.Args[0])
	c.Out.Bulk(sha)
	return c.compileScript(sha, c.Args[0])
}

func scriptsExist(c *Call) error {
	c.Out.Array(len(c.Args))
	for _, sha := range c.Args {
		_, stored := c.Tx.Get(keyspace.Scripts + strings.ToLower(sha))
		c.Out.Flag(stored)
	}
	return nil
}

func flushScripts(c *Call) error {
	if len(c.Args) > 1 || (len(c.Args) == 1 && !slices.Contains([]string{"ASYNC", "SYNC"}, strings.ToUpper(c.Args[0]))) {
		return fmt.Errorf("%s only support SYNC|ASYNC option", c.Command.Name)
	}
	for sha := range c.Tx.Scan(keyspace.Scripts, "") {
		c.Tx.Delete(keyspace.Scripts + sha)
	}
	c.Out.OK()
	return nil
}

func killScript(*Call) error {
	return resp.Code("NOTBUSY").Errorf("No scripts in execution right now.")
}
