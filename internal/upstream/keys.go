package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/commands"
	"github.com/park/park/internal/values"
)

const (
	pageKeys = 1000
	// writeBytes is about the most that one command of a copy carries.
	writeBytes = 256 << 10
)

// A key is one that was read from Redis.
type key struct {
	db      int
	name    string
	writes  [][]string // the commands that make it in Park
	problem string     // why it cannot be carried over
}

// readKeys gives each page of the matching keys, in every database. It only reads.
func (g *Gate) readKeys(ctx context.Context, pattern string, each func([]key) error) error {
	info, err := g.admin.Info(ctx, "keyspace").Result()
	for line := range strings.Lines(info) {
		var db int
		if _, notADatabase := fmt.Sscanf(line, "db%d:", &db); notADatabase == nil && err == nil {
			err = g.readDatabase(ctx, db, pattern, each)
		}
	}
	return err
}

func (g *Gate) readDatabase(ctx context.Context, db int, pattern string, each func([]key) error) error {
	client := g.redisClient(db)
	defer client.Close()
	seen := map[string]bool{} // SCAN may give a key twice
	for cursor, first := uint64(0), true; first || cursor != 0; first = false {
		names, next, err := client.Scan(ctx, cursor, pattern, pageKeys).Result()
		if err != nil {
			return err
		}
		cursor = next
		names = slices.DeleteFunc(names, func(name string) (repeated bool) {
			repeated, seen[name] = seen[name], true
			return repeated
		})
		slices.SortFunc(names, func(a, b string) int { return cmp.Compare(values.Slot(a), values.Slot(b)) })
		page, err := g.readPage(ctx, client, db, names)
		if err == nil {
			err = each(page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPage takes one trip for strings, which most locks are, and two more for the rest.
func (g *Gate) readPage(ctx context.Context, client *redis.Client, db int, names []string) (page []key, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	pipe := client.Pipeline()
	ttls := make([]*redis.Cmd, len(names))
	for i, name := range names {
		ttls[i] = pipe.Do(ctx, "PTTL", name)
	}
	texts := pipe.MGet(ctx, names...)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	var others []string
	for i, text := range texts.Val() {
		if text == nil {
			others = append(others, names[i])
		}
	}
	collections, err := readCollections(ctx, client, others)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		c := collections[name]
		if text, isString := texts.Val()[i].(string); isString {
			c = contents{kind: "string", verb: "SET", words: []string{text}}
		}
		if ttl, _ := ttls[i].Int64(); ttl >= -1 && c.kind != "none" && (c.verb == "" || len(c.words) > 0) { // else it has just expired
			page = append(page, g.describe(db, name, c, ttl))
		}
	}
	return page, nil
}

// contents are a key's type, and the command and words that fill it. An unsupported type has no verb.
type contents struct {
	kind, verb string
	words      []string
}

func readCollections(ctx context.Context, client *redis.Client, names []string) (map[string]contents, error) {
	pipe := client.Pipeline()
	kinds := make([]*redis.StatusCmd, len(names))
	for i, name := range names {
		kinds[i] = pipe.Type(ctx, name)
	}
	_, kindErr := pipe.Exec(ctx)
	all, reads := map[string]contents{}, map[string]*redis.Cmd{}
	for i, name := range names {
		c := contents{kind: kinds[i].Val()}
		switch c.kind {
		case "hash":
			c.verb, reads[name] = "HSET", pipe.Do(ctx, "HGETALL", name)
		case "set":
			c.verb, reads[name] = "SADD", pipe.Do(ctx, "SMEMBERS", name)
		case "list":
			c.verb, reads[name] = "RPUSH", pipe.Do(ctx, "LRANGE", name, 0, -1)
		case "zset":
			c.verb, reads[name] = "ZADD", pipe.Do(ctx, "ZRANGE", name, 0, -1, "WITHSCORES")
		}
		all[name] = c
	}
	_, err := pipe.Exec(ctx)
	for name, read := range reads {
		c := all[name]
		if c.words, _ = read.StringSlice(); c.kind == "zset" {
			slices.Reverse(c.words) // ZADD wants each score before its member
		}
		all[name] = c
	}
	return all, errors.Join(kindErr, err)
}

func (g *Gate) describe(db int, name string, c contents, ttl int64) key {
	k := key{db: db, name: name}
	switch nameErr := g.limits.CheckNameSize(name); {
	case db >= commands.Databases:
		k.problem = fmt.Sprintf("Park has only databases 0 to %d", commands.Databases-1)
	case c.verb == "":
		k.problem = "Park has no " + c.kind + " type"
	case nameErr != nil:
		k.problem = nameErr.Error()
	case slices.ContainsFunc(c.words, func(word string) bool { return int64(len(word)) > g.limits.ValueBytes }):
		k.problem = fmt.Sprintf("it holds a value over the limit of %d bytes (--max-value)", g.limits.ValueBytes)
	default:
		k.writes = writesOf(name, c, ttl)
	}
	return k
}

// writesOf starts the TTL when Park applies it, which is after Redis reported it, so it never ends early.
func writesOf(name string, c contents, ttl int64) (writes [][]string) {
	start, size := 0, 0
	for i, word := range c.words {
		if size += len(word) + 1; i == len(c.words)-1 || (size > writeBytes && i%2 == 1) {
			writes = append(writes, append([]string{c.verb, name}, c.words[start:i+1]...))
			start, size = i+1, 0
		}
	}
	switch millis := strconv.FormatInt(max(ttl, 1), 10); {
	case ttl < 0:
	case c.verb == "SET":
		writes[0] = append(writes[0], "PX", millis)
	default:
		writes = append(writes, []string{"PEXPIRE", name, millis})
	}
	return writes
}
