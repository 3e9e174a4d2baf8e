package disk

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

const (
	maxCacheBytes   = 1 << 20
	maxCacheEntries = 64
)

// A logCache holds the newest entries, which replication and apply read at once.
// raft.LogCache counts entries, and these can be megabytes each.
type logCache struct {
	mu      sync.Mutex
	entries []raft.Log // with consecutive indexes
	bytes   int
}

func (c *logCache) add(entries []*raft.Log) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		c.entries = append(c.entries, *e)
		c.bytes += len(e.Data)
	}
	for len(c.entries) > 2 && (c.bytes > maxCacheBytes || len(c.entries) > maxCacheEntries) {
		c.bytes -= len(c.entries[0].Data)
		c.entries[0] = raft.Log{}
		c.entries = c.entries[1:]
	}
}

func (c *logCache) get(index uint64, entry *raft.Log) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) == 0 || index < c.entries[0].Index || index > c.entries[len(c.entries)-1].Index {
		return false
	}
	*entry = c.entries[index-c.entries[0].Index]
	return true
}

// forget drops a prefix or a suffix.
func (c *logCache) forget(first, last uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(e raft.Log) bool { return first <= e.Index && e.Index <= last })
	c.bytes = 0
	for i := range c.entries {
		c.bytes += len(c.entries[i].Data)
	}
}
