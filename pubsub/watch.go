package pubsub

// A Watch wakes a read that waits for a change. Make it before the read, so that none is missed.
type Watch struct {
	// Fired receives after an event on the watch's channel.
	Fired chan struct{}

	hub      *Hub
	registry *registry[*Watch]
	key      string
	// Guarded by hub.mu.
	fired      bool
	quietUntil int64
}

// Watch watches one channel or, with prefix, all that start so. The caller must Stop it.
func (h *Hub) Watch(channel string, prefix bool) *Watch {
	w := &Watch{Fired: make(chan struct{}, 1), hub: h, registry: &h.watches, key: channel}
	if prefix {
		w.registry = &h.prefixWatches
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	w.registry.add(channel, w)
	return w
}

func (w *Watch) fire(quietUntil int64) {
	if !w.fired {
		w.fired, w.quietUntil = true, quietUntil
	}
	select {
	case w.Fired <- struct{}{}:
	default:
	}
}

// QuietUntil returns a revision up to which nothing has fired the watch since it was
// made or last asked. So a quiet domain's reader needs no history for the time that it waited.
func (w *Watch) QuietUntil() int64 {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	if !w.fired {
		return w.hub.revision
	}
	w.fired = false
	return w.quietUntil
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.registry.remove(w.key, w)
}
