package redisdiff

// A template is a command to fill in. Each word is one of the alternatives that | separates,
// which may be empty; a comma joins words, and $ starts a name in generator.fill.
type template struct {
	text string
	how  comparison
	// intact commands get no bad arguments, which would make them block or answer at random.
	intact bool
}

func templates() (all []template) {
	add := func(how comparison, intact bool, texts ...string) {
		for _, text := range texts {
			all = append(all, template{text, how, intact})
		}
	}
	const (
		expiry = "EX,$seconds|PX,$millis|EXAT,$unix|PXAT,$unixMillis"
		when   = " ||NX|XX|GT|LT ||||XX|LT"
		limit  = " ||LIMIT,$index,$index"
		page   = " 0 COUNT 1000 |MATCH,$pattern"
	)
	add(exactly, false,
		"GET $string", "MGET $any $any", "STRLEN $string", "GETRANGE $string $index $index",
		"SET $string $value", "SET $string $value ||NX|XX |GET |KEEPTTL|"+expiry+" |||||XX|NX|KEEPTTL|PERSIST|EX,$seconds",
		"SETNX|GETSET|APPEND $string $value", "SETEX $string $seconds $value", "PSETEX $string $millis $value",
		"MSET|MSETNX $string $value |$string,$value", "GETDEL $string", "GETEX $string |PERSIST|PXAT,1|NX|"+expiry,
		"INCR|DECR $string", "INCRBY|DECRBY $string $integer", "INCRBYFLOAT $string $float",

		"DEL|UNLINK|EXISTS|TOUCH $any |$any", "TYPE $any", "RENAME|RENAMENX $any $any", "PERSIST $any",
		"EXPIRE $any $seconds"+when, "PEXPIRE $any $millis"+when, "EXPIREAT $any $unix"+when, "PEXPIREAT $any $unixMillis"+when,

		"HSET|HMSET $hash $member $value |$member,$value", "HSET $hash $member $value", "HSETNX $hash $member $value",
		"HGET|HEXISTS|HSTRLEN $hash $member", "HMGET|HDEL $hash $member |$member", "HGETALL|HKEYS|HVALS|HLEN $hash",
		"HINCRBY $hash $member $integer", "HINCRBYFLOAT $hash $member $float",

		"SADD $set $member $member |$member", "SADD|SREM|SMISMEMBER $set $member |$member", "SCARD $set",
		"SISMEMBER $set $member", "SMOVE $set $set $member",

		"ZADD $sorted $score $member $score $member $score $member", "ZADD $sorted $score $member $score $member",
		"ZADD $sorted ||NX|XX ||GT|LT |CH ||INCR $score $member ||$score,$member", "ZINCRBY $sorted $score $member",
		"ZREM|ZMSCORE $sorted $member |$member", "ZSCORE|ZRANK|ZREVRANK $sorted $member", "ZCARD $sorted",
		"ZPOPMIN|ZPOPMAX $sorted |$index", "ZRANGE|ZREVRANGE $sorted $index $index |||REV|LIMIT,0,1 |WITHSCORES",
		"ZRANGE $sorted $bound $bound BYSCORE |REV |WITHSCORES"+limit,
		"ZRANGEBYSCORE|ZREVRANGEBYSCORE $sorted $bound $bound |WITHSCORES"+limit,
		"ZCOUNT|ZCOUNT|ZREMRANGEBYSCORE $sorted $bound $bound", "ZREMRANGEBYRANK $sorted $index $index",
		"ZINTERSTORE|ZUNIONSTORE $sorted 2 $sorted $sorted|$set |WEIGHTS,$score,$score ||AGGREGATE,MIN|AGGREGATE,max|AGGREGATE,SUM",
		"ZRANGEBYLEX|ZREVRANGEBYLEX names $nameBound $nameBound"+limit, "ZRANGE names $nameBound $nameBound BYLEX |REV |||WITHSCORES"+limit,
		"ZLEXCOUNT|ZLEXCOUNT|ZREMRANGEBYLEX names $nameBound $nameBound",

		"LPUSH|RPUSH $list $member $member $member $member", "LPUSH|RPUSH|LPUSHX|RPUSHX $list $member |$member",
		"LPOP|RPOP $list |$index", "LLEN $list", "LINDEX $list $index", "LSET $list $index $member", "LRANGE $list 0 -1",
		"LRANGE|LTRIM $list $index $index", "LREM $list $index $member", "LINSERT $list BEFORE|after $member $member",
		"LMOVE $list $list LEFT|right left|RIGHT", "RPOPLPUSH $list $list",
	)
	add(exactly, true,
		"DBSIZE", "SETRANGE $string $index|$offset|x $value|$long", "GETRANGE $string $offset $offset", "SET|APPEND $string $long",
		"ZADD names 0 $member 0 $member",
		"BLPOP|BRPOP $list |$list $timeout", "BLMOVE $list $list LEFT|RIGHT LEFT|RIGHT|UP $timeout", "BRPOPLPUSH $list $list $timeout",
		"HSCAN $hash"+page, "SCAN|SSCAN,$set x|0,COUNT|0,COUNT,0|0,COUNT,x|0,x,y",
	)
	add(inAnyOrder, false, "KEYS $pattern", "SMEMBERS $set", "SINTER|SUNION|SDIFF $set $set |$set")
	add(inAnyOrder, true, "SCAN"+page+" ||TYPE,hash|TYPE,String", "SSCAN $set"+page, "ZSCAN $sorted"+page,
		"SPOP $set 0|100|-1|x|1,2", "SRANDMEMBER $set 0|100|x|1,2")
	add(nearInSeconds, false, "TTL|EXPIRETIME $any")
	add(nearInMillis, false, "PTTL|PEXPIRETIME $any")
	return all
}
