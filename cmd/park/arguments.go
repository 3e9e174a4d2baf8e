package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/park/park/internal/supervise"
)

// takes accepts from least to most arguments, and otherwise shows what the verb expects.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: %s", command.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], command.UseLine())
		}
		return nil
	}
}

// A commandLine is a verb's own words, and the program that follows --.
type commandLine struct {
	least, most  int
	needsProgram bool

	words, program []string
}

func (l *commandLine) parse(command *cobra.Command, args []string) error {
	l.words = args
	dash := command.ArgsLenAtDash()
	if dash >= 0 {
		l.words, l.program = args[:dash], args[dash:]
	}
	if err := takes(l.least, l.most)(command, l.words); err != nil {
		return err
	}
	if len(l.program) > 0 {
		return supervise.Find(l.program[0]) // before a long wait for a lock
	}
	if dash >= 0 || l.needsProgram {
		return errors.New("a command must follow --")
	}
	return nil
}

func (l *commandLine) word(i int, otherwise string) string {
	if i < len(l.words) {
		return l.words[i]
	}
	return otherwise
}
