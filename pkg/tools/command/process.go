package command

import (
	"errors"
	"os/exec"
	"runtime"
	"time"
)

// pipeGrace is how long children may hold a program's output open after it has ended.
const pipeGrace = time.Second

// run runs cmd to its end. Unless it succeeds and its pipes close, its children are killed too.
func run(cmd *exec.Cmd) error {
	// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	cmd.WaitDelay = pipeGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	if err != nil {
		_ = killGroup(cmd.Process) // it fails when none is left
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}
