package pubsub

// Relay delivers a message from outside the cluster to this subscriber alone, if it
// listens to the channel or, given one, to the pattern.
func (s *Subscriber) Relay(pattern, channel, text string) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	m := message{parts: []string{"message", channel, text}}
	_, listens := s.names[Channel][channel]
	if pattern != "" {
		m.parts = []string{"pmessage", pattern, channel, text}
		_, listens = s.names[Pattern][pattern]
	}
	if listens && s.permissions.MayHear(channel) {
		s.outbox.Push(m.frame(s.protocol))
	}
}

// Relay tells a tracker that a key outside the cluster has changed or, with none, that all have.
func (t *Tracker) Relay(keys []string) {
	hub := t.Owner.hub
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if keys == nil {
		t.invalidate(0)
	}
	for _, key := range keys {
		if t.Owner.permissions.MayRead(key) {
			t.invalidate(0, key)
		}
	}
}
