package commands

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/park/park/internal/sessions"
)

// An Option is a word that may follow a PARK command's values.
type Option uint8

// The options.
const (
	OptAfter Option = iota
	OptCount
	OptDelay
	OptFence
	OptForce
	OptHeartbeat
	OptIfAttempts
	OptIfCreated
	OptIfRevision
	OptIfVersion
	OptKeys
	OptName
	OptOnce
	OptOwner
	OptPermits
	OptPersist
	OptPolicy
	OptPrefix
	OptSequential
	OptSession
	OptShared
	OptStale
	OptTTL
	OptWait
	optionCount
)

func (o Option) String() string {
	return [optionCount]string{
		"AFTER", "COUNT", "DELAY", "FENCE", "FORCE", "HEARTBEAT", "IFATTEMPTS", "IFCREATED",
		"IFREVISION", "IFVERSION", "KEYS", "NAME", "ONCE", "OWNER", "PERMITS", "PERSIST", "POLICY", "PREFIX",
		"SEQUENTIAL", "SESSION", "SHARED", "STALE", "TTL", "WAIT",
	}[o]
}

// An optionSyntax is an option as one command takes it.
type optionSyntax struct {
	option Option
	word   string
	values []argument
}

func optionSyntaxOf(a argument) optionSyntax {
	s := optionSyntax{word: a.token, values: a.parts}
	if a.name != "" || a.choice {
		s.values = []argument{a}
	}
	for s.option.String() != a.token { // runs off the end if a syntax names an unknown option
		s.option++
	}
	return s
}

// maxMillis, a century, keeps every deadline far from overflowing.
const maxMillis = 100 * 365 * 24 * 60 * 60 * 1000

// numberRange returns the values that a PARK argument with this name may have, if it is a number.
func numberRange(a *argument) (lowest, highest int64, isNumber bool) {
	switch a.name {
	case "ms":
		if a.token == "WAIT" || a.token == "DELAY" {
			return 0, maxMillis, true
		}
		return 1, maxMillis, true
	case "n":
		return 1, math.MaxInt32, true
	case "version", "revision", "created", "token", "term", "session":
		return 0, math.MaxInt64, true
	}
	return 0, 0, false
}

func (a *argument) check(word string) error {
	label := a.token
	if label == "" {
		label = a.name
	}
	if a.choice {
		var words []string
		for _, part := range a.parts {
			if strings.EqualFold(word, part.token) {
				return nil
			}
			words = append(words, part.token)
		}
		return fmt.Errorf("%s must be one of %s, not %s", label, strings.Join(words, ", "), quote(word))
	}
	lowest, highest, isNumber := numberRange(a)
	if !isNumber {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%s must be a whole number, not %s", label, quote(word))
	case n < lowest:
		return fmt.Errorf("%s must be at least %d, not %s", label, lowest, clip(word))
	case n > highest || err != nil:
		return fmt.Errorf("%s must be at most %d, not %s", label, highest, clip(word))
	}
	return nil
}

// number reads a word that check has passed.
func number(word string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
	return n
}

// parseOptions checks a PARK command's arguments, and notes where each option is.
func (inv *Invocation) parseOptions() error {
	c := inv.Command
	for i := range min(c.shape.values, len(inv.Args)) {
		if err := c.arguments[i].check(inv.Args[i]); err != nil {
			return err
		}
		if c.arguments[i].repeated {
			return nil
		}
	}
	for i := c.shape.values; i < len(inv.Args); {
		word := inv.Args[i]
		known := slices.IndexFunc(c.shape.options, func(s optionSyntax) bool { return strings.EqualFold(s.word, word) })
		if known < 0 {
			return c.unknownOption(word)
		}
		s := &c.shape.options[known]
		if inv.Has(s.option) {
			return fmt.Errorf("%s is given twice", s.word)
		}
		if i++; i+len(s.values) > len(inv.Args) {
			return fmt.Errorf("%s lacks a value", s.word)
		}
		inv.optionAt[s.option] = uint8(i)
		for v := range s.values {
			if err := s.values[v].check(inv.Args[i]); err != nil {
				return err
			}
			i++
		}
	}
	return inv.checkCombinations()
}

func looksLikeHandle(word string) bool {
	_, secret, err := sessions.ParseHandle(word)
	return err == nil && len(secret) == secretLength
}

// quote shows a user's word in an error, unless it is a secret.
func quote(word string) string {
	if looksLikeHandle(word) {
		return "a session handle"
	}
	return "'" + clip(word) + "'"
}

func (c *Command) unknownOption(word string) error {
	if looksLikeHandle(word) {
		return errors.New("syntax error: a session handle must follow the word SESSION")
	}
	return fmt.Errorf("syntax error: %s has no option %s", c.Name, quote(word))
}

func (inv *Invocation) checkCombinations() error {
	for _, a := range inv.Command.arguments[inv.Command.shape.values:] {
		if a.token == "SESSION" && !a.optional && !inv.Has(OptSession) {
			return fmt.Errorf("%s needs SESSION", inv.Command.Name)
		}
	}
	switch {
	case inv.Has(OptTTL) && inv.Has(OptPersist):
		return errors.New("TTL and PERSIST cannot be combined")
	case inv.Has(OptShared) && inv.Has(OptPermits):
		return errors.New("SHARED and PERMITS cannot be combined")
	case inv.Has(OptHeartbeat) && !inv.Has(OptSession):
		return errors.New("HEARTBEAT needs SESSION; get one from PARK.SESSION OPEN")
	case inv.Has(OptOnce) && inv.Text(OptOnce) == "":
		return errors.New("ONCE needs an id that is not empty")
	}
	return nil
}

// Has reports whether the option was given.
func (inv *Invocation) Has(o Option) bool { return inv.optionAt[o] != 0 }

// Text returns the option's value, or "" if it was not given.
func (inv *Invocation) Text(o Option) string {
	if !inv.Has(o) {
		return ""
	}
	return inv.Args[inv.optionAt[o]]
}

// Number returns the option's value, or 0 if it was not given.
func (inv *Invocation) Number(o Option) int64 {
	if !inv.Has(o) {
		return 0
	}
	return number(inv.Text(o))
}

// NumberAt returns a PARK command's i-th argument, which its syntax makes a number.
func (inv *Invocation) NumberAt(i int) int64 { return number(inv.Args[i]) }

// Count returns COUNT, or no limit if it was not given.
func (inv *Invocation) Count() int {
	if !inv.Has(OptCount) {
		return math.MaxInt
	}
	return int(inv.Number(OptCount))
}
