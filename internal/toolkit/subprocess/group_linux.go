package subprocess

import (
	"math/rand/v2"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownGroup starts a process group, whose leader dies even with a worker that is killed outright.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// mark gives a process a random number that its descendants inherit, even those that leave its group and
// clear their environment, as browsers do. The number is its limit on file locks, which Linux shows
// in /proc and does not enforce. mark returns "" if it cannot be set.
func mark(pid int) string {
	number := 1<<62 | rand.Uint64N(1<<62) //nolint:gosec // it need only be unique
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: number, Max: unix.RLIM_INFINITY}, nil) != nil {
		return ""
	}
	return strconv.FormatUint(number, 10)
}
