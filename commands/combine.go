package commands

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/park/park/internal/acl"
	"github.com/park/park/internal/values"
)

func combineCommands() []Command {
	const syntax = "destination numkeys key... [WEIGHTS weight...] [AGGREGATE (SUM|MIN|MAX)]"
	return []Command{
		{Name: "ZINTERSTORE", Syntax: syntax, Flags: Grows, run: storeCombined(intersection), Summary: "Stores the members that all the sorted sets have."},
		{Name: "ZUNIONSTORE", Syntax: syntax, Flags: Grows, run: storeCombined(union), Summary: "Stores the members that any of the sorted sets has."},
	}
}

// An input is a set or a sorted set to combine with others.
type input struct {
	*values.Key
	weight float64
}

func (in input) score(m values.Member) float64 {
	if in.Kind == values.Set {
		return in.weight
	}
	return float64(m.Score * in.weight) // the conversion forbids fusing, which only some processors do
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

type (
	aggregate   func(total, score float64) float64
	combination func([]input, aggregate) []values.Member
)

func addScores(total, score float64) float64 { return zeroIfNaN(total + score) }

func lowerScore(total, score float64) float64 {
	if score < total {
		return score
	}
	return total
}

func higherScore(total, score float64) float64 { return -lowerScore(-total, -score) }

// smallestFirst is Redis's order too, so sums round alike.
func smallestFirst(inputs []input) {
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(a.Len, b.Len) })
}

func intersection(inputs []input, add aggregate) []values.Member {
	smallestFirst(inputs)
	members := inputs[0].AllMembers()
	for i, m := range members {
		members[i].Score = zeroIfNaN(inputs[0].score(m))
	}
	for _, in := range inputs[1:] {
		kept := members[:0]
		for _, m := range members {
			if other, shared := in.Member(m.Name); shared {
				m.Score = add(m.Score, in.score(other))
				kept = append(kept, m)
			}
		}
		members = kept
	}
	return members
}

func union(inputs []input, add aggregate) (members []values.Member) {
	smallestFirst(inputs)
	positions := map[string]int{}
	for _, in := range inputs {
		for _, m := range in.AllMembers() {
			m.Score = zeroIfNaN(in.score(m))
			if i, seen := positions[m.Name]; seen {
				members[i].Score = add(members[i].Score, m.Score)
			} else {
				positions[m.Name], members = len(members), append(members, m)
			}
		}
	}
	return members
}

func difference(inputs []input, _ aggregate) []values.Member {
	return slices.DeleteFunc(inputs[0].AllMembers(), func(m values.Member) bool {
		return slices.ContainsFunc(inputs[1:], func(in input) bool {
			_, shared := in.Member(m.Name)
			return shared
		})
	})
}

func storeCombined(combine combination) func(*Call) error {
	return func(c *Call) error {
		inputs, err := c.countedInputs()
		if err != nil {
			return err
		}
		add, err := parseCombineOptions(c.Args[2+len(inputs):], inputs)
		if err != nil {
			return err
		}
		return c.storeMembers(values.SortedSet, combine(inputs, add))
	}
}

func (c *Call) countedInputs() ([]input, error) {
	count, err := parseInteger(c.Args[1])
	switch {
	case err != nil:
		return nil, err
	case count < 1:
		return nil, fmt.Errorf("at least 1 input key is needed for '%s' command", c.Command.ID())
	case count > int64(len(c.Args)-2):
		return nil, errSyntax
	}
	inputs := make([]input, count)
	for i := range inputs {
		if err := c.require(acl.Read, c.Args[2+i]); err != nil {
			return nil, err
		}
		k, err := c.keyToRead(c.Args[2+i], values.SortedSet)
		if err != nil && k.Kind != values.Set {
			return nil, err
		}
		inputs[i] = input{k, 1}
	}
	return inputs, nil
}

// parseCombineOptions also gives the inputs their weights.
func parseCombineOptions(words []string, inputs []input) (add aggregate, err error) {
	for add = addScores; len(words) > 0; {
		switch option := strings.ToUpper(words[0]); {
		case option == "WEIGHTS" && len(words) > len(inputs):
			for i := range inputs {
				if inputs[i].weight, err = parseScore(words[1+i]); err != nil {
					return nil, redisError("weight value is not a float")
				}
			}
			words = words[1+len(inputs):]
		case option == "AGGREGATE" && len(words) > 1:
			if add = (map[string]aggregate{"SUM": addScores, "MIN": lowerScore, "MAX": higherScore})[strings.ToUpper(words[1])]; add == nil {
				return nil, errSyntax
			}
			words = words[2:]
		default:
			return nil, errSyntax
		}
	}
	return add, nil
}
