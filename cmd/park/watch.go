package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/park/park/clientlib"
)

// handlerGrace is how long a watch's command has to stop when park is stopped.
const handlerGrace = 2 * time.Second

func watchCommand() *cobra.Command {
	line := commandLine{least: 1, most: 2}
	command := &cobra.Command{
		Use: "watch [flags] DOMAIN [NODE] [-- COMMAND...]", Short: "Print each change, or run a command on it", Args: line.parse,
		Long: "Print what a domain holds and then each change, in order, through any outage.\n\n" +
			"A command runs once at the start and once for each change, one run at a time. It gets\n" +
			"PARK_EVENT, PARK_DOMAIN, PARK_NODE and PARK_REVISION, and the value on standard input.",
		Example: "  park watch config\n  park watch config routes -- sh -c 'cat > routes.json && nginx -s reload'",
	}
	category := command.Flags().Bool("prefix", false, "watch every domain whose name starts with DOMAIN")
	from := command.Flags().Int64("from", 0, "start after this `revision`, with no listing")
	return clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		var options []clientlib.WatchOption
		if len(line.words) > 1 {
			options = append(options, clientlib.OnlyNode(line.words[1]))
		}
		if *category {
			options = append(options, clientlib.Category())
		}
		if command.Flags().Changed("from") {
			options = append(options, clientlib.From(*from))
		}
		for event, err := range r.Watch(ctx, line.words[0], options...) {
			if err == nil && line.program == nil {
				err = r.printEvent(event)
			} else if err == nil {
				runOnEvent(ctx, line, event)
			}
			if err != nil {
				return unlessStopped(ctx, err)
			}
		}
		return nil
	})
}

func isListing(event clientlib.Event) bool {
	return event.Type == clientlib.Listed || event.Type == clientlib.Relisted
}

type eventRecord struct {
	Type     clientlib.EventType `json:"type,omitempty"`
	Revision int64               `json:"revision"`
	Domain   string              `json:"domain,omitempty"`
	Node     string              `json:"node,omitempty"`
	Version  int64               `json:"version,omitempty"`
	valueRecord
	Reason string        `json:"reason,omitempty"`
	Nodes  []eventRecord `json:"nodes,omitzero"`
}

func (p *printer) printEvent(event clientlib.Event) error {
	describe := func(e clientlib.Entry) eventRecord {
		return eventRecord{Revision: e.Revision, Domain: e.Domain, Node: e.Name, Version: e.Version, valueRecord: valueOf(e.Value)}
	}
	row := func(e clientlib.Entry, last string) []string {
		return []string{number(event.Revision), string(event.Type), e.Domain + "/" + e.Name, last}
	}
	record, rows := describe(event.Entry), [][]string{row(event.Entry, event.Value)}
	record.Type = event.Type
	switch {
	case event.Type == clientlib.Deleted:
		record.valueRecord, record.Reason, rows[0] = valueRecord{}, event.Reason, row(event.Entry, "("+event.Reason+")")
	case isListing(event):
		record.valueRecord, record.Nodes, rows = valueRecord{}, []eventRecord{}, nil
		for _, entry := range event.Entries {
			record.Nodes, rows = append(record.Nodes, describe(entry)), append(rows, row(entry, entry.Value))
		}
		if rows == nil {
			rows = [][]string{{number(event.Revision), string(event.Type), "(no nodes)"}}
		}
	}
	return p.print(record, rows...)
}

// runOnEvent only warns of a failure, since the next change may put it right.
func runOnEvent(ctx context.Context, line commandLine, event clientlib.Event) {
	entry := event.Entry
	if isListing(event) {
		entry.Domain = line.words[0]
		if len(line.words) > 1 && len(event.Entries) == 1 {
			entry = event.Entries[0]
		}
	}
	command := exec.CommandContext(ctx, line.program[0], line.program[1:]...) //nolint:gosec // the user named it
	command.Env = append(os.Environ(), "PARK_EVENT="+string(event.Type), "PARK_DOMAIN="+entry.Domain,
		"PARK_NODE="+entry.Name, "PARK_REVISION="+number(event.Revision))
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(entry.Value), os.Stdout, os.Stderr
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, handlerGrace
	if err := command.Run(); err != nil && ctx.Err() == nil {
		warn(fmt.Errorf("%s failed at revision %d: %w", line.program[0], event.Revision, err))
	}
}
