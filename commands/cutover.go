package commands

import (
	"errors"
	"fmt"
	"slices"

	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/values"
	"github.com/park/park/internal/wire"
)

func cutoverCommands() []Command {
	const report = "keys, clients (connected straight to Redis), left (keys that cannot be carried over, and why), left_count and pause"
	return []Command{
		{Name: "PARK.CUTOVER STATUS", Kind: Local, Summary: "Says how far the move from an upstream Redis has come.", Reply: "phase and copied"},
		{Name: "PARK.CUTOVER SURVEY", Syntax: "pattern", Kind: Local, Flags: Admin, Summary: "Says what a cutover would do, and changes nothing.", Reply: report},
		{
			Name: "PARK.CUTOVER RUN", Syntax: "pattern [FORCE]", Kind: Local, Flags: Admin, Reply: report,
			Summary: "Copies the matching keys from Redis and switches to them. Without FORCE, any client or key that would be left stops it.",
		},
		{Name: "PARK.CUTOVER ABANDON", Kind: Local, Flags: Admin, Summary: "Gives up the move, once no member has --upstream.", Reply: "OK"},
		{Name: "PARK.UPSTREAM", Syntax: "step attempt [arg...]", Flags: Internal | NoScript, run: stepCutover},
	}
}

// A Phase says where the cluster's plain keys are.
type Phase string

// The phases.
const (
	NoUpstream Phase = ""         // in Park
	Passing    Phase = "passing"  // in Redis
	Paused     Phase = "paused"   // in Redis, and being copied
	Switched   Phase = "switched" // in Park, for good
)

// A CutoverStep is one change of a Cutover.
type CutoverStep string

// The steps. Those after StepPause count only while their attempt is the one under way.
const (
	StepBegin   CutoverStep = "begin"
	StepAbandon CutoverStep = "abandon"
	StepPause   CutoverStep = "pause"
	StepDrained CutoverStep = "drained" // member
	StepCopy    CutoverStep = "copy"    // database, and a command that writes a key
	StepCount   CutoverStep = "count"   // keys copied so far
	StepSwitch  CutoverStep = "switch"  // the members that had drained when the copy began
	StepResume  CutoverStep = "resume"
)

// Command returns the step as a member sends it.
func (s CutoverStep) Command(attempt string, args ...string) []string {
	return append([]string{"PARK.UPSTREAM", string(s), attempt}, args...)
}

// A Cutover is the replicated state of a move from Redis.
type Cutover struct {
	Phase   Phase
	Attempt string
	// Drained are the members that have nothing under way in Redis.
	Drained []string
	Copied  int64
	Touched int64 // when the attempt last showed life, by the cluster clock
}

const cutoverKey = keyspace.Settings + "cutover"

// ReadCutover returns the state of the move.
func ReadCutover(tx *keyspace.Tx) Cutover {
	if tx.Empty(keyspace.Settings) {
		return Cutover{}
	}
	record, _ := tx.Get(cutoverKey)
	r := wire.Read(record)
	return Cutover{Phase: Phase(r.Text()), Attempt: r.Text(), Drained: r.Texts(nil), Copied: r.Int(), Touched: r.Int()}
}

// IsPlain reports whether the command is one that the upstream Redis answers until the cutover.
func (c *Command) IsPlain() bool {
	switch c.Group {
	case GroupKeys, GroupStrings, GroupHashes, GroupSets, GroupSortedSets, GroupLists, GroupScripting:
		return !c.IsPark()
	default:
		return c.Name == "PUBLISH" || c.Name == "WATCH"
	}
}

// BringsScript reports whether running the command in Park would store its first argument as a new script.
func (inv *Invocation) BringsScript(tx *keyspace.Tx) bool {
	isEval := inv.Command.Name == "EVAL" || inv.Command.Name == "EVAL_RO"
	if inv.Command.Name != "SCRIPT LOAD" && (!isEval || tx.Usage(keyspace.Scripts).Bytes >= maxEvalCacheBytes) {
		return false
	}
	_, stored := tx.Get(keyspace.Scripts + digestOf(inv.Args[0]))
	return !stored
}

