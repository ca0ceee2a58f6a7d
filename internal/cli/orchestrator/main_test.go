package orchestrator_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/cli/orchestrator"
	"github.com/toolpool-dev/toolpool/internal/cli/toolworker"
	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
)

// TestMain puts both programs on PATH, as copies of the test binary.
func TestMain(m *testing.M) {
	natsproc.Main()
	testscript.Main(leakChecked{m}, map[string]func(){
		"orchestrator": func() { os.Exit(orchestrator.Main()) },
		"toolworker":   func() { os.Exit(toolworker.Main()) },
		"price-worker": priceWorker,
		"mcp-server":   mcptest.Main,
	})
}

type leakChecked struct{ *testing.M }

func (m leakChecked) Run() (status int) {
	goleak.VerifyTestMain(m.M, goleak.Cleanup(func(code int) { status = code }))
	return status
}

// TestScripts runs testdata/*.txtar. Beside testscript's own commands there are:
//
//	status N PROGRAM ARGS...       run it, and expect that exit status
//	until PATTERN PROGRAM ARGS...  run it again and again, until its stdout matches
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": scriptStatus, "until": scriptUntil},
	})
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func scriptUntil(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		if _ = ts.Exec(args[1], args[2:]...); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("stdout never matched %s", args[0])
}
