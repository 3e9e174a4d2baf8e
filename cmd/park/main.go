// Park is a coordination server that speaks the Redis protocol, and its command line.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func main() { os.Exit(run(context.Background(), os.Args[1:])) }

func run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use: "park", Short: "Park is a coordination server that speaks the Redis protocol.",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(serveCommand())
	root.AddCommand(operationCommands()...)
	root.AddCommand(cutoverCommands()...)
	root.AddCommand(benchCommands()...)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "park:", err)
		return 1
	}
	return 0
}

// version is the tag or commit that Go stamps on the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
