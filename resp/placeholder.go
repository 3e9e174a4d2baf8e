package resp

import (
	"strconv"
	"strings"
)

// Placeholder stands for a reply that FillIn writes later. No client is sent one.
func (w *Writer) Placeholder(text string) { w.line(KindPlaceholder, text) }

// FillIn writes the replies from start on again, and has fill write one in place of each placeholder.
func (w *Writer) FillIn(start int, fill func(placeholder string)) {
	rest := string(w.Buf[start:])
	for w.Truncate(start); rest != ""; {
		line, _, _ := strings.Cut(rest, "\r\n")
		size := len(line) + len("\r\n")
		kind := Kind(line[0])
		if length, _ := strconv.Atoi(line[1:]); (kind == KindBulk || kind == KindVerbatim) && length >= 0 {
			size += length + len("\r\n")
		}
		if kind == KindPlaceholder {
			fill(line[1:])
		} else {
			w.Raw(rest[:size])
		}
		rest = rest[size:]
	}
}
