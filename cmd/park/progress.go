package main

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
)

// A progress counts the bytes written to it, on stderr: in place on a terminal, else a line now and then.
type progress struct {
	verb        string
	done, total int64 // total is 0 if unknown
	inPlace     bool
	shown       time.Time
	unfinished  bool // the cursor is on its line
}

func newProgress(verb string, total int64) *progress {
	return &progress{verb: verb, total: total, inPlace: isatty.IsTerminal(os.Stderr.Fd()), shown: time.Now()}
}

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	interval, format := 2*time.Second, "%s\n"
	if p.inPlace {
		interval, format = 100*time.Millisecond, "\r%-40s"
	}
	if time.Since(p.shown) >= interval {
		line := p.verb + " " + humanize.IBytes(uint64(p.done))
		if p.total > 0 {
			line += " of " + humanize.IBytes(uint64(p.total))
		}
		fmt.Fprintf(os.Stderr, format, line)
		p.shown, p.unfinished = time.Now(), p.inPlace
	}
	return len(data), nil
}

func (p *progress) end() {
	if p.unfinished {
		fmt.Fprintf(os.Stderr, "\r%-40s\r", "")
	}
}
