package pubsub

// A reservation keeps a place in an outbox for messages that are still being made. Its outbox's mu guards it.
type reservation struct {
	outbox *Outbox
	own    [][]byte // waiting for earlier reservations
	later  [][]byte // waiting for this one
	ended  bool
	passed chan struct{} // closed once nothing waits for it
}

func (o *Outbox) reserve() *reservation {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := &reservation{outbox: o, passed: make(chan struct{})}
	o.reserved = append(o.reserved, r)
	return r
}

func (r *reservation) push(frame []byte) {
	o := r.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.admit(frame) {
		r.own = append(r.own, frame)
		o.advance()
	}
}

func (r *reservation) end() {
	r.outbox.mu.Lock()
	defer r.outbox.mu.Unlock()
	r.ended = true
	r.outbox.advance()
}

// advance queues the messages that no reservation holds back any longer.
func (o *Outbox) advance() {
	for ; len(o.reserved) > 0; o.reserved = o.reserved[1:] {
		r := o.reserved[0]
		if o.frames, r.own = append(o.frames, r.own...), r.own[:0]; !r.ended {
			break
		}
		o.frames, r.own, r.later = append(o.frames, r.later...), nil, nil
		close(r.passed)
	}
	o.startDraining()
}

// awaitReserved returns once all that has been pushed so far is queued.
func (o *Outbox) awaitReserved() {
	o.mu.Lock()
	reserved := o.reserved
	o.mu.Unlock()
	if len(reserved) > 0 {
		<-reserved[len(reserved)-1].passed
	}
}
