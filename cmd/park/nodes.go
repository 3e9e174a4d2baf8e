package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/park/park/clientlib"
)

const (
	pageSize = 1000
	// maxInput is the largest string of the Redis protocol. A server's own limit is far lower.
	maxInput = 512 << 20
)

// A valueRecord gives a value as change events do: as text or, if it is not UTF-8, in base64.
type valueRecord struct {
	Value  *string `json:"value,omitempty"`
	Base64 string  `json:"value_base64,omitempty"`
}

func valueOf(value string) valueRecord {
	if utf8.ValidString(value) {
		return valueRecord{Value: &value}
	}
	return valueRecord{Base64: base64.StdEncoding.EncodeToString([]byte(value))}
}

type nodeRecord struct {
	Domain string `json:"domain"`
	Node   string `json:"node"`
	valueRecord
	Version  int64            `json:"version"`
	Revision int64            `json:"revision"`
	Created  int64            `json:"created"`
	Policy   clientlib.Policy `json:"policy"`
	Creator  string           `json:"creator"`
	Session  int64            `json:"session"`
	TTL      int64            `json:"ttl"`
}

func recordOf(n clientlib.Node) nodeRecord {
	return nodeRecord{n.Domain, n.Name, valueOf(n.Value), n.Version, n.Revision, n.Created, n.Policy, n.Creator, n.Session, n.TTL.Milliseconds()}
}

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "get [flags] DOMAIN NODE", Short: "Print a node's value", Args: takes(2, 2),
		Long: "Print a node's value: exactly into a pipe or file, and with control characters\nescaped on a terminal.",
	}
	readOptions := declareStale(command.Flags())
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		node, err := r.Get(ctx, args[0], args[1], readOptions()...)
		if err != nil {
			return err
		}
		if r.json {
			return r.print(recordOf(node))
		}
		if out := os.Stdout.Fd(); isatty.IsTerminal(out) || isatty.IsCygwinTerminal(out) {
			node.Value = strings.TrimSuffix(printable(node.Value), "\n") + "\n"
		}
		_, err = io.WriteString(os.Stdout, node.Value)
		return err
	})
}

func declareStale(flags *pflag.FlagSet) func() []clientlib.Option {
	stale := flags.Bool("stale", false, "let one member answer alone, even with no leader")
	return func() []clientlib.Option {
		if *stale {
			return []clientlib.Option{clientlib.Stale()}
		}
		return nil
	}
}

// conditions are the flags that set and del share.
type conditions struct {
	flags          *pflag.FlagSet
	version, token int64
	lock           string
	force          bool
}

func (c *conditions) declare(command *cobra.Command) {
	c.flags = command.Flags()
	c.flags.Int64Var(&c.version, "if-version", 0, "fail unless the node is at this `version`")
	c.flags.StringVar(&c.lock, "fence", "", "fail unless --token holds this `lock`")
	c.flags.Int64Var(&c.token, "token", 0, "fencing `token` for --fence")
	c.flags.BoolVar(&c.force, "force", false, "override a policy, as an administrator")
	command.MarkFlagsRequiredTogether("fence", "token")
}

func (c *conditions) options() (options []clientlib.Option) {
	if c.flags.Changed("if-version") {
		options = append(options, clientlib.IfVersion(c.version))
	}
	if c.flags.Changed("fence") {
		options = append(options, clientlib.Fence(c.lock, c.token))
	}
	if c.force {
		options = append(options, clientlib.Force())
	}
	return options
}

func setCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "set [flags] DOMAIN NODE [VALUE]", Short: "Create or update a node", Args: takes(2, 3),
		Long:    "Create or update a node. Without VALUE, it takes all of standard input.",
		Example: "  park set config limit 100\n  park set config routes < routes.json\n  park set config offset -- -5",
	}
	flags := command.Flags()
	create := flags.Bool("create", false, "fail if the node exists")
	ttl := flags.Duration("ttl", 0, "remove the node after this long")
	policy := flags.String("policy", "", "what others may do: read, readwrite or all")
	var when conditions
	when.declare(command)
	command.MarkFlagsMutuallyExclusive("create", "if-version")
	var value string
	command.PreRunE = func(_ *cobra.Command, args []string) (err error) { // here Ctrl-C still ends a read
		if flags.Changed("ttl") && *ttl <= 0 {
			return usagef("--ttl must be above 0, not %v", *ttl)
		}
		value, err = valueToSet(args[2:])
		return err
	}
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		write, options := r.Set, when.options()
		if *create {
			write = r.Create
		} else if flags.Changed("if-version") {
			write = r.Update
		}
		if flags.Changed("ttl") {
			options = append(options, clientlib.TTL(*ttl))
		}
		if flags.Changed("policy") {
			options = append(options, clientlib.WithPolicy(clientlib.Policy(strings.TrimSpace(*policy))))
		}
		receipt, err := write(ctx, args[0], args[1], value, options...)
		if err != nil {
			return err
		}
		return r.print(struct {
			Node     string `json:"node"`
			Version  int64  `json:"version"`
			Revision int64  `json:"revision"`
		}{receipt.Name, receipt.Version, receipt.Revision})
	})
}

func valueToSet(given []string) (string, error) {
	if len(given) > 0 {
		return given[0], nil
	}
	if isatty.IsTerminal(os.Stdin.Fd()) {
		return "", usagef("give a VALUE, or send one to standard input")
	}
	var value strings.Builder
	if _, err := io.Copy(&value, io.LimitReader(os.Stdin, maxInput+1)); err != nil {
		return "", err
	}
	if value.Len() > maxInput {
		return "", errors.New("standard input holds more than 512 MiB")
	}
	return value.String(), nil
}

func delCommand() *cobra.Command {
	command := &cobra.Command{Use: "del [flags] DOMAIN NODE", Short: "Remove a node, or with --all a domain"}
	all := command.Flags().Bool("all", false, "remove the whole DOMAIN; name no NODE")
	var when conditions
	when.declare(command)
	command.MarkFlagsMutuallyExclusive("all", "if-version")
	command.Args = func(command *cobra.Command, args []string) error {
		if *all {
			return takes(1, 1)(command, args)
		}
		return takes(2, 2)(command, args)
	}
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		if !*all {
			node, err := r.Delete(ctx, args[0], args[1], when.options()...)
			if err != nil {
				return err
			}
			return r.print(recordOf(node))
		}
		names, err := r.Drop(ctx, args[0], when.options()...)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return fmt.Errorf("domain %s: %w", args[0], errNotFound)
		}
		return r.print(names)
	})
}

func lsCommand() *cobra.Command {
	command := &cobra.Command{Use: "ls [flags] [DOMAIN]", Short: "List the domains, or the nodes of one", Args: takes(0, 1)}
	prefix := command.Flags().String("prefix", "", "list only names that start with this `text`")
	readOptions := declareStale(command.Flags())
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		if len(args) == 0 {
			return listDomains(ctx, r, *prefix, readOptions())
		}
		listing, err := r.List(ctx, args[0], readOptions()...)
		if err != nil {
			return err
		}
		records, rows := []nodeRecord{}, [][]string{{"NODE", "VERSION", "TTL", "SESSION", "VALUE"}}
		for _, n := range listing.Nodes {
			if strings.HasPrefix(n.Name, *prefix) {
				records = append(records, recordOf(n))
				rows = append(rows, []string{n.Name, number(n.Version), span(n.TTL), numberOrDash(n.Session), abridge(n.Value)})
			}
		}
		return r.print(records, rows...)
	})
}

func listDomains(ctx context.Context, r *remote, prefix string, options []clientlib.Option) error {
	if len(options) > 0 {
		return usagef("--stale needs a DOMAIN")
	}
	names, err := allNames(ctx, r.Domains, prefix)
	if err != nil {
		return err
	}
	rows := make([][]string, len(names))
	for i, name := range names {
		rows[i] = []string{name}
	}
	return r.print(names, rows...)
}

// allNames reads a sorted list page by page, so that a long one holds up no other client.
func allNames(ctx context.Context, list func(context.Context, ...clientlib.Option) ([]string, error), prefix string) ([]string, error) {
	names := []string{}
	for {
		options := []clientlib.Option{clientlib.Prefix(prefix), clientlib.Count(pageSize)}
		if len(names) > 0 {
			options = append(options, clientlib.AfterName(names[len(names)-1]))
		}
		page, err := list(ctx, options...)
		if names = append(names, page...); err != nil || len(page) < pageSize {
			return names, err
		}
	}
}
