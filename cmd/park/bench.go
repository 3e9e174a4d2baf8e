package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/park/park/internal/bench"
)

func benchCommands() []*cobra.Command {
	command := &cobra.Command{
		Use: "bench [flags] [WORKLOAD...]", Short: "Measure a cluster's throughput and latency",
		Long: "Measure a cluster's throughput and latency, through the first member that answers.\n\n" +
			"It works under names that start with park-bench., and removes them. Other clients of\n" +
			"the cluster will feel the load. The workloads, all by default, are:\n",
		Example: "  park bench\n  park bench write read --clients 64 --value-size 1KiB --duration 10s --json",
	}
	for _, w := range bench.Workloads() {
		command.Long += fmt.Sprintf("\n  %-9s %s", w.Name, w.Summary)
		command.ValidArgs = append(command.ValidArgs, w.Name)
	}
	var config bench.Config
	var chosen []bench.Workload
	valueSize, flags := byteSize(100), command.Flags()
	flags.IntVar(&config.Clients, "clients", 16, "how many clients work at once")
	flags.Var(&valueSize, "value-size", "size of each value")
	flags.DurationVar(&config.Duration, "duration", 3*time.Second, "how long each workload runs")
	flags.IntVar(&config.Pipeline, "pipeline", 32, "writes in each round trip of the pipeline workload")
	command.Args = func(command *cobra.Command, names []string) error {
		config.ValueBytes = int(valueSize)
		if len(names) == 0 {
			names = slices.DeleteFunc(slices.Clone(command.ValidArgs), func(name string) bool { return name == "handoff" && config.Clients == 1 })
		}
		for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(names, " "), ",", " ")) {
			i := slices.Index(command.ValidArgs, strings.ToLower(name))
			if i < 0 {
				return fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(command.ValidArgs, ", "))
			}
			w := bench.Workloads()[i]
			if err := config.Check(w); err != nil {
				return err
			}
			chosen = append(chosen, w)
		}
		return nil
	}
	return []*cobra.Command{clientCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		// Each row is printed as it is measured, so the columns have fixed widths.
		if !r.json {
			fmt.Printf("%s, %d clients, %v values, %v each\n", r.Addr(), config.Clients, &valueSize, config.Duration)
			fmt.Printf("%-9s %10s %9s %9s %9s %9s %9s\n", "WORKLOAD", "PER SECOND", "P50 MS", "P90 MS", "P99 MS", "P99.9 MS", "MAX MS")
		}
		for _, w := range chosen {
			m, err := bench.Run(ctx, r.configFor(r.Addr()), w, config)
			if err != nil {
				return fmt.Errorf("%s: %w", w.Name, err)
			}
			row := fmt.Sprintf("%-9s %10.0f %9.2f %9.2f %9.2f %9.2f %9.2f", m.Workload, m.PerSecond, m.P50, m.P90, m.P99, m.P999, m.Max)
			if err := r.print(m, []string{row}); err != nil {
				return err
			}
		}
		return nil
	})}
}
