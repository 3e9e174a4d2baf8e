package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// A printer writes a verb's result on stdout, for people or, with --json, for programs.
type printer struct{ json bool }

func (p *printer) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&p.json, "json", false, "print JSON")
}

// print writes record as one line of JSON, or else the rows in aligned columns.
func (p *printer) print(record any, rows ...[]string) error {
	if p.json {
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		_, err = fmt.Println(escapeJSON(string(text)))
		return err
	}
	out := bufio.NewWriter(os.Stdout) // the table writes each cell by itself
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, text := range row {
			cells[i] = cell(text)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return cmp.Or(table.Flush(), out.Flush())
}

// cell quotes text that would move a terminal's cursor, break a row, or pass for quoted text.
func cell(text string) string {
	if !utf8.ValidString(text) || strings.HasPrefix(text, `"`) || strings.ContainsFunc(text, isInvisible) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// printable escapes all that a terminal would not show as text, but for tabs and line ends.
func printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if !utf8.ValidString(piece) || isInvisible(r) && r != '\n' && r != '\t' && !strings.HasPrefix(text, "\r\n") {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}

// escapeJSON escapes the controls that JSON allows, such as U+009B, which starts a terminal's commands.
func escapeJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if isInvisible(r) && r <= 0xFFFF {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isInvisible spares the joiners, which emoji and some scripts need.
func isInvisible(r rune) bool { return !strconv.IsGraphic(r) && r != '\u200c' && r != '\u200d' }

func number(n int64) string { return strconv.FormatInt(n, 10) }

func numberOrDash(n int64) string {
	if n == 0 {
		return "-"
	}
	return number(n)
}

// span shows a time to a tenth of a second, and NoTTL as a dash.
func span(d time.Duration) string {
	if d < 0 {
		return "-"
	}
	return d.Round(100 * time.Millisecond).String()
}

// abridge keeps a value to the width of a column.
func abridge(value string) string {
	if start := fmt.Sprintf("%.60s", value); start != value {
		return fmt.Sprintf("%s... (%d bytes)", start, len(value))
	}
	return value
}
