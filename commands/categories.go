package commands

import (
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
)

// These lists follow Redis 7, so that rules written for it mean the same here.
const (
	fastCommands = `append auth dbsize decr decrby discard echo exists expire expireat expiretime get getdel getex getset
		hdel hello hexists hget hincrby hincrbyfloat hlen hmget hmset hset hsetnx hstrlen incr incrby incrbyfloat
		llen lpop lpush lpushx mget multi persist pexpire pexpireat pexpiretime ping pttl publish quit readonly renamenx
		reset role rpop rpush rpushx sadd scard select setnx sismember smismember smove spop srem strlen time touch ttl
		type unlink unwatch watch zadd zcard zcount zincrby zlexcount zmscore zpopmax zpopmin zrank zrem zrevrank zscore`

	// The commands for administrators are dangerous too.
	dangerousCommands = `client|no-evict config|get info keys role`

	// A rule may name these, to no effect. A mistyped name is refused, since it would leave a command open.
	onlyInRedis = `@bitmap @geo @hyperloglog @stream
		acl|dryrun acl|genpass acl|help acl|load acl|log acl|save
		client|getredir client|help client|pause client|reply client|trackinginfo client|unblock client|unpause
		command|getkeys command|getkeysandflags command|help config|help config|resetstat config|rewrite config|set
		function|delete function|dump function|help function|kill function|list function|load function|restore function|stats
		pubsub|help pubsub|shardchannels pubsub|shardnumsub script|debug script|help
		asking bgrewriteaof bgsave bitcount bitfield bitfield_ro bitop bitpos blmpop bzmpop bzpopmax bzpopmin cluster copy
		debug dump failover fcall fcall_ro geoadd geodist geohash geopos georadius georadius_ro georadiusbymember
		georadiusbymember_ro geosearch geosearchstore getbit hrandfield lastsave latency lcs lmpop lolwut lpos memory
		migrate module monitor move object pfadd pfcount pfdebug pfmerge pfselftest psync randomkey readwrite replconf
		replicaof restore restore-asking save sdiffstore setbit shutdown sintercard sinterstore slaveof slowlog sort sort_ro
		spublish ssubscribe substr sunionstore sunsubscribe swapdb sync waitaof xack xadd xautoclaim xclaim xdel xgroup xinfo
		xlen xpending xrange xread xreadgroup xrevrange xsetid xtrim zdiff zdiffstore zinter zintercard zmpop zrandmember
		zrangestore zunion`
)

func isListed(name, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == name {
			return true
		}
	}
	return false
}

func isOnlyInRedis(name string) bool {
	container, _, _ := strings.Cut(name, "|")
	return isListed(name, onlyInRedis) || isListed(container, onlyInRedis)
}

func (t *Table) isRuleName(name string) bool {
	return isOnlyInRedis(name) || slices.ContainsFunc(t.All, func(c *Command) bool { return slices.Contains(c.ruleNames, name) })
}

// Categories returns the ACL categories that the command is in, such as "@read".
func (c *Command) Categories() []string {
	if c.Index < 0 {
		return nil
	}
	group, usesData := "@"+strings.ReplaceAll(string(c.Group), "-", ""), true
	switch c.Group {
	case GroupKeys:
		group = "@keyspace"
	case GroupTransactions:
		group, usesData = "@transaction", false
	case GroupPubSub, GroupScripting, GroupServer, GroupUsers:
		usesData = false
	default:
	}
	if c.Name == "WAIT" || c.Name == "READONLY" || strings.HasPrefix(c.Name, "COMMAND") {
		group = "@connection"
	}
	fast := isListed(c.ID(), fastCommands)
	return labels(
		label{group, true}, label{"@park", c.IsPark()},
		label{"@write", usesData && c.Kind == Write},
		label{"@read", usesData && (c.Kind == Read || (c.Kind == Local && c.Space() != NoSpace))},
		label{"@fast", fast}, label{"@slow", !fast}, label{"@blocking", c.Has(Blocks)},
		label{"@admin", c.Has(Admin)}, label{"@dangerous", c.Has(Admin) || isListed(c.ID(), dangerousCommands)},
	)
}

func adminCategories() []string { return []string{"@admin", "@dangerous"} }

// isAllowedTo reports whether the user's rules give the command. Any of its names takes it away,
// but no one who writes +@write or +park.session means to make an administrator.
func (c *Command) isAllowedTo(user *acl.User) bool {
	giving := c.ruleNames
	if c.Has(Admin) {
		giving = append(adminCategories(), c.ID())
		if container, _, _ := strings.Cut(c.ID(), "|"); !c.IsPark() {
			giving = append(giving, container)
		}
	}
	return user.Enabled && user.Allows(giving, c.ruleNames, c.Has(Open))
}
