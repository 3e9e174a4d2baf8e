package server

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/resp"
)

// Each member plays a Sentinel whose master is the leader, so that stock clients fail over by themselves.

// masterNames are listed and announced. Asked by name, a member answers for any.
func masterNames() []string { return []string{"park", "mymaster"} }

func splitAddress(address string) (host, port string) {
	host, port, _ = net.SplitHostPort(address)
	return host, port
}

func (s *Server) announceSwitch(from, to string) {
	oldHost, oldPort := splitAddress(from)
	host, port := splitAddress(to)
	for _, name := range masterNames() {
		s.hub.Say("+switch-master", strings.Join([]string{name, oldHost, oldPort, host, port}, " "))
	}
}

// leaderAddress waits out an election. Its error makes a client ask the next member.
func (c *connection) leaderAddress() (string, error) {
	if err := c.catchUp(); err != nil {
		return "", err
	}
	for _, m := range c.server.node.Members() {
		switch {
		case m.Role != cluster.Leader:
		case isUnspecified(m.Address): // only a lone server can be
			return c.conn.LocalAddr().String(), nil
		default:
			return m.Address, nil
		}
	}
	return "", resp.TryAgain.Errorf("an election is under way")
}

func (c *connection) masterAddress(*commands.Invocation) error {
	address, err := c.leaderAddress()
	if err == nil {
		host, port := splitAddress(address)
		c.out.Strings([]string{host, port})
	}
	return err
}

func (c *connection) master(inv *commands.Invocation) error {
	address, err := c.leaderAddress()
	if err == nil {
		c.writeInstance(inv.Args[0], address, "master")
	}
	return err
}

func (c *connection) masters(*commands.Invocation) error {
	address, err := c.leaderAddress()
	if err != nil {
		return err
	}
	c.out.Array(len(masterNames()))
	for _, name := range masterNames() {
		c.writeInstance(name, address, "master")
	}
	return nil
}

func (c *connection) sentinels(*commands.Invocation) error {
	others := slices.DeleteFunc(c.server.node.Members(), func(m cluster.MemberStatus) bool { return m.Self })
	c.out.Array(len(others))
	for _, m := range others {
		c.writeInstance(m.Name, m.Address, "sentinel")
	}
	return nil
}

func (c *connection) writeInstance(name, address, flags string) {
	host, port := splitAddress(address)
	node := c.server.node
	c.writeSettings([]setting{
		{"name", name}, {"ip", host}, {"port", port}, {"flags", flags}, {"role-reported", flags}, {"num-slaves", "0"},
		{"num-other-sentinels", strconv.Itoa(len(node.Members()) - 1)}, {"quorum", strconv.Itoa(node.Quorum())},
	})
}

func (c *connection) role(*commands.Invocation) error {
	c.out.Array(3)
	c.out.Bulk("master")
	c.out.Int(c.server.node.Store.Position().Revision)
	c.out.Array(0)
	return nil
}
