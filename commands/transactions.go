package commands

import (
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/resp"
)

func transactionCommands() []Command {
	return []Command{
		{Name: "MULTI", Kind: Local, Summary: "Starts a transaction. Nothing waits inside one."},
		{
			Name: "EXEC", Kind: Local,
			Summary: "Runs a transaction. An error from a PARK command undoes all of it; an error from any other is only that command's reply.",
		},
		{Name: "DISCARD", Kind: Local, Summary: "Drops a transaction."},
		{Name: "WATCH", Syntax: "key...", Kind: Local, Summary: "Makes the next EXEC do nothing, and answer nil, if any of these keys changes first."},
		{Name: "UNWATCH", Kind: Local, Flags: NoScript, run: unwatch, Summary: "Forgets the watched keys."},
		{Name: unchangedCommand, Syntax: "database watched version revision", Flags: Internal | NoScript},
	}
}

func (x *Executor) runTransaction(tx *keyspace.Tx, req *Request, out *resp.Writer) {
	queued, unchanged := x.checkWatches(tx, req.Commands)
	if !unchanged {
		out.NullArray()
		return
	}
	start, written, weight := x.beginStep(tx), out.Len(), out.Weight
	out.Array(len(queued))
	for i, words := range queued {
		x.call = Call{Tx: tx, Out: out, Request: req, x: x}
		err := x.call.execute(words)
		if command := x.call.Command; err != nil && (command == nil || !command.IsPark()) {
			out.Error(err)
			err = nil
		}
		if err == nil && len(queued) > 1 {
			err = checkGathered(out, weight)
		}
		if err != nil {
			x.rollback(tx, start)
			out.Truncate(written)
			out.Error(Aborted(i, x.call.Command, err))
			return
		}
	}
}

// Aborted is EXEC's error for a command that failed after some others.
func Aborted(after int, command *Command, err error) error {
	return resp.ExecAbort.Errorf("command %d (%s) failed, so nothing was applied: %s", after+1, command.Name, resp.TextOf(err))
}
