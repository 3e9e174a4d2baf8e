package server

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/resp"
)

// labels are what CLIENT LIST shows of a connection.
type labels struct {
	name, library, libraryVersion string
	db                            uint8
	protocol                      resp.Protocol
}

func (c *connection) useDatabase(db uint8) {
	c.labelsMu.Lock()
	defer c.labelsMu.Unlock()
	c.caller.DB, c.labels.db = db, db
}

func (c *connection) useProtocol(protocol resp.Protocol) {
	c.subscriber.SetProtocol(protocol)
	c.labelsMu.Lock()
	defer c.labelsMu.Unlock()
	c.caller.Protocol, c.out.Protocol, c.labels.protocol = protocol, protocol, protocol
}

func (c *connection) setLabel(label *string, text string) error {
	if strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' }) {
		return resp.Err.Errorf("Client names cannot contain spaces, newlines or special characters.")
	}
	if err := c.server.config.Limits.CheckNameSize(text); err != nil {
		return err
	}
	c.labelsMu.Lock()
	defer c.labelsMu.Unlock()
	*label = strings.Clone(text)
	return nil
}

func (c *connection) clientID(*commands.Invocation) error {
	c.out.Int(c.id)
	return nil
}

func (c *connection) setName(inv *commands.Invocation) error {
	if err := c.setLabel(&c.labels.name, inv.Args[0]); err != nil {
		return err
	}
	return c.ok()
}

func (c *connection) getName(*commands.Invocation) error {
	if c.labels.name == "" {
		c.out.Null()
	} else {
		c.out.Bulk(c.labels.name)
	}
	return nil
}

func (c *connection) setInfo(inv *commands.Invocation) error {
	label := &c.labels.library
	switch strings.ToUpper(inv.Args[0]) {
	case "LIB-NAME":
	case "LIB-VER":
		label = &c.labels.libraryVersion
	default:
		return errSyntax
	}
	if err := c.setLabel(label, inv.Args[1]); err != nil {
		return err
	}
	return c.ok()
}

func (c *connection) describe() string {
	channels, patterns := c.subscriber.Counts()
	c.labelsMu.Lock()
	defer c.labelsMu.Unlock()
	l := &c.labels
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d flags=N db=%d sub=%d psub=%d user=%s resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.caller.Address, c.conn.LocalAddr(), l.name, time.Since(c.opened)/time.Second, l.db, channels, patterns,
		c.userName(), l.protocol, l.library, l.libraryVersion)
}

func (c *connection) clientInfo(*commands.Invocation) error {
	c.out.Verbatim(c.describe())
	return nil
}

func (c *connection) listClients(*commands.Invocation) error {
	var lines strings.Builder
	for _, other := range c.server.clients.all() {
		lines.WriteString(other.describe())
	}
	c.out.Verbatim(lines.String())
	return nil
}

func (c *connection) killClients(inv *commands.Invocation) error {
	property := map[string]func(*connection) string{
		"ID":   func(other *connection) string { return strconv.FormatInt(other.id, 10) },
		"ADDR": func(other *connection) string { return other.caller.Address },
		"USER": (*connection).userName,
	}[strings.ToUpper(inv.Args[0])]
	if property == nil {
		return errSyntax
	}
	var killed int64
	for _, other := range c.server.clients.all() {
		if other != c && property(other) == inv.Args[1] {
			other.outbox.Close()
			killed++
		}
	}
	c.out.Int(killed)
	return nil
}
