package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/park/park/internal/backup"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/server"
)

// directoryCommand makes command a verb that works on a data directory while no server does.
func directoryCommand(command *cobra.Command, usage string, action func(dir string, args []string) error) *cobra.Command {
	flags := pflag.NewFlagSet("directory", pflag.ContinueOnError)
	dir := flags.String("data", server.DefaultConfig().DataDir, usage+" (PARK_DATA)")
	command.Flags().AddFlagSet(flags)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := flagsFromEnvironment(flags); err != nil {
			return usageError{err}
		}
		if *dir == "" {
			return usagef("--data is empty")
		}
		if err := action(*dir, args); err != nil {
			return err
		}
		_, err := fmt.Printf("Now start it with park serve --data %s. Other members join it on empty directories.\n", cell(*dir))
		return err
	}
	return command
}

func describePosition(p keyspace.Position) string {
	return fmt.Sprintf("revision %d of %s", p.Revision, time.UnixMilli(p.Wall).UTC().Format(time.DateTime+" MST"))
}

func restoreCommand() *cobra.Command {
	return directoryCommand(&cobra.Command{
		Use: "restore [flags] FILE", Short: "Make a backup the start of a new cluster", Args: takes(1, 1),
		Long: "Make a backup the start of a new cluster. Restore it on one member only.\n\n" +
			"Sessions, locks and waits end, and new tokens are above all earlier ones.\nWith - as FILE, the backup comes from stdin.",
		Example: "  park restore --data park-data park.backup\n  park serve --data park-data",
	}, "new or empty `directory` to restore into", func(dir string, args []string) error {
		position, err := cluster.Restore(dir, func() (*keyspace.Store, error) { return readBackup(args[0]) })
		if err == nil {
			_, err = fmt.Printf("Restored %s.\n", describePosition(position))
		}
		return err
	})
}

func readBackup(path string) (store *keyspace.Store, err error) {
	file := os.Stdin
	if path != standardStream {
		if file, err = os.Open(path); err != nil { //nolint:gosec // the user named it
			return nil, err
		}
		defer file.Close()
	}
	read := newProgress("read", 0)
	defer read.end()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		read.total = info.Size()
	}
	if store, err = backup.Read(io.TeeReader(file, read)); err != nil {
		return nil, fmt.Errorf("cannot restore %s: %w", file.Name(), err)
	}
	return store, nil
}

const recoveryWarning = `This makes %s the only member of a new cluster. Its data ends at %s.

  - Writes that only the other members had are lost for good, even acknowledged ones.
  - Writes that were never acknowledged may take effect.
  - Every session, lock and wait ends. New tokens are above all earlier ones.
  - The other members must never run on their old data again, or there will be two clusters.

If a majority of the voters can be brought back, do that instead.
`

func recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "recover", Short: "Bring back a cluster that has lost its majority for good", Args: takes(0, 0),
		Long: "Bring back a cluster that has lost its majority for good. Stop every member, and\n" +
			"run this on the one whose data is the newest. It says what may be lost, and asks first.",
		Example: "  park recover --data park-data\n  park serve --data park-data",
	}
	agreed := command.Flags().Bool("yes", false, "do not ask")
	return directoryCommand(command, "`directory` of the stopped member", func(dir string, _ []string) error {
		return cluster.Recover(dir, func(s cluster.Survivor) error {
			fmt.Fprintf(os.Stderr, recoveryWarning, cell(s.Name), describePosition(s.Position))
			if *agreed {
				return nil
			}
			fmt.Fprint(os.Stderr, "Type yes to go on: ")
			answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // an answer may end with the input
			if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
				fmt.Fprintln(os.Stderr)
				return errors.New("nothing was changed; to recover, answer yes or give --yes")
			}
			return nil
		})
	})
}
