package commands

func memberCommands() []Command {
	return []Command{
		{
			Name: "PARK.MEMBER LIST", Kind: Local, Flags: Open,
			Summary: "Lists the members as this one sees them. It needs no leader.",
			Reply:   "records of name, address, role, healthy, applied, lag and self",
		},
		{
			Name: "PARK.MEMBER HASH", Kind: Local, Flags: Admin,
			Summary: "Digests this member's data. Members at one index have one hash.",
			Reply:   "index, revision and hash",
		},
		{
			Name: "PARK.MEMBER REMOVE", Syntax: "member", Kind: Local, Flags: Admin,
			Summary: "Takes a member out of the cluster, unless that would lose the quorum.", Reply: "OK",
		},
		{Name: "PARK.MEMBER PROMOTE", Syntax: "member", Kind: Local, Flags: Admin, Summary: "Gives an observer a vote.", Reply: "OK"},
		{
			Name: "PARK.MEMBER TRANSFER", Syntax: "[member]", Kind: Local, Flags: Admin,
			Summary: "Hands the leadership to that member, or to any other.", Reply: "OK",
		},
		{
			Name: "PARK.BACKUP", Kind: Local, Flags: Admin,
			Summary: "Streams a consistent copy of all data; `park backup` saves it.",
			Reply:   "a series of strings, ended by an empty one",
		},
	}
}

func sentinelCommands() []Command {
	const unused = "Answers an empty list: every member takes writes."
	return []Command{
		{Name: "ROLE", Kind: Local, Flags: Open, Summary: "Answers master on every member."},
		{Name: "SENTINEL GET-MASTER-ADDR-BY-NAME", Syntax: "master", Kind: Local, Flags: Open, Summary: "Gives the leader's address."},
		{Name: "SENTINEL MASTER", Syntax: "master", Kind: Local, Flags: Open, Summary: "Describes the leader."},
		{Name: "SENTINEL MASTERS", Kind: Local, Flags: Open, Summary: "Describes the leader, under the names park and mymaster."},
		{Name: "SENTINEL SENTINELS", Syntax: "master", Kind: Local, Flags: Open, Summary: "Describes the other members."},
		{Name: "SENTINEL REPLICAS", Syntax: "master", Kind: Instant, Flags: Open, run: answerNone, Summary: unused},
		{Name: "SENTINEL SLAVES", Syntax: "master", Kind: Instant, Flags: Open, run: answerNone, Summary: unused},
	}
}

// probeCommands are what clients and tools try when they connect.
func probeCommands() []Command {
	const notACluster = "Answers that cluster support is disabled: there are no slots or redirects."
	return []Command{
		{Name: "CONFIG GET", Syntax: "parameter...", Kind: Local, Summary: "Gives the few Redis settings that tools ask for."},
		{Name: "WAIT", Syntax: "numreplicas timeout", Kind: Local, Summary: "Answers at once how many other members every acknowledged write is on."},
		{Name: "CLUSTER", Syntax: "subcommand [arg...]", Kind: Instant, Flags: Open, run: refuseCluster, Summary: notACluster},
		{Name: "READONLY", Kind: Instant, Flags: Open, run: refuseCluster, Summary: notACluster},
		{Name: "FUNCTION FLUSH", Syntax: "[ASYNC|SYNC]", Kind: Instant, run: answerOK, Summary: "Answers OK: there are no functions."},
	}
}
