package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/park/park/clientlib"
)

type contenderRecord struct {
	Token   int64  `json:"token"`
	Mode    string `json:"mode"`
	Owner   string `json:"owner"`
	User    string `json:"user"`
	Address string `json:"address"`
	Session int64  `json:"session"`
	Age     int64  `json:"age"`
	TTL     int64  `json:"ttl"`
}

type lockRecord struct {
	Name    string            `json:"name"`
	Holders []contenderRecord `json:"holders"`
	Waiters []contenderRecord `json:"waiters"`
}

func locksCommand() *cobra.Command {
	command := &cobra.Command{Use: "locks [flags] [PREFIX]", Short: "List locks and elections, with their holders and waiters", Args: takes(0, 1)}
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		names, err := allNames(ctx, r.Locks, strings.Join(args, ""))
		if err != nil {
			return err
		}
		infos, err := lockInfos(ctx, r, names)
		if err != nil {
			return err
		}
		records, rows := []lockRecord{}, [][]string{{"LOCK", "STATE", "MODE", "TOKEN", "OWNER", "USER", "SESSION", "AGE", "TTL"}}
		describe := func(name, state string, contenders []clientlib.Contender) []contenderRecord {
			described := make([]contenderRecord, len(contenders))
			for i, c := range contenders {
				described[i] = contenderRecord{c.Token, c.Mode, c.Owner, c.User, c.Address, c.Session, c.Age.Milliseconds(), c.TTL.Milliseconds()}
				rows = append(rows, []string{name, state, c.Mode, numberOrDash(c.Token), c.Owner, c.User, numberOrDash(c.Session), span(c.Age), span(c.TTL)})
			}
			return described
		}
		for i, info := range infos {
			name := names[i]
			if len(info.Holders)+len(info.Waiters) > 0 { // or it was released meanwhile
				records = append(records, lockRecord{name, describe(name, "held", info.Holders), describe(name, "waiting", info.Waiters)})
			}
		}
		return r.print(records, rows...)
	})
}

// lockInfos asks for many locks at a time, since reads that arrive together share one question to the leader.
func lockInfos(ctx context.Context, r *remote, names []string) ([]clientlib.LockInfo, error) {
	const askers = 32
	infos := make([]clientlib.LockInfo, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for first := range askers {
		group.Go(func() (err error) {
			for i := first; i < len(names) && err == nil; i += askers {
				infos[i], err = r.LockInfo(ctx, names[i])
			}
			return err
		})
	}
	return infos, group.Wait()
}

type sessionRecord struct {
	ID        int64           `json:"id"`
	Name      string          `json:"name"`
	User      string          `json:"user"`
	Address   string          `json:"address"`
	TTL       int64           `json:"ttl"`
	Remaining int64           `json:"remaining"`
	Age       int64           `json:"age"`
	Holdings  []holdingRecord `json:"holdings,omitzero"`
}

type holdingRecord struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func sessionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "sessions [flags] [ID]", Short: "List the sessions, or show what one holds", Args: takes(0, 1)}
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		if len(args) > 0 {
			return showSession(ctx, r, args[0])
		}
		sessions, err := r.Sessions(ctx)
		if err != nil {
			return err
		}
		records, rows := describeSessions(sessions...)
		return r.print(records, rows...)
	})
}

func describeSessions(sessions ...clientlib.SessionSummary) ([]sessionRecord, [][]string) {
	records, rows := []sessionRecord{}, [][]string{{"ID", "NAME", "USER", "ADDRESS", "AGE", "TTL", "REMAINING"}}
	for _, s := range sessions {
		records = append(records, sessionRecord{
			ID: s.ID, Name: s.Name, User: s.User, Address: s.Address,
			TTL: s.TTL.Milliseconds(), Remaining: s.Remaining.Milliseconds(), Age: s.Age.Milliseconds(),
		})
		rows = append(rows, []string{number(s.ID), s.Name, s.User, s.Address, span(s.Age), span(s.TTL), span(s.Remaining)})
	}
	return records, rows
}

func showSession(ctx context.Context, r *remote, text string) error {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil { // it is not shown, since it may be a whole handle, which is a secret
		return usagef("a session's ID is a number: the part of its handle before the dash")
	}
	info, err := r.SessionInfo(ctx, id)
	if errors.Is(err, clientlib.ErrNoSession) {
		return fmt.Errorf("session %d: %w", id, errNotFound)
	} else if err != nil {
		return err
	}
	records, rows := describeSessions(info.SessionSummary)
	record := records[0]
	record.Holdings, rows = []holdingRecord{}, append(rows, nil)
	add := func(kind, name string) {
		record.Holdings, rows = append(record.Holdings, holdingRecord{kind, name}), append(rows, []string{kind, name})
	}
	for _, node := range info.Nodes {
		add("node", node.Domain+"/"+node.Name)
	}
	for _, lock := range info.Locks {
		add("lock", lock.Name)
	}
	for _, claim := range info.Claims {
		add("claim", claim.Domain+"/"+claim.Name)
	}
	for _, wait := range info.Waits {
		add("wait", wait.Name)
	}
	return r.print(record, rows...)
}

func versionCommand() *cobra.Command {
	var p printer
	command := &cobra.Command{
		Use: "version", Short: "Print the version of this program", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			record := map[string]string{"version": version(), "go": runtime.Version(), "platform": platform}
			return p.print(record, []string{fmt.Sprintf("park %s (%s, %s)", version(), runtime.Version(), platform)})
		},
	}
	p.declare(command.Flags())
	return command
}
