package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/park/park/clientlib"
	"github.com/park/park/internal/lease"
	"github.com/park/park/internal/supervise"
)

const minTTL = 200 * time.Millisecond

func lockCommand() *cobra.Command {
	var terms lease.Terms
	line := commandLine{least: 1, most: 1, needsProgram: true}
	command := &cobra.Command{
		Use: "lock [flags] NAME -- COMMAND...", Short: "Run a command while holding a lock", Args: line.parse,
		Long: "Run a command while holding a lock, and exit with its status.\n\n" +
			"The command gets the fencing token in PARK_TOKEN. If the lock may be lost, its\n" +
			"process group is stopped before the lock can go to another, and park exits with 76.\n" +
			"If another holds the lock, park exits with 75.",
		Example: "  park lock --wait 5m migrations -- ./migrate up\n  park lock --at-least 1m nightly-report -- ./report",
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("permits") && terms.Permits < 1 {
				return usagef("--permits must be at least 1, not %d", terms.Permits)
			}
			if terms.AtLeast < 0 {
				return usagef("--at-least cannot be negative, as %v is", terms.AtLeast)
			}
			return nil
		},
	}
	declareTerms(command.Flags(), &terms)
	command.Flags().IntVar(&terms.Permits, "permits", 0, "let up to `N` commands hold the lock at once")
	command.Flags().DurationVar(&terms.AtLeast, "at-least", 0, "keep the lock taken this long, even after park has exited")
	return clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		terms.Name = line.words[0]
		held, err := lease.Lock(ctx, r.Client, terms)
		if err != nil {
			return err
		}
		return runUnder(ctx, held, terms, line.program)
	})
}

func electCommand() *cobra.Command {
	terms := lease.Terms{Wait: lease.Forever}
	line := commandLine{least: 1, most: 2}
	var follow bool
	command := &cobra.Command{
		Use: "elect [flags] NAME [VALUE] [-- COMMAND...]", Short: "Stand in an election, or show its leader", Args: line.parse,
		Long: "Stand in an election, or show its leader.\n\n" +
			"With a command, wait to be elected and run it as park lock does. With only a VALUE,\n" +
			"lead until stopped. With neither, show the leader.",
		Example: "  park elect scheduler 10.0.0.5:8080 -- ./scheduler\n  park elect --follow scheduler",
	}
	declareTerms(command.Flags(), &terms)
	command.Flags().BoolVar(&follow, "follow", false, "show the leader, and again after each change")
	return clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		terms.Name = line.words[0]
		switch stands := len(line.words) > 1 || line.program != nil; {
		case stands && follow:
			return usagef("--follow takes no value and no command")
		case !stands:
			return showLeader(ctx, r, terms.Name, follow)
		}
		value := line.word(1, terms.Owner)
		held, err := lease.Campaign(ctx, r.Client, terms, value)
		if err != nil {
			return err
		}
		if line.program != nil {
			return runUnder(ctx, held, terms, line.program)
		}
		if err := r.printLeader(clientlib.Leader{Value: value, Term: held.Token}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-held.Context.Done():
		}
		return held.Release()
	})
}

func showLeader(ctx context.Context, r *remote, name string, follow bool) error {
	if !follow {
		leader, err := r.Leader(ctx, name)
		if err != nil {
			return err
		}
		return r.printLeader(leader)
	}
	for leader, err := range r.Observe(ctx, name) {
		if err == nil {
			err = r.printLeader(leader)
		}
		if err != nil {
			return unlessStopped(ctx, err)
		}
	}
	return nil
}

func (p *printer) printLeader(leader clientlib.Leader) error {
	row := []string{number(leader.Term), leader.Value}
	if leader.Term == 0 {
		row[1] = "(no leader)"
	}
	return p.print(struct {
		Term int64 `json:"term"`
		valueRecord
	}{leader.Term, valueOf(leader.Value)}, row)
}

