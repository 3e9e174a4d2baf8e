package server

import (
	"crypto/tls"
	"net"

	"golang.org/x/sys/unix"
)

// hasHungUp asks the kernel, because on a busy machine a grant can overtake the goroutine that reads ahead.
func hasHungUp(conn net.Conn) (gone bool) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return false
	}
	raw, err := tcp.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
			gone = ready > 0
		})
	}
	return gone || err != nil
}
