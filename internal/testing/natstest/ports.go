package natstest

import "syscall"

// reserve keeps a stopped server's loopback port from being given to another socket, until release is
// called. It does not listen, so connections are refused meanwhile.
func reserve(port int) (release func()) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return func() {}
	}
	syscall.CloseOnExec(socket)
	// If either fails, the port is only as safe as it was.
	_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	_ = syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	return func() { _ = syscall.Close(socket) }
}
