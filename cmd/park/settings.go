package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// flagsFromEnvironment gives each flag that was not typed the value of its PARK_ variable.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "PARK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := strings.TrimSpace(os.Getenv(variable))
		if flag.Changed || value == "" || err != nil {
			return
		}
		if flag.Changed = true; flag.Value.Set(value) != nil {
			err = fmt.Errorf("%s must be a valid %s, not %q", variable, flag.Value.Type(), value)
		}
	})
	return err
}

// readSecret reads a password from a variable or a file, without the white space that editors and shells add.
func readSecret(variable, path string) (string, error) {
	secret := strings.TrimSpace(os.Getenv(variable))
	if path == "" {
		return secret, nil
	}
	if secret != "" {
		return "", fmt.Errorf("both %s and the file %s are given; keep one", variable, path)
	}
	data, err := os.ReadFile(path) //nolint:gosec // the user named it
	if err != nil {
		return "", err
	}
	switch secret = strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")); {
	case secret == "":
		return "", fmt.Errorf("the file %s is empty", path)
	case !utf8.ValidString(secret) || strings.ContainsFunc(secret, unicode.IsControl):
		return "", fmt.Errorf("the file %s must hold one line of UTF-8 text", path)
	}
	return secret, nil
}

// A byteSize is a flag such as 1048576, 1MiB or 1 mb.
type byteSize int64

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	// The library drops commas, and would take 1,5GiB for 15.
	if err != nil || n == 0 || n > math.MaxInt64/4 || strings.Contains(text, ",") {
		return errors.New("it must be a size above 0 with no comma, such as 4096, 64KiB or 1.5GiB")
	}
	*b = byteSize(n)
	return nil
}

func (b *byteSize) String() string { return humanize.IBytes(uint64(*b)) }
func (b *byteSize) Type() string   { return "size" }
