//go:build unix

package released_test

import (
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
)

// process is a started program, which is killed when the test ends.
type process struct {
	*testproc.Process
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
}

func startProcess(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	p.Process = testproc.Start(t, cmd)
	t.Cleanup(func() {
		if t.Failed() && !p.hasExited() {
			t.Logf("%s is still running:\n%s%s", cmd, &p.stdout, &p.stderr)
		}
	})
	return p
}

func (p *process) hasExited() bool {
	select {
	case <-p.Exited():
		return true
	default:
		return false
	}
}

// await waits for a condition, and fails if the process exits first.
func (p *process) await(what string, holds func() bool) {
	p.t.Helper()
	pooltest.Eventually(p.t, p.cmd.String()+" "+what, func() bool { return p.hasExited() || holds() })
	if !holds() {
		p.t.Fatalf("%s ended with %s before it %s:\n%s%s", p.cmd, p.cmd.ProcessState, what, &p.stdout, &p.stderr)
	}
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await("logs "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

// exits waits for the process to end, which must be with that status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	p.await("exits", p.hasExited)
	if p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s ended with %s, want %d:\n%s%s", p.cmd, p.cmd.ProcessState, status, &p.stdout, &p.stderr)
	}
	return p
}

// stop drains a worker.
func (p *process) stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.exits(0)
}

// output can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
