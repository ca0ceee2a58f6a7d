//go:build unix

// Package examples_test builds the example programs, and runs them together.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func TestTheProgramsWorkTogether(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "./worker", "./middleware", "./agent").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	broker := natstest.Start(t)
	provider := modeltest.Start(t, modeltest.Responses,
		modeltest.Calls(modeltest.Call{Name: "count_words", Args: `{"text": "one two three"}`}, modeltest.Call{Name: "whoami"}),
		modeltest.Func(func(req modeltest.Request) modeltest.Reply { return modeltest.Say(strings.Join(req.Results(), "; ")) }))
	program := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Env, cmd.Stderr = []string{"NATS_URL=" + broker.URL, "OPENAI_BASE_URL=" + provider.URL}, os.Stderr
		return cmd
	}
	p := pooltest.Open(t, broker)
	for i, name := range []string{"worker", "middleware"} {
		cmd := program(name)
		process := testproc.Start(t, cmd)
		awaitTools(t, p, process, i+1)
		defer func() {
			process.Signal(syscall.SIGTERM)
			if <-process.Exited(); !cmd.ProcessState.Success() {
				t.Errorf("%s did not drain: %v", name, cmd.ProcessState)
			}
		}()
	}

	answer, err := program("agent", "How many words?").Output()
	if want := "3; Error: whoami was denied: sign in first\n"; err != nil || string(answer) != want {
		t.Errorf("the agent printed %q (%v), want %q", answer, err, want)
	}
	result, err := p.Call(t.Context(), pooltest.ToolCall("whoami", "{}"), pool.Options{Meta: map[string]string{"user": "u1"}})
	if err != nil || result.Content != "u1" {
		t.Errorf("whoami gave %q (%v), want u1", result.Content, err)
	}
}

func awaitTools(t *testing.T, p *pool.Pool, worker *testproc.Process, n int) {
	t.Helper()
	for {
		specs, err := p.Specs(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if len(specs) == n {
			return
		}
		select {
		case <-worker.Exited():
			t.Fatal("the worker has exited")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func TestTheProgramsStayShort(t *testing.T) {
	for name, limit := range map[string]int{"worker": 25, "agent": 30} {
		source, err := os.ReadFile(filepath.Join(name, "main.go"))
		if err != nil {
			t.Fatal(err)
		}
		_, code, found := strings.Cut(string(source), "\n)\n\n")
		if lines := strings.Count(code, "\n"); !found || lines > limit {
			t.Errorf("%s has %d lines after its imports, and the limit is %d", name, lines, limit)
		}
	}
}
