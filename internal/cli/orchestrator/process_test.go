package orchestrator_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds a wait for something that is sure to happen.
const patience = 2 * time.Minute

// ledgerTools write each execution to the file "ledger". gate then waits for a file named as its argument.
const ledgerTools = `
builtins: [calculator]
tools:
  note:
    description: Write to the ledger.
    command: &note [sh, -c, 'echo "$1" >> ledger; echo "noted $1"', sh, "{{name}}"]
  refund:
    description: Write to the ledger, once approved.
    command: *note
    approval: true
  gate:
    description: Write to the ledger, and wait for a file.
    command: [sh, -c, 'echo "$1" >> ledger; while [ -e ledger ] && [ ! -e "$1" ]; do sleep 0.02; done; echo "passed $1"', sh, "{{name}}"]
    timeout: 5m
`

// folder is a user's working folder, in which real processes run with a bare environment.
type folder struct {
	t   *testing.T
	dir string
	env []string
}

func newFolder(t *testing.T, config string, env ...string) *folder {
	f := &folder{t: t, dir: t.TempDir(), env: append(env, "PATH="+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0")}
	f.write("toolpool.yaml", config)
	return f
}

func (f *folder) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

// ledger returns the executions so far.
func (f *folder) ledger() []string {
	text, _ := os.ReadFile(filepath.Join(f.dir, "ledger"))
	return strings.Fields(string(text))
}

func (f *folder) awaitLedger(entries int) {
	f.t.Helper()
	eventually(f.t, "the tools have begun", func() bool { return len(f.ledger()) >= entries })
}

// process is a running program, which is killed when the test ends.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	copying        sync.WaitGroup // of output that cmd does not copy itself
	exited         chan struct{}
}

func (f *folder) command(program string, args ...string) *process {
	p := &process{t: f.t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = f.dir, f.env, &p.stdout, &p.stderr
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // exits reads the status
		p.copying.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(p.kill)
	return p
}

func (f *folder) start(args ...string) *process { return f.command("orchestrator", args...).start() }

// run runs the orchestrator, and expects an exit status.
func (f *folder) run(status int, args ...string) *process {
	f.t.Helper()
	return f.start(args...).exits(status)
}

// worker starts a toolworker, and waits until it serves.
func (f *folder) worker(args ...string) *process {
	f.t.Helper()
	return f.command("toolworker", args...).start().says(`"serving"`)
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v has not exited:\n%s%s", p.cmd.Args, &p.stdout, &p.stderr)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v: exit status %d, want %d:\n%s%s", p.cmd.Args, got, status, &p.stdout, &p.stderr)
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}

// prints waits until stdout holds each text, and says does the same for stderr.
func (p *process) prints(texts ...string) *process { p.t.Helper(); return p.await(&p.stdout, texts) }
func (p *process) says(texts ...string) *process   { p.t.Helper(); return p.await(&p.stderr, texts) }

func (p *process) await(stream *transcript, texts []string) *process {
	p.t.Helper()
	for _, text := range texts {
		for start, last := time.Now(), false; !strings.Contains(stream.String(), text); {
			if last || time.Since(start) > patience {
				p.t.Fatalf("%v has not written %q:\n%s%s", p.cmd.Args, text, &p.stdout, &p.stderr)
			}
			select {
			case <-p.exited:
				last = true
			case <-time.After(5 * time.Millisecond):
			}
		}
	}
	return p
}

// jsonLines decodes a stream, every line of which must be JSON.
func jsonLines[T any](t *testing.T, stream *transcript) (values []T) {
	t.Helper()
	for line := range strings.Lines(stream.String()) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
