package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/server"
)

func serveCommand() *cobra.Command {
	options := serveOptions{config: server.DefaultConfig()}
	command := &cobra.Command{
		Use: "serve", Short: "Run a server, alone or as a member of a cluster", Args: cobra.NoArgs,
		Long: "Run a server, alone or as a member of a cluster.\n\n" +
			"Each flag can come from the environment too: --max-value is PARK_MAX_VALUE.\n" +
			"The default user's password comes from PARK_PASSWORD, and the members' secret\nfrom PARK_CLUSTER_SECRET, or from files.",
		Example: "  park serve\n" +
			"  park serve --name n1 --listen 127.0.0.1:7379 --cluster n1=127.0.0.1:7379,n2=127.0.0.1:7380,n3=127.0.0.1:7381\n" +
			"  park serve --name n4 --listen 127.0.0.1:7382 --join 127.0.0.1:7379 --observer",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(flagsFromEnvironment(command.LocalNonPersistentFlags()), options.complete()); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			defer stop()
			relaxTimers()
			if !options.http.profiling {
				runtime.MemProfileRate = 0 // no one could read the samples
			}
			for {
				if err := options.serve(ctx); !errors.Is(err, cluster.ErrRestart) || ctx.Err() != nil {
					return err
				}
				options.config.Logger.Warn("restarting", "reason", cluster.ErrRestart)
			}
		},
	}
	options.declare(command.Flags())
	return command
}

func (o *serveOptions) serve(ctx context.Context) error {
	web, err := o.http.listen(&o.config)
	if err != nil {
		return err
	}
	defer web.close()
	s, err := server.Start(o.config)
	if err != nil {
		return err
	}
	web.serve(s)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	paceCollector(ctx) // only now: loading the data makes little garbage, and a fast-growing heap
	log := o.config.Logger
	log.Info("serving", slog.String("name", s.Name()), slog.String("address", s.Addr()), slog.String("data", o.config.DataDir))
	select {
	case <-ctx.Done():
		log.Info("stopping")
	case <-s.Failed():
	}
	web.close()
	return s.Close()
}
