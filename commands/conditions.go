package commands

import (
	"strings"

	"github.com/park/park/internal/values"
)

// A condition is NX, XX, IFEQ or IFNE. The zero condition always holds.
type condition struct{ word, operand string }

func (cond condition) holds(k *values.Key) (bool, error) {
	exists := k.Kind != values.None
	switch cond.word {
	case "NX":
		return !exists, nil
	case "XX":
		return exists, nil
	case "IFEQ":
		return k.Holds(cond.operand), checkKind(k, values.String)
	case "IFNE":
		return !k.Holds(cond.operand), checkKind(k, values.String)
	}
	return true, nil
}

// updateRules are the conditions that EXPIRE and ZADD share.
type updateRules struct{ nx, xx, gt, lt bool }

// take notes an option, and reports whether word is one.
func (o *updateRules) take(word string) bool {
	switch strings.ToUpper(word) {
	case "NX":
		o.nx = true
	case "XX":
		o.xx = true
	case "GT":
		o.gt = true
	case "LT":
		o.lt = true
	default:
		return false
	}
	return true
}

// stringOptions are those of SET and GETEX.
type stringOptions struct {
	condition
	get          bool
	expiry, time string
}

// parseStringOptions, like Redis, lets an option be repeated but not contradicted.
func parseStringOptions(words []string) (o stringOptions, err error) {
	for i := 0; i < len(words); i++ {
		word := strings.ToUpper(words[i])
		var choice, operand *string
		switch word {
		case "GET":
			o.get = true
			continue
		case "NX", "XX":
			choice = &o.word
		case "IFEQ", "IFNE":
			choice, operand = &o.word, &o.operand
		case "KEEPTTL", "PERSIST":
			choice = &o.expiry
		case "EX", "PX", "EXAT", "PXAT":
			choice, operand = &o.expiry, &o.time
		}
		if choice == nil || (*choice != "" && *choice != word) || (operand != nil && i+1 == len(words)) {
			return o, errSyntax
		}
		if *choice = word; operand != nil {
			i++
			*operand = words[i]
		}
	}
	return o, nil
}

// expiryIn returns the expiry that the options give, which is never if they have no time.
func (c *Call) expiryIn(o stringOptions) (values.Expiry, error) {
	switch o.expiry {
	case "EX":
		return c.parsePositiveExpiry(o.time, seconds)
	case "PX":
		return c.parsePositiveExpiry(o.time, millis)
	case "EXAT":
		return c.parsePositiveExpiry(o.time, unixSeconds)
	case "PXAT":
		return c.parsePositiveExpiry(o.time, unixMillis)
	}
	return values.Expiry{}, nil
}
