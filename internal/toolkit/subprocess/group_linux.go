package subprocess

import "syscall"

// ownGroup starts a process group, whose leader dies even with a worker that is killed outright.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
