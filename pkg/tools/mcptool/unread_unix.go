//go:build unix

package mcptool

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasUnread reports whether data waits at the reading end of a pipe.
func hasUnread(pipe *os.File) (unread bool) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // a closed pipe has nothing
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) //nolint:gosec // descriptors are small
		unread = err == nil && ready > 0
	})
	return unread
}
