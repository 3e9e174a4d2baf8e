package commands

import "iter"

// An Invocation is a command with arguments that fit its syntax. The options of a PARK
// command are parsed; a Redis command's handler parses its own, to fail as Redis does.
type Invocation struct {
	Command *Command
	Words   []string // as sent
	Args    []string // the words after the name

	optionAt [optionCount]uint8 // the position in Args after each option's word, or 0
}

// Parse checks one command, which has at least one word.
func (t *Table) Parse(words []string) (Invocation, error) {
	c, err := t.resolve(words)
	if err != nil {
		return Invocation{}, err
	}
	inv := Invocation{Command: c, Words: words, Args: words[c.nameWords():]}
	if len(inv.Args) < c.shape.fewest || (c.shape.exact && len(inv.Args) > c.shape.fewest) {
		return inv, c.wrongArity()
	}
	if c.IsPark() {
		err = inv.parseOptions()
	}
	return inv, err
}

// Kind is the path that this invocation takes, which its options can change.
func (inv *Invocation) Kind() Kind {
	switch {
	case inv.Has(OptStale):
		return Instant
	case inv.Has(OptOnce):
		return Write
	}
	return inv.Command.Kind
}

// MayWait reports whether the reply can take longer than a trip through the log.
func (inv *Invocation) MayWait() bool { return inv.Has(OptWait) || inv.Command.Has(Blocks) }

// Topic names the channel whose events may end the wait of a Read.
func (inv *Invocation) Topic() string { return inv.Command.topic(inv.Args) }

// ForLog returns the words to put in the log.
func (inv *Invocation) ForLog() ([]string, error) {
	if inv.Command.rewrite == nil {
		return inv.Words, nil
	}
	return inv.Command.rewrite(inv.Words)
}

// Space says what Names yields.
func (c *Command) Space() Space { return c.shape.space }

// Names yields the keys, locks or domains that the command acts on.
func (inv *Invocation) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		s := &inv.Command.shape
		last := s.last
		if last < 0 {
			last += len(inv.Args)
		}
		for i := s.first; s.space != NoSpace && i <= last; i += s.step {
			if !yield(inv.Args[i]) {
				return
			}
		}
	}
}

// FirstName returns the first of Names, or "".
func (inv *Invocation) FirstName() string {
	for name := range inv.Names() {
		return name
	}
	return ""
}
