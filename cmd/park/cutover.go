package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/park/park/clientlib"
)

type cutoverOptions struct {
	match                  string
	dryRun, force, abandon bool
}

func cutoverCommands() []*cobra.Command {
	var o cutoverOptions
	command := &cobra.Command{
		Use: "cutover", Short: "Copy the keys of the upstream Redis, and switch the cluster to them", Args: cobra.NoArgs,
		Long: "Pause the traffic that members pass to their --upstream, copy its keys with their TTLs,\n" +
			"and switch the whole cluster in one step. The data in Redis is never changed.",
		Example: "  park cutover --dry-run\n  park cutover --match 'lock:*'",
	}
	flags := command.Flags()
	flags.StringVar(&o.match, "match", "*", "copy only the keys that match this `pattern`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only say what would be copied, and what stands in the way")
	flags.BoolVar(&o.force, "force", false, "go on although clients are still on Redis, or keys cannot be carried over")
	flags.BoolVar(&o.abandon, "abandon", false, "give up the move, after restarting every member without --upstream")
	command.MarkFlagsMutuallyExclusive("abandon", "dry-run")
	return []*cobra.Command{clientCommand(command, o.run)}
}

func (o *cutoverOptions) run(ctx context.Context, r *remote, _ []string) error {
	if o.abandon {
		return r.AbandonCutover(ctx)
	}
	if o.match == "" {
		return usagef("--match is empty, so nothing would be copied")
	}
	survey, err := r.SurveyCutover(ctx, o.match)
	switch {
	case err != nil:
		return err
	case o.dryRun:
		return printCutover(r, survey, fmt.Sprintf("%d keys would be copied.", survey.Keys))
	}
	for _, row := range obstacles(survey) {
		fmt.Fprintln(os.Stderr, row[0])
	}
	if len(survey.Clients)+len(survey.Left) > 0 && !o.force {
		return errors.New("nothing was changed; move those clients and exclude those keys with --match, or go on with --force")
	}
	fmt.Fprintf(os.Stderr, "Pausing to copy %d keys.\n", survey.Keys)
	watching, stop := context.WithCancel(ctx)
	go showCopied(watching, r, survey.Keys)
	report, err := r.Cutover(ctx, o.match, o.force)
	stop()
	if errors.Is(err, clientlib.ErrUncertain) {
		return fmt.Errorf("%w; the cluster is wholly before or wholly after, and running park cutover again says which", err)
	}
	if err != nil {
		return err
	}
	return printCutover(r, report, fmt.Sprintf("Switched to Park with %d keys, after a pause of %v.", report.Keys, report.Pause))
}

func showCopied(ctx context.Context, r *remote, total int64) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		if phase, copied, _ := r.CutoverStatus(ctx); phase == "paused" && copied > 0 {
			fmt.Fprintf(os.Stderr, "Copied %d of %d keys.\n", copied, total)
		}
	}
}

func obstacles(report clientlib.CutoverReport) (rows [][]string) {
	for _, client := range report.Clients {
		rows = append(rows, []string{"Still connected to Redis: " + printable(client)})
	}
	for _, key := range report.Left {
		rows = append(rows, []string{"Cannot be carried over: " + printable(key)})
	}
	if more := report.LeftCount - int64(len(report.Left)); more > 0 {
		rows = append(rows, []string{fmt.Sprintf("Cannot be carried over: %d more keys", more)})
	}
	return rows
}

func printCutover(r *remote, report clientlib.CutoverReport, outcome string) error {
	return r.print(struct {
		Keys      int64    `json:"keys"`
		Clients   []string `json:"clients"`
		Left      []string `json:"left"`
		LeftCount int64    `json:"left_count"`
		Pause     int64    `json:"pause"`
	}{report.Keys, report.Clients, report.Left, report.LeftCount, report.Pause.Milliseconds()}, append(obstacles(report), []string{outcome})...)
}
