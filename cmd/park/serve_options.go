package main

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/server"
	"github.com/park/park/internal/upstream"
)

type serveOptions struct {
	config                   server.Config
	http                     httpOptions
	founders, join           string
	passwordFile, secretFile string
	upstream, upstreamFile   string
	logLevel, logFormat      string
}

func (o *serveOptions) declare(flags *pflag.FlagSet) {
	c := &o.config
	flags.SortFlags = false
	flags.StringVar(&c.Name, "name", "", "this member's `name` in the cluster")
	flags.StringVar(&c.DataDir, "data", c.DataDir, "`directory` for the log and snapshots")
	flags.StringVar(&c.Listen, "listen", c.Listen, "`address` for clients; members use its port plus 10000, or HOST:PORT@PEERPORT")
	flags.StringVar(&c.Advertise, "advertise", "", "`address` that others use (default: this member's in --cluster, or --listen)")
	flags.StringVar(&o.founders, "cluster", "", "`NAME=HOST:PORT,...` of every member of a new cluster")
	flags.StringVar(&o.join, "join", "", "`HOST:PORT,...` of members of the cluster to join")
	flags.BoolVar(&c.Observer, "observer", false, "join to hold all data and serve clients, but not to vote")
	o.http.declare(flags)

	flags.StringVar(&o.passwordFile, "password-file", "", "`file` that holds the default user's password")
	flags.StringVar(&o.secretFile, "cluster-secret-file", "", "`file` that holds the members' secret")
	flags.StringVar(&c.TLS.Certificate, "tls-cert", "", "PEM `file` of this member's certificate; turns on TLS on every port")
	flags.StringVar(&c.TLS.Key, "tls-key", "", "PEM `file` of its key")
	flags.StringVar(&c.TLS.CA, "tls-ca", "", "PEM `file` of the authority that signs the members' certificates")

	flags.StringVar(&o.upstream, "upstream", "", "redis:// or rediss:// `URL` of the Redis that answers plain commands until park cutover")
	flags.StringVar(&o.upstreamFile, "upstream-password-file", "", "`file` that holds its password, in place of PARK_UPSTREAM_PASSWORD")

	flags.Var((*byteSize)(&c.Limits.NameBytes), "max-name", "longest name")
	flags.Var((*byteSize)(&c.Limits.ValueBytes), "max-value", "largest value")
	flags.Var((*byteSize)(&c.CommandBytes), "max-command", "largest command or transaction")
	flags.Var((*byteSize)(&c.Limits.DataBytes), "max-data", "most stored data")
	flags.Var((*byteSize)(&c.SubscriberBytes), "max-subscriber", "most that may wait for one subscriber")
	flags.IntVar(&c.Connections, "max-connections", c.Connections, "most client connections")
	flags.Var((*byteSize)(&c.HistoryBytes), "history", "memory for the events that PARK.CHANGES reads")
	flags.Var((*byteSize)(&c.SnapshotBytes), "snapshot-after", "least log between two snapshots")
	flags.DurationVar(&c.LoginTimeout, "login-timeout", c.LoginTimeout, "time that a connection has to log in")
	flags.DurationVar(&c.FailureTimeout, "failure-timeout", c.FailureTimeout, "silence after which a leader is replaced")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
}

// complete fills in the parts of the configuration that take more than a flag.
func (o *serveOptions) complete() (err error) {
	c := &o.config
	c.Version = version()
	if c.Logger, err = o.logger(); err != nil {
		return err
	}
	if c.Password, err = readSecret("PARK_PASSWORD", o.passwordFile); err != nil {
		return err
	}
	if c.ClusterSecret, err = readSecret("PARK_CLUSTER_SECRET", o.secretFile); err != nil {
		return err
	}
	if c.Founders, err = parseContacts(o.founders, true); err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	if c.Join, err = parseContacts(o.join, false); err != nil {
		return fmt.Errorf("--join: %w", err)
	}
	if o.upstream == "" {
		return nil
	}
	password, err := readSecret("PARK_UPSTREAM_PASSWORD", o.upstreamFile)
	if err == nil {
		c.Upstream, err = upstream.ParseURL(o.upstream, password)
	}
	return err
}

func (o *serveOptions) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", o.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(o.logFormat) {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", o.logFormat)
}

func parseContacts(list string, named bool) (contacts []cluster.Contact, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		var contact cluster.Contact
		if named {
			name, address, found := strings.Cut(entry, "=")
			if !found {
				return nil, fmt.Errorf("%q is not NAME=HOST:PORT", entry)
			}
			contact.Name, entry = strings.TrimSpace(name), address
			if err := peer.CheckName(contact.Name); err != nil {
				return nil, err
			}
		}
		if contact.Address, err = peer.ParseAddress(entry); err != nil {
			return nil, err
		}
		if contact.Address.Peer == "" {
			return nil, fmt.Errorf("%s leaves no room for the peer port: write it as HOST:PORT@PEERPORT", entry)
		}
		if slices.ContainsFunc(contacts, func(c cluster.Contact) bool { return named && (c.Name == contact.Name || c.Address == contact.Address) }) {
			return nil, fmt.Errorf("the name or the address of %s is listed twice", contact.Name)
		}
		contacts = append(contacts, contact)
	}
	return contacts, nil
}
