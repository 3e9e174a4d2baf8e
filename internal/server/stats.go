package server

import (
	"sync/atomic"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
)

// stats count what this member's clients have done.
type stats struct {
	commands []atomic.Int64 // by Command.Index
}

func (s *stats) init(table *commands.Table) { s.commands = make([]atomic.Int64, len(table.All)) }

func (s *stats) count(command *commands.Command) { s.commands[command.Index].Add(1) }

// served is told of each pipeline once its replies are sent.
func (s *stats) served(commands int, began time.Time) {}

// applied is told of each entry.
func (s *stats) applied(*fsm.Result) {}

// settings are for INFO.
func (s *stats) settings() []setting {
	var total int64
	for i := range s.commands {
		total += s.commands[i].Load()
	}
	return []setting{numeric("total_commands_processed", total)}
}
