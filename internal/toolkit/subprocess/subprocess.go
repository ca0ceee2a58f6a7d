// Package subprocess runs the programs behind tools, so that they see little and leave nothing behind.
package subprocess

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// pipeGrace is how long children may hold a program's output open after it has ended.
const pipeGrace = time.Second

// Run runs cmd, which has a context, to its end.
// Unless it succeeds and its pipes close, its children are killed too.
func Run(cmd *exec.Cmd) error { return run(cmd, false) }

// RunGuarded is Run, but it kills the program's descendants however that ends, and even if this process is killed.
// The latter takes /bin/sh. Only on Linux does it find those that have left the process group.
func RunGuarded(cmd *exec.Cmd) error { return run(cmd, true) }

func run(cmd *exec.Cmd, guarded bool) error {
	// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	cmd.WaitDelay = pipeGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	if guarded {
		defer guard(cmd.Process.Pid)()
	}
	err := cmd.Wait()
	if err != nil || guarded {
		_ = killGroup(cmd.Process) // it fails when none is left
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// Environment returns the few variables of the worker that programs need in order to run at all.
func Environment() []string {
	var entries []string
	for _, name := range []string{
		"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
		"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "TEMP", "TMP", // Windows
	} {
		if value, ok := os.LookupEnv(name); ok {
			entries = append(entries, name+"="+value)
		}
	}
	return entries
}
