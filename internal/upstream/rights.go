package upstream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/park/park/commands"
	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

// Vet returns the words to send to Redis for a command that Access.Check has passed.
// Redis sees one login, and Park cannot see which keys exist there, so a user whose rights
// are narrower than everything is held to what can be checked from the words alone.
func (g *Gate) Vet(table *commands.Table, access *commands.Access, inv *commands.Invocation) ([]string, error) {
	command := inv.Command
	for _, word := range inv.Args {
		if int64(len(word)) > g.limits.ValueBytes {
			return nil, fmt.Errorf("a value of %d bytes is over the limit of %d (--max-value)", len(word), g.limits.ValueBytes)
		}
	}
	switch {
	case command.Name == "PUBLISH" && isParks(inv.Args[0]):
		return nil, fmt.Errorf("the channel is reserved for Park's own events")
	case command.Name == "PUBLISH" && !access.HasChannel(inv.Args[0]):
		return nil, access.ChannelRefusal(inv.Args[0])
	case strings.HasPrefix(command.Name, "EVAL") && !hasEverything(table, access):
		return g.confineScript(table, access, inv)
	case command.Name == "SCRIPT EXISTS" && !hasEverything(table, access):
		return g.hideUnstoredScripts(inv), nil
	case access.HasEveryName() || command.Group == commands.GroupScripting:
		return inv.Words, nil
	case command.Name == "KEYS" || command.Name == "SCAN" || hidesKeys(command):
		return nil, resp.NoPerm.Errorf("until the cutover, %s needs rights on every key", command.Name)
	case command.Kind == commands.Write:
		return inv.Words, checkWritable(access, slices.Collect(inv.Names()))
	}
	return inv.Words, nil
}

// hidesKeys reports whether Invocation.Names misses some of the command's keys.
func hidesKeys(command *commands.Command) bool { return strings.Contains(command.Syntax, "numkeys") }

func checkWritable(access *commands.Access, keys []string) error {
	for _, key := range keys {
		if !access.Has(acl.Create|acl.Read|acl.Write|acl.Delete, key) {
			return resp.NoPerm.Errorf("until the cutover, User %s needs %%RW~ on each key that it writes or gives to a script", access.Name)
		}
	}
	return nil
}

func hasEverything(table *commands.Table, access *commands.Access) bool {
	return access.HasEveryName() && slices.Contains(access.Channels, "*") && !slices.ContainsFunc(table.All, func(c *commands.Command) bool { return !access.MayRun(c) })
}

// confinement runs the script in its last argument with a redis.call that takes only the user's commands
// and the script's own KEYS. Redis has no setfenv, so locals hide each global that is not known to be
// harmless. The script is compiled apart, so that no text in it can reach out of their scope.
const confinement = `
local positions, declared, harmless, hidden, guarded = {%s}, {}, {}, {'redis'}, {}
for _, key in ipairs(KEYS) do declared[key] = true end
for name in string.gmatch([[KEYS ARGV assert bit cjson cmsgpack error ipairs math next pairs pcall
	redis select string struct table tonumber tostring type unpack xpcall]], '%%S+') do harmless[name] = true end
for name in pairs(_G) do
	if not harmless[name] then table.insert(hidden, name) end
end
for name in string.gmatch([[error_reply log LOG_DEBUG LOG_NOTICE LOG_VERBOSE LOG_WARNING
	replicate_commands setresp sha1hex status_reply]], '%%S+') do guarded[name] = redis[name] end
for _, name in ipairs({'call', 'pcall'}) do
	guarded[name] = function(...)
		local words = {...}
		local at = positions[string.lower(tostring(words[1]))]
		if not at then error({err = 'NOPERM until the cutover, this user cannot run that command in a script'}) end
		for i = at[1], at[2] < 0 and select('#', ...) + 1 + at[2] or at[2], at[3] do
			if not declared[words[i]] then error({err = 'NOPERM until the cutover, this user must give a script each of its keys in KEYS'}) end
		end
		return redis[name](...)
	end
end
local script, problem = loadstring('local ' .. table.concat(hidden, ',') .. ' = ...; ' .. table.remove(ARGV), '@user_script')
if not script then return redis.error_reply('ERR Error compiling script (new function): ' .. problem) end
return script(guarded)`

func (g *Gate) storedScript(sha string) (body string, stored bool) {
	g.node.Store.View(func(tx *keyspace.Tx) { body, stored = tx.Get(keyspace.Scripts + strings.ToLower(sha)) })
	return body, stored
}

// hideUnstoredScripts makes SCRIPT EXISTS agree with a confined EVALSHA, which needs the script's text.
func (g *Gate) hideUnstoredScripts(inv *commands.Invocation) []string {
	words := []string{"SCRIPT", "EXISTS"}
	for _, sha := range inv.Args {
		if _, stored := g.storedScript(sha); !stored {
			sha = ""
		}
		words = append(words, sha)
	}
	return words
}

func (g *Gate) confineScript(table *commands.Table, access *commands.Access, inv *commands.Invocation) ([]string, error) {
	count, err := strconv.Atoi(inv.Args[1])
	if err != nil || count < 0 || count > len(inv.Args)-2 {
		return nil, fmt.Errorf("numkeys must be a number from 0 to %d", len(inv.Args)-2)
	}
	if err := checkWritable(access, inv.Args[2:2+count]); err != nil {
		return nil, err
	}
	verb, body := strings.Replace(inv.Command.Name, "SHA", "", 1), inv.Args[0]
	if verb != inv.Command.Name {
		var stored bool
		if body, stored = g.storedScript(body); !stored {
			return nil, resp.NoScript.Errorf("No matching script. Please use EVAL.")
		}
	}
	var positions strings.Builder
	for _, c := range table.All {
		switch first, last, step := c.KeyPositions(); {
		case !access.MayRun(c):
		case c.Name == "PUBLISH" && !slices.Contains(access.Channels, "*"):
		case c.Name == "TIME", c.Name == "PUBLISH", c.IsPlain() && access.HasEveryName():
			fmt.Fprintf(&positions, "[%q]={1,0,1},", c.ID())
		case c.IsPlain() && first > 0 && !hidesKeys(c):
			if last >= 0 {
				last++
			}
			fmt.Fprintf(&positions, "[%q]={%d,%d,%d},", c.ID(), first+1, last, step) // Lua counts from 1
		}
	}
	return slices.Concat([]string{verb, fmt.Sprintf(confinement, positions.String())}, inv.Args[1:], []string{body}), nil
}
