//go:build unix

package command_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
)

// A lifeline is a named pipe that a script and all its children hold open while they live.
type lifeline string

func newLifeline(t *testing.T) lifeline {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lifeline")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return lifeline(path)
}

func (l lifeline) around(script string) command.Program {
	return words("sh", "-c", `exec 3>"$0"; `+script, string(l))
}

// watch waits for the script to start, calls started, and waits for all its processes to end.
func (l lifeline) watch(t *testing.T, started func()) {
	t.Helper()
	pipe, err := os.Open(string(l))
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if _, err := pipe.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	started()
	ended := make(chan error, 1)
	go func() {
		_, err := io.Copy(io.Discard, pipe)
		ended <- err
	}()
	select {
	case err := <-ended:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(time.Minute):
		t.Error("a process is still alive")
	}
}

func TestChildrenAreKilled(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		cancel bool
		want   string
	}{
		"when the context ends":    {"trap '' TERM; { echo >&3; sleep 120; } | cat", true, "was cancelled"},
		"when they hold the pipes": {"sleep 120 & echo >&3; echo done", false, "done"},
		"when the program fails":   {"sleep 120 >/dev/null 2>&1 & echo >&3; exit 1", false, "exit status 1"},
	} {
		t.Run(name, func(t *testing.T) {
			line := newLifeline(t)
			tool := newTool(t, line.around(c.script))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			content := make(chan string, 1)
			go func() {
				result, err := tool.Invoke(ctx, "")
				if err != nil {
					result = protocol.Failure(protocol.Call{}, err, 1)
				}
				content <- result.Content
			}()
			line.watch(t, func() {
				if c.cancel {
					cancel()
				}
			})
			if got := <-content; !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	tool := newTool(t, shell("sleep 120 | cat"))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := tool.Invoke(ctx, ""); err == nil || protocol.Classify(err).Kind != protocol.KindTimeout {
		t.Errorf("got %v", err)
	}
}

func TestProgramDiesWithAKilledWorker(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	if path := os.Getenv("TEST_LIFELINE"); path != "" {
		_, err := newTool(t, lifeline(path).around("echo >&3; exec sleep 120")).Invoke(t.Context(), "")
		t.Fatalf("the worker was not killed: %v", err)
	}
	line := newLifeline(t)
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), "TEST_LIFELINE="+string(line))
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	line.watch(t, func() {
		if err := worker.Process.Kill(); err != nil {
			t.Error(err)
		}
	})
	_ = worker.Wait() // it reports the kill
}
