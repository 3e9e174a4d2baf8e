// Park is a coordination server that speaks the Redis protocol, and its command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/park/park/internal/supervise"
)

func main() { os.Exit(run(context.Background(), os.Args[1:])) }

func run(ctx context.Context, args []string) int {
	if isHelper, err := supervise.RunHelper(args); isHelper {
		return report(err)
	}
	logging.Disable() // go-redis would print each failed dial
	cobra.EnableCommandSorting, cobra.EnableCaseInsensitive = false, true

	root := rootCommand()
	understood := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !understood && exitCode(err) == exitFailure {
		err = usageError{err}
	}
	code := report(err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
	}
	return code
}

// report prints an error, and returns its exit code.
func report(err error) int {
	if _, passedOn := errors.AsType[exitStatus](err); err != nil && !passedOn {
		warn(err)
	}
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "park", Short: "Park is a coordination server that speaks the Redis protocol.",
		SilenceErrors: true, SilenceUsage: true, Version: version(),
	}
	acceptEarlyFlags(root)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Coordinate", lockCommand(), electCommand(), registerCommand())
	group("Read and write", getCommand(), setCommand(), delCommand(), lsCommand(), watchCommand())
	group("Run a cluster", serveCommand(), statusCommand(), memberCommand(), locksCommand(), sessionsCommand())
	group("Back up and recover", operationCommands()...)
	group("Move to Park", cutoverCommands()...)
	group("Measure", benchCommands()...)
	root.AddCommand(versionCommand())
	return root
}

// acceptEarlyFlags lets switches come before a verb, which cobra would otherwise take for their value.
func acceptEarlyFlags(parent *cobra.Command) {
	for _, name := range []string{"json", "tls"} {
		parent.Flags().Bool(name, false, "")
		parent.Flags().Lookup(name).Hidden = true
	}
}

// warn prints an error on stderr. Those of clientlib bring the program's name with them.
func warn(err error) {
	text := strings.NewReplacer(": park: ", ": ", "\npark: ", "\n").Replace(strings.TrimPrefix(err.Error(), "park: "))
	fmt.Fprintln(os.Stderr, "park:", printable(strings.TrimSpace(text)))
}

// version is the tag or commit that Go stamps on the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
