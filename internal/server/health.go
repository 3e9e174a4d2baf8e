package server

import "errors"

// Ready returns nil if the member has a leader and has applied all that was acknowledged before the call.
func (s *Server) Ready() error {
	if s.node.Status().Leader == "" { // a barrier would wait for one, longer than a probe does
		return errors.New("there is no leader")
	}
	if s.node.Barrier() != nil {
		return errors.New("it has not caught up with a leader")
	}
	return nil
}

// Advertised returns the address that others use for this member's client port.
func (s *Server) Advertised() string { return s.ports.advertise.Client }
