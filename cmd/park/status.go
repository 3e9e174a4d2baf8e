package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/park/park/clientlib"
)

type memberRecord struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Role    string `json:"role"`
	Healthy bool   `json:"healthy"`
	Applied int64  `json:"applied"`
	Lag     int64  `json:"lag"`
	// Two hashes must be equal only if their indexes are.
	Hash      string `json:"hash,omitempty"`
	HashIndex int64  `json:"hash_index,omitempty"`
}

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show each member's role, health, lag and state hash", Args: takes(0, 0),
		Long: "Show each member's role, health and lag, and to an administrator its state hash.\n\n" +
			"It exits with 68 if there is no leader, a member is down, or two members have\ndifferent hashes at the same log index.",
	}
	skipHashes := command.Flags().Bool("no-hash", false, "skip the hashes, for which each member reads all its data")
	return clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		members, err := readMembers(ctx, r)
		if err != nil {
			return err
		}
		if !*skipHashes {
			addHashes(ctx, r, members)
		}
		if err := errors.Join(ctx.Err(), r.printMembers(members)); err != nil {
			return err
		}
		if faults := faultsOf(members); len(faults) > 0 {
			return fmt.Errorf("%w: %s", errUnhealthy, strings.Join(faults, "; "))
		}
		return nil
	})
}

func readMembers(ctx context.Context, r *remote) ([]memberRecord, error) {
	members, err := r.Members(ctx)
	records := make([]memberRecord, len(members))
	for i, m := range members {
		records[i] = memberRecord{Name: m.Name, Address: m.Address, Role: m.Role, Healthy: m.Healthy, Applied: m.Applied, Lag: m.Lag}
	}
	return records, err
}

// addHashes asks all members at once, which gives the best chance of equal indexes.
func addHashes(ctx context.Context, r *remote, members []memberRecord) {
	var asking sync.WaitGroup
	for i, m := range members {
		if !m.Healthy {
			continue
		}
		asking.Go(func() {
			state, err := hashOf(ctx, r.configFor(m.Address))
			if err != nil && !errors.Is(err, clientlib.ErrDenied) && ctx.Err() == nil {
				warn(fmt.Errorf("no hash from %s: %w", m.Name, err))
			}
			members[i].Hash, members[i].HashIndex = state.Hash, state.Index
		})
	}
	asking.Wait()
}

func hashOf(ctx context.Context, member clientlib.Config) (clientlib.StateHash, error) {
	c, err := member.Connect(ctx)
	if err != nil {
		return clientlib.StateHash{}, err
	}
	defer c.Close()
	return c.MemberHash(ctx)
}

func faultsOf(members []memberRecord) (faults []string) {
	if !slices.ContainsFunc(members, func(m memberRecord) bool { return m.Role == "leader" && m.Healthy }) {
		faults = append(faults, "there is no leader")
	}
	for i, m := range members {
		if !m.Healthy {
			faults = append(faults, m.Name+" is down")
		}
		for _, other := range members[:i] {
			if m.Hash != "" && other.Hash != "" && m.HashIndex == other.HashIndex && m.Hash != other.Hash {
				faults = append(faults, fmt.Sprintf("%s and %s hold different data at index %d", other.Name, m.Name, m.HashIndex))
			}
		}
	}
	return faults
}

func (p *printer) printMembers(members []memberRecord) error {
	rows := [][]string{{"NAME", "ADDRESS", "ROLE", "HEALTH", "APPLIED", "LAG"}}
	for _, m := range members {
		row := []string{m.Name, m.Address, m.Role, "down", number(m.Applied), number(m.Lag)}
		if m.Healthy {
			row[3] = "ok"
		}
		if m.Hash != "" {
			row, rows[0] = append(row, fmt.Sprintf("%.16s@%d", m.Hash, m.HashIndex)), append(rows[0][:6], "HASH@INDEX")
		}
		rows = append(rows, row)
	}
	return p.print(members, rows...)
}

func memberCommand() *cobra.Command {
	member := &cobra.Command{
		Use: "member", Short: "List, remove and promote members, or move the leadership", Args: cobra.NoArgs,
		Long: "List, remove and promote members, or move the leadership.\n\nTo add a member, start it with park serve --join.",
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	acceptEarlyFlags(member)
	list := &cobra.Command{Use: "list", Short: "List the members", Args: takes(0, 0)}
	member.AddCommand(clientCommand(list, func(ctx context.Context, r *remote, _ []string) error {
		members, err := readMembers(ctx, r)
		if err != nil {
			return err
		}
		return r.printMembers(members)
	}))
	add := func(use, short string, args cobra.PositionalArgs, change func(*clientlib.Client, context.Context, string) error) {
		command := &cobra.Command{Use: use, Short: short, Args: args}
		member.AddCommand(clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
			if err := change(r.Client, ctx, strings.Join(args, "")); err != nil {
				return err
			}
			return r.print(map[string]bool{"ok": true})
		}))
	}
	add("remove NAME", "Take a member out of the cluster", takes(1, 1), (*clientlib.Client).RemoveMember)
	add("promote NAME", "Make an observer a voter", takes(1, 1), (*clientlib.Client).PromoteMember)
	add("transfer [NAME]", "Hand the leadership to this voter, or to any other", takes(0, 1), (*clientlib.Client).TransferLeadership)
	return member
}
