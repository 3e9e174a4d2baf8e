package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/park/park/internal/atomicfile"
	"github.com/park/park/internal/backup"
)

// standardStream, as a file's name, is stdin or stdout.
const standardStream = "-"

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup [flags] FILE", Short: "Save a consistent copy of a running cluster's data", Args: takes(1, 1),
		Long: "Save a consistent copy of a running cluster's data. It needs an administrator.\n\n" +
			"FILE is replaced only by a complete backup, and only its owner can read it.\nWith - as FILE, the backup goes to stdout.",
		Example: "  park backup --addr 127.0.0.1:7379 park.backup",
	}
	return clientCommand(command, func(ctx context.Context, r *remote, args []string) error {
		path, received := args[0], newProgress("received", 0)
		save := func(w io.Writer) error {
			defer received.end()
			return backup.Write(w, func(snapshot io.Writer) error { return r.Backup(ctx, io.MultiWriter(snapshot, received)) })
		}
		if path == standardStream {
			if isatty.IsTerminal(os.Stdout.Fd()) {
				return usagef("a backup is not text: name a file, or redirect stdout")
			}
			return save(os.Stdout)
		}
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file, so a backup cannot replace it", path)
		}
		if err := atomicfile.Write(path, save); err != nil {
			if failure, ok := errors.AsType[*os.PathError](err); ok { // it would name the temporary file
				return fmt.Errorf("cannot write %s: %w", path, failure.Err)
			}
			return err
		}
		return r.print(struct {
			File  string `json:"file"`
			Bytes int64  `json:"bytes"`
		}{path, received.done}, []string{fmt.Sprintf("Saved %s of data in %s.", humanize.IBytes(uint64(received.done)), path)})
	})
}
