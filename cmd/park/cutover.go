package main

import "github.com/spf13/cobra"

func cutoverCommands() []*cobra.Command { return nil }
