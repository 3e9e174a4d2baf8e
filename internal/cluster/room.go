package cluster

import (
	"time"

	"github.com/park/park/resp"
)

const (
	// reserveBytes is left for the writes under way, the clock's entries, and elections.
	reserveBytes = 4 << 20
	roomInterval = 250 * time.Millisecond
)

var (
	errDiskFull = resp.TryAgain.Errorf("the disk of this member is full, and nothing was applied; writes resume when it has room")
	errDiskLags = resp.TryAgain.Errorf("the disk of this member is full, so it has fallen behind; ask another, or read with STALE")
)

// CheckRoom refuses a client's writes before they can fill the disk. Those that are
// already on their way, or come from other members, wait in the log for room.
func (n *Node) CheckRoom(commands [][]string) error {
	room := n.dir.Room.Free() - reserveBytes
	for _, words := range commands {
		for _, word := range words {
			room -= int64(len(word))
		}
	}
	if room < 0 {
		return errDiskFull
	}
	return nil
}

func (n *Node) watchRoom() {
	for wasFull := false; n.Sleep(roomInterval); {
		free := n.dir.Room.Measure()
		isFull := n.CheckRoom(nil) != nil
		if isFull && !wasFull {
			n.log.Error("the disk is full, so writes are refused", "data", n.dir.Path, "free_bytes", free)
		} else if wasFull && !isFull {
			n.log.Info("the disk has room again", "free_bytes", free)
		}
		wasFull = isFull
	}
}
