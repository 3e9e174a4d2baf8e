package server

import (
	"errors"

	"github.com/park/park/commands"
	"github.com/park/park/pubsub"
	"github.com/park/park/resp"
)

var errSyntax = errors.New("syntax error")

// A localHandler answers a command that needs the connection or the member. It writes
// one reply, or returns an error.
type localHandler func(*connection, *commands.Invocation) error

func bindLocalHandlers(table *commands.Table) []localHandler {
	byName := map[string]localHandler{
		"HELLO": (*connection).hello, "AUTH": (*connection).auth,
		"QUIT": (*connection).quit, "RESET": (*connection).reset, "SELECT": (*connection).selectDatabase,

		"CLIENT ID": (*connection).clientID, "CLIENT SETNAME": (*connection).setName, "CLIENT GETNAME": (*connection).getName,
		"CLIENT SETINFO": (*connection).setInfo, "CLIENT INFO": (*connection).clientInfo,
		"CLIENT LIST": (*connection).listClients, "CLIENT KILL": (*connection).killClients,
		"CLIENT TRACKING": (*connection).track, "CLIENT CACHING": (*connection).chooseCaching,

		"MULTI": (*connection).multi, "EXEC": (*connection).exec, "DISCARD": (*connection).discard,
		"WATCH": (*connection).watch, "UNWATCH": (*connection).unwatch,

		"SUBSCRIBE": subscribe(pubsub.Channel), "PSUBSCRIBE": subscribe(pubsub.Pattern),
		"UNSUBSCRIBE": unsubscribe(pubsub.Channel), "PUNSUBSCRIBE": unsubscribe(pubsub.Pattern),
		"PUBSUB CHANNELS": (*connection).listChannels, "PUBSUB NUMSUB": (*connection).countSubscribers,
		"PUBSUB NUMPAT": (*connection).countPatterns,
		"PARK.CHANGES":  (*connection).changes, "PARK.LOCKHISTORY": (*connection).lockHistory,

		"INFO": (*connection).info, "CONFIG GET": (*connection).getSettings, "WAIT": (*connection).countReplicas,
		"PARK.MEMBER LIST": (*connection).listMembers, "PARK.MEMBER HASH": (*connection).hashState,
		"PARK.MEMBER REMOVE": (*connection).removeMember, "PARK.MEMBER PROMOTE": (*connection).promoteMember,
		"PARK.MEMBER TRANSFER": (*connection).transferLeadership, "PARK.BACKUP": (*connection).backUp,

		"PARK.CUTOVER STATUS": (*connection).cutoverStatus, "PARK.CUTOVER SURVEY": (*connection).surveyCutover,
		"PARK.CUTOVER RUN": (*connection).runCutover, "PARK.CUTOVER ABANDON": (*connection).abandonCutover,

		"ROLE": (*connection).role, "SENTINEL GET-MASTER-ADDR-BY-NAME": (*connection).masterAddress,
		"SENTINEL MASTER": (*connection).master, "SENTINEL MASTERS": (*connection).masters,
		"SENTINEL SENTINELS": (*connection).sentinels,
	}
	handlers := make([]localHandler, len(table.All))
	for i, command := range table.All {
		handlers[i] = byName[command.Name]
	}
	return handlers
}

func (c *connection) runLocal(inv *commands.Invocation) error {
	if err := c.authorize(inv); err != nil {
		if inv.Command.Name == "EXEC" {
			c.transaction = transaction{}
		}
		return err
	}
	return c.server.local[inv.Command.Index](c, inv)
}

func (c *connection) ok() error {
	c.out.OK()
	return nil
}

func (c *connection) quit(*commands.Invocation) error {
	c.closing = true
	return c.ok()
}

func (c *connection) reset(*commands.Invocation) error {
	c.transaction = transaction{}
	c.stopListening()
	c.stopTracking()
	c.useDatabase(0)
	c.useProtocol(resp.RESP2)
	if c.loggedIn { // else RESET would put off the deadline for ever
		c.demandLogin()
	}
	c.out.Status("RESET")
	return c.setLabel(&c.labels.name, "")
}

func (c *connection) selectDatabase(inv *commands.Invocation) error {
	db, err := commands.ParseDatabase(inv.Args[0])
	if err != nil {
		return err
	}
	c.useDatabase(db)
	return c.ok()
}
