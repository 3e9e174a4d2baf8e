package commands

import (
	"slices"
	"strings"
)

// An argument is one node of a command's syntax.
type argument struct {
	name     string // of a value; empty for a bare token and for a group
	token    string // the word before it
	optional bool
	repeated bool
	choice   bool // parts are alternatives, not a sequence
	parts    []argument
}

// parseSyntax reads the notation of Command.Syntax:
//
//	value    a value; "key", "domain" and "name" (a lock's) are checked against ACLs
//	TOKEN    a word to type; the values after it are its own
//	[a]      optional
//	(a b)    a group
//	a|b      alternatives, inside brackets or a group
//	a...     one or more
func parseSyntax(syntax string) []argument {
	spaced := strings.NewReplacer("[", " [ ", "]", " ] ", "(", " ( ", ")", " ) ", "|", " | ", "...", " ... ")
	p := syntaxParser{strings.Fields(spaced.Replace(syntax))}
	return p.sequence()
}

type syntaxParser struct{ words []string }

func (p *syntaxParser) take(word string) bool {
	ok := len(p.words) > 0 && p.words[0] == word
	if ok {
		p.words = p.words[1:]
	}
	return ok
}

func (p *syntaxParser) sequence() []argument {
	var all []argument
	for len(p.words) > 0 && !strings.ContainsAny(p.words[0], "])|") {
		all = append(all, p.item())
	}
	return all
}

func (p *syntaxParser) item() (a argument) {
	word := p.words[0]
	p.words = p.words[1:]
	switch {
	case word == "[" || word == "(":
		a = p.alternatives()
		a.optional = word == "["
		p.words = p.words[1:]
	case isToken(word):
		var values []argument
		for len(p.words) > 0 && (p.words[0] == "(" || isValue(p.words[0])) {
			values = append(values, p.item())
		}
		if a = sequenceOf(values); a.token != "" {
			a = argument{parts: values}
		}
		a.token = word
	default:
		a.name = word
	}
	a.repeated = a.repeated || p.take("...")
	return a
}

func (p *syntaxParser) alternatives() argument {
	all := []argument{sequenceOf(p.sequence())}
	for p.take("|") {
		all = append(all, sequenceOf(p.sequence()))
	}
	if len(all) == 1 {
		return all[0]
	}
	return argument{choice: true, parts: all}
}

func sequenceOf(parts []argument) argument {
	if len(parts) == 1 {
		return parts[0]
	}
	return argument{parts: parts}
}

func isToken(word string) bool { return 'A' <= word[0] && word[0] <= 'Z' }
func isValue(word string) bool { return 'a' <= word[0] && word[0] <= 'z' }

// width returns the fewest words that the argument takes, and whether that is also the most.
func (a *argument) width() (fewest int, exact bool) {
	exact = !a.repeated
	var widths []int
	for i := range a.parts {
		n, partExact := a.parts[i].width()
		widths, exact = append(widths, n), exact && partExact
		fewest += n
	}
	if a.choice {
		fewest, exact = slices.Min(widths), exact && slices.Min(widths) == slices.Max(widths)
	}
	if a.name != "" {
		fewest++
	}
	if a.token != "" {
		fewest++
	}
	if a.optional {
		return 0, false
	}
	return fewest, exact
}

// A Space is a kind of thing that has a name.
type Space uint8

// The spaces. Keys and locks share their names; domains have their own.
const (
	NoSpace Space = iota
	KeySpace
	LockSpace
	DomainSpace
)

func spaceOf(c *Command, valueName string) Space {
	switch {
	case valueName == "key" || valueName == "newkey" || valueName == "source" || valueName == "destination":
		return KeySpace
	case valueName == "domain":
		return DomainSpace
	case valueName == "name" && c.IsPark():
		return LockSpace
	}
	return NoSpace
}

// A shape is what dispatch needs from a syntax. Positions count from the first argument.
type shape struct {
	fewest int
	exact  bool

	// The names are at first, first+step, ... last. A negative last counts from the end.
	space             Space
	first, last, step int

	// A PARK command has up to this many values, and then its options in any order.
	values  int
	options []optionSyntax
}

func shapeOf(c *Command) shape {
	var s shape
	s.fewest, s.exact = (&argument{parts: c.arguments}).width()
	for i, a := range c.arguments {
		if !s.addNames(c, i, a) {
			break
		}
	}
	for _, a := range c.arguments {
		switch {
		case !c.IsPark():
		case a.token == "" && !a.choice:
			s.values++
		case a.token == "":
			for _, alternative := range a.parts {
				s.options = append(s.options, optionSyntaxOf(alternative))
			}
		default:
			s.options = append(s.options, optionSyntaxOf(a))
		}
	}
	return s
}

// addNames notes whether the i-th argument is a name, and reports whether later ones have fixed positions.
func (s *shape) addNames(c *Command, i int, a argument) bool {
	if a.token != "" || a.optional || a.choice || a.name == "numkeys" { // the handler checks the keys that numkeys counts
		return false
	}
	name := a.name
	if len(a.parts) > 0 {
		name = a.parts[0].name
	}
	if space := spaceOf(c, name); space != NoSpace {
		if s.space == NoSpace {
			s.space, s.first = space, i
		}
		s.last, s.step = i, max(1, len(a.parts))
		if a.repeated {
			s.last = i - len(c.arguments)
		}
	}
	return !a.repeated
}
