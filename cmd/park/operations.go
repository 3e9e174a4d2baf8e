package main

import "github.com/spf13/cobra"

// operationCommands are the verbs that move a cluster's data.
func operationCommands() []*cobra.Command {
	return []*cobra.Command{backupCommand(), restoreCommand(), recoverCommand()}
}
