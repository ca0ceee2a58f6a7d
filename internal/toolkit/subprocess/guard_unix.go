//go:build unix

package subprocess

import (
	"os/exec"
	"strconv"
	"syscall"
)

// guardScript waits for its stdin to close. Then it kills the process group $1, and the processes
// that carry the mark $2. The second pass finds those that were started during the first.
const guardScript = `
trap '' HUP INT TERM
read -r _
kill -s KILL -- "-$1"
[ -n "$2" ] && for pass in 1 2; do
	for file in $(grep -ls "^Max file locks  *$2 " /proc/[0-9]*/limits); do
		pid=${file#/proc/}
		kill -s KILL "${pid%/limits}"
	done
done`

// guard has a shell kill the descendants of leader when sweep is called, or when this process dies,
// as no code of ours runs after SIGKILL.
func guard(leader int) (sweep func()) {
	shell := exec.Command("/bin/sh", "-c", guardScript, "toolpool-guard", strconv.Itoa(leader), mark(leader)) //nolint:gosec,noctx // it must outlive us
	shell.Dir, shell.Env = "/", Environment()
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to our group must spare it
	lifeline, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		lifeline.Close()
		_ = shell.Wait() // it fails when none is left
	}
}
