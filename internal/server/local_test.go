package server

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/park/park/commands"
)

func TestLocalCommandsAndNoOthersHaveAHandlerHere(t *testing.T) {
	table := commands.NewTable()
	handlers := bindLocalHandlers(table)
	for _, command := range table.All {
		assert.Equal(t, command.Kind == commands.Local, handlers[command.Index] != nil, command.Name)
	}
}