func registerCommand() *cobra.Command {
	var terms lease.Terms
	line := commandLine{least: 2, most: 3}
	command := &cobra.Command{
		Use: "register [flags] SERVICE INSTANCE [VALUE] [-- COMMAND...]", Short: "Announce an instance of a service while it runs", Args: line.parse,
		Long: "Announce an instance of a service until the command ends, or park is stopped.\n\n" +
			"It is a heartbeat node in the domain SERVICE, and comes back after an outage.\nVALUE is INSTANCE by default.",
		Example: "  park register web web-1 10.0.0.5:8080 -- ./web --port 8080\n  park ls web",
	}
	declareSession(command.Flags(), &terms)
	return clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		service, instance := line.words[0], line.words[1]
		registration, err := r.Register(ctx, service, instance, line.word(2, instance), clientlib.SessionConfig{TTL: terms.TTL, Name: terms.Owner})
		if err != nil {
			return err
		}
		if line.program != nil {
			exit, err := supervise.Job{Args: line.program, Grace: terms.TTL / 5}.Run(ctx)
			return conclude(exit, err, registration.Close)
		}
		record := map[string]string{"service": service, "instance": instance}
		if err := r.print(record, []string{"registered " + service + "/" + instance}); err != nil {
			return err
		}
		<-ctx.Done()
		return registration.Close()
	})
}

// runUnder asks the program to stop with 30% of the TTL left, and kills it with 10% left.
func runUnder(ctx context.Context, held *lease.Lease, terms lease.Terms, program []string) error {
	exit, err := supervise.Job{
		Args: program, Env: []string{"PARK_LOCK=" + terms.Name, "PARK_TOKEN=" + number(held.Token)},
		Lease: held.Context, Grace: terms.TTL / 5,
		Deadline: func() time.Time { return held.Expiry().Add(-terms.TTL / 10) },
	}.Run(ctx)
	if errors.Is(err, supervise.ErrExpired) {
		err = fmt.Errorf("%w: %s: %w", clientlib.ErrLost, terms.Name, err)
	}
	return conclude(exit, err, held.Release)
}

// conclude releases what a program ran under, and passes its status on unless that was lost.
func conclude(exit supervise.Exit, err error, release func() error) error {
	released := release()
	switch {
	case err != nil:
		return err
	case errors.Is(released, clientlib.ErrLost):
		return released
	case released != nil:
		warn(fmt.Errorf("the release failed, so the lease is left to expire: %w", released))
	}
	if exit.Interrupted {
		supervise.PassOnInterrupt()
	}
	return exitStatus(exit.Status)
}

func declareSession(flags *pflag.FlagSet, terms *lease.Terms) {
	host, _ := os.Hostname() // it is only a label
	terms.TTL, terms.Owner = 10*time.Second, host+":"+strconv.Itoa(os.Getpid())
	flags.Var((*ttlFlag)(&terms.TTL), "ttl", "how long the lease outlives a dead or cut-off park")
	flags.StringVar(&terms.Owner, "owner", terms.Owner, "`label` that operators see")
	flags.Lookup("owner").DefValue = "HOST:PID"
}

func declareTerms(flags *pflag.FlagSet, terms *lease.Terms) {
	declareSession(flags, terms)
	flags.Var((*waitFlag)(&terms.Wait), "wait", "how long to wait for a turn: 0, a time such as 30s, or forever")
}

type ttlFlag time.Duration

func (f *ttlFlag) Set(text string) error {
	d, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || d < minTTL {
		return fmt.Errorf("it must be a time of at least %v, such as 10s", minTTL)
	}
	*f = ttlFlag(d)
	return nil
}

func (f *ttlFlag) String() string { return time.Duration(*f).String() }
func (f *ttlFlag) Type() string   { return "duration" }

type waitFlag time.Duration

func (f *waitFlag) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	d, err := time.ParseDuration(text)
	if text == "forever" {
		d = lease.Forever
	} else if err != nil || d < 0 {
		return errors.New("it must be 0, a time such as 30s, or forever")
	}
	*f = waitFlag(d)
	return nil
}

func (f *waitFlag) String() string {
	if time.Duration(*f) == lease.Forever {
		return "forever"
	}
	return time.Duration(*f).String()
}

func (f *waitFlag) Type() string { return "duration" }
