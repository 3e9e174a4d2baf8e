//go:build !linux

package server

import "net"

// hasHungUp leaves it to the goroutine that reads ahead: only Linux can tell without reading.
func hasHungUp(net.Conn) bool { return false }
