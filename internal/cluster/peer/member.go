package peer

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// PortOffset is how far a member's peer port is from its client port, unless it says otherwise.
const PortOffset = 10000

// An Address is where a member listens.
type Address struct {
	Client string
	Peer   string // empty if the client port leaves no room for one
	// PeerGiven says that the peer port was spelled out.
	PeerGiven bool
}

// ParseAddress reads HOST:PORT or HOST:PORT@PEERPORT.
func ParseAddress(text string) (Address, error) {
	client, peerPort, given := strings.Cut(strings.TrimSpace(text), "@")
	host, clientPort, err := net.SplitHostPort(client)
	if err != nil {
		return Address{}, fmt.Errorf("%q is not HOST:PORT or HOST:PORT@PEERPORT", text)
	}
	port, err := strconv.ParseUint(clientPort, 10, 16)
	if given && err == nil {
		_, err = strconv.ParseUint(peerPort, 10, 16)
	}
	if err != nil {
		return Address{}, fmt.Errorf("%q has a port that is not a number from 0 to 65535", text)
	}
	a := Address{Client: client, PeerGiven: given}
	if given {
		a.Peer = net.JoinHostPort(host, peerPort)
	} else if port != 0 && port+PortOffset <= 65535 {
		a.Peer = net.JoinHostPort(host, strconv.FormatUint(port+PortOffset, 10))
	}
	return a, nil
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// CheckName refuses what cannot be a member's name.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot be a member's name: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// An ID is a member's name and the random part that its disk holds.
type ID string

// NewID joins the two.
func NewID(name, random string) ID { return ID(name + "~" + random) }

// Name returns what people call the member.
func (id ID) Name() string {
	name, _, _ := strings.Cut(string(id), "~")
	return name
}

// A Member is all that the others need to know of one.
type Member struct {
	ID       ID
	Client   string
	Peer     string
	Observer bool // it does not want a vote
}

// String is the member's Raft address. Raft replicates nothing else about a member, and
// wants addresses unique, even while a new one is replacing the old one at the same place.
func (m Member) String() string {
	return strings.Join([]string{string(m.ID), m.Client, m.Peer, strconv.FormatBool(m.Observer)}, "@")
}

// ParseMember undoes Member.String.
func ParseMember(address string) Member {
	var parts [4]string
	copy(parts[:], strings.Split(address, "@"))
	return Member{ID: ID(parts[0]), Client: parts[1], Peer: parts[2], Observer: parts[3] == "true"}
}
