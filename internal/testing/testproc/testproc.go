// Package testproc runs parts of a test as real processes, by starting the test binary again in a role.
// No process outlives its test, even if the test binary is killed.
package testproc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
)

const roleVariable = "TOOLPOOL_TEST_ROLE"

// Role belongs at the top of TestMain. In a process that was started in this role it runs main and
// exits; in any other it returns at once.
func Role(name string, main func(args []string) error) {
	if os.Getenv(roleVariable) != name {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(3, "lifeline")) // ends when the parent does
		os.Exit(1)
	}()
	if err := main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Command returns a command for Start that runs this binary in a role.
func Command(role string, args ...string) *exec.Cmd {
	program, err := os.Executable()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// Process is a started command.
type Process struct {
	cmd    *exec.Cmd
	killed atomic.Bool
	exited chan struct{}
}

// Start starts a Command, which is killed when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	if role := os.Getenv(roleVariable); role != "" { // or each process would run the tests, and start more
		t.Fatalf("TestMain does not take the role %s: call the Main function of its package first", role)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		ours.Close()
		t.Fatal(err)
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		ours.Close()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL, and waits until the process has exited and all its output is read.
func (p *Process) Kill() {
	p.killed.Store(true)
	p.Signal(os.Kill)
	<-p.exited
}

// Killed reports whether Kill was called.
func (p *Process) Killed() bool { return p.killed.Load() }

// Exited is closed once the process has exited and all its output is read.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }
