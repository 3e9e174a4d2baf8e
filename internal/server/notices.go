package server

import (
	"log/slog"
	"sync"
	"time"

	"github.com/park/park/commands"
	"github.com/park/park/resp"
)

const (
	noticesPerSecond = 10
	maxLoggedName    = 256
)

// A noticeLog logs what clients cause, at a rate that they cannot raise.
type noticeLog struct {
	log *slog.Logger

	mu      sync.Mutex
	second  time.Time
	logged  int
	skipped int
}

func (n *noticeLog) warn(message string, attributes ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.second) >= time.Second {
		n.second, n.logged = time.Now(), 0
	}
	if n.logged++; n.logged > noticesPerSecond {
		n.skipped++
		return
	}
	if n.skipped > 0 {
		attributes, n.skipped = append(attributes, "skipped_before", n.skipped), 0
	}
	n.log.Warn(message, attributes...)
}

func (n *noticeLog) report(notices []commands.Notice) {
	for _, notice := range notices {
		attributes := []any{
			"command", notice.Command, "name", notice.Name[:min(len(notice.Name), maxLoggedName)], "user", notice.User, "address", notice.Address,
		}
		if notice.Err == nil { // only administrators cause these, and none may go unrecorded
			n.log.Warn("an administrator used force", attributes...)
		} else {
			n.warn("refused a command", append(attributes, "reason", resp.TextOf(notice.Err))...)
		}
	}
}