// CheckBeforeCutover refuses a command that would let Park and Redis each grant one name.
func (c *Command) CheckBeforeCutover() error {
	if c.Name == "PARK.LOCK" || c.Name == "PARK.CAMPAIGN" || c.Name == "PARK.TOKEN" {
		return fmt.Errorf("%s is refused until `park cutover`: locks still live in the upstream Redis, which would not see this one", c.Name)
	}
	return nil
}

// checkCutover keeps a member without --upstream, and everyone during a copy, off Park's own keys.
func (c *Call) checkCutover() error {
	if c.Tx.Empty(keyspace.Settings) || (c.Command.Space() != LockSpace && c.Command.Space() != KeySpace && !c.Command.IsPlain()) {
		return nil
	}
	switch phase := ReadCutover(c.Tx).Phase; {
	case phase != Passing && phase != Paused, c.Command.Name == "SCRIPT LOAD":
		return nil
	case c.Command.IsPlain():
		return errors.New("until `park cutover`, plain keys live in the upstream Redis: they need a member with --upstream, and cannot share a transaction with PARK commands")
	}
	return c.Command.CheckBeforeCutover()
}

func stepCutover(c *Call) (err error) {
	state := ReadCutover(c.Tx)
	step, attempt, args := CutoverStep(c.Args[0]), c.Args[1], c.Args[2:]
	c.Out.OK()
	switch {
	case state.Phase == Switched:
		return errors.New("the cutover has been made already")
	case step == StepBegin && state.Phase != NoUpstream:
		return nil
	case step == StepBegin && (!c.Tx.Empty(keyspace.Keys) || !c.Tx.Empty(keyspace.Holders)):
		return errors.New("this cluster holds plain keys or locks of its own, which Redis would not see; empty it, or start it without --upstream")
	case step == StepBegin:
		state.Phase = Passing
	case state.Phase == NoUpstream:
		return errors.New("this cluster has no upstream Redis")
	case step == StepAbandon:
		c.dropCopies()
		c.Tx.Delete(cutoverKey)
		return nil
	case step == StepPause && state.Phase == Paused:
		return errors.New("another cutover is under way")
	case step == StepPause:
		state = Cutover{Phase: Paused, Attempt: attempt}
	case attempt != state.Attempt:
		return errors.New("the cutover stalled, so the members have gone back to Redis")
	case step == StepCopy:
		return c.copyKey(args)
	default:
		c.advanceCutover(&state, step, args)
	}
	c.Tx.Put(cutoverKey, c.Tx.Record().Text(string(state.Phase)).Text(state.Attempt).Texts(state.Drained).Int(state.Copied).Int(c.Tx.Now))
	return nil
}

func (c *Call) advanceCutover(state *Cutover, step CutoverStep, args []string) {
	switch step {
	case StepDrained:
		state.Drained = slices.Concat(state.Drained, args)
	case StepCount:
		state.Copied = number(args[0])
	case StepSwitch:
		state.Phase, state.Drained = Switched, args
		c.Tx.Emit(keyspace.Event{Type: keyspace.Flushed}) // Redis no longer tells clients what to drop from their caches
	default:
		*state = Cutover{Phase: Passing}
		c.dropCopies()
	}
}

// dropCopies loses nothing: a cluster with keys of its own never begins.
func (c *Call) dropCopies() {
	for db := range uint8(Databases) {
		values.Flush(c.Tx, db)
	}
}

// copyKey turns the call into the write that it carries, whose reply follows the step's own.
func (c *Call) copyKey(args []string) (err error) {
	if c.DB, err = ParseDatabase(args[0]); err != nil {
		return err
	}
	if c.Invocation, err = c.x.table.Parse(args[1:]); err != nil {
		return err
	}
	if err := c.checkLimits(); err != nil {
		return err
	}
	c.access = c.x.table.unrestricted
	return c.Command.run(c)
}
