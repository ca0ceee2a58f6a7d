package orchestrator_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func TestUpgradeWaitsForEarlierWorkersAndKeepsTheHistory(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	f := newFolder(t, ledgerTools)
	data := filepath.Join(f.dir, ".toolpool")
	archive, err := zip.OpenReader("../../testing/format/testdata/pool-v1.zip")
	must(err)
	defer archive.Close()
	must(os.CopyFS(filepath.Join(data, "jetstream"), archive))
	broker, err := embedded.Open(t.Context(), embedded.Config{Dir: data})
	must(err)
	defer broker.Close()
	js, err := jetstream.New(broker.Conn())
	must(err)
	heartbeat := func(record string) {
		t.Helper()
		_, err := js.Publish(t.Context(), "toolpool.default.worker.old-1", []byte(record))
		must(err)
	}
	wantFormat := func(want int, args ...string) {
		t.Helper()
		p := f.run(0, append([]string{"pool", "--json"}, args...)...)
		if got := jsonLines[pool.Info](t, &p.stdout); len(got) != 1 || got[0].Format != want {
			t.Fatalf("%v printed %s, want format %d", p.cmd.Args, &p.stdout, want)
		}
	}
	history := f.run(0, "calls", "--json").prints(`"key":"fresh.0.0"`).stdout.String()

	f.run(2, "pool", "--upgrade", "--retention", "30d").says("goes alone")
	f.run(2, "pool", "--upgrade", "--pool", "typo").says("no pool typo")
	wantFormat(1)
	heartbeat(`{"v":1,"worker":{"id":"old-1"}}`) // an earlier release states no format
	f.run(2, "pool", "--upgrade").says("earlier release (worker old-1)")
	wantFormat(1)

	heartbeat(`{"v":1}`) // it has stopped
	wantFormat(2, "--upgrade")
	f.run(0, "pool", "--upgrade").prints("format          2\n")
	if got := f.run(0, "calls", "--json").stdout.String(); got != history {
		t.Errorf("the history was\n%.2000s\nand is\n%.2000s", history, got)
	}
}

func TestAFullPoolSaysHowToRaiseItsBudget(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.run(0, "pool", "--max-bytes", "64KiB")
	f.write("calls.jsonl", strings.Repeat(fmt.Sprintf(`{"name": "note", "args": {"name": %q}}`, strings.Repeat("x", 1000)), 1000))
	f.run(1, "call", "--file", "calls.jsonl", "--detach").says("the pool is full", "To raise the budget: orchestrator pool --max-bytes SIZE")
}

func TestTrimmedHistoryPointsToThePoolsSettings(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.run(0, "pool", "--lease", "500ms", "--retention", "1s")
	f.run(0, "call", "calculator", `{"expression": "1"}`, "--id", "old")
	f.start("serve", "--listen", "127.0.0.1:0") // its janitor trims
	eventually(t, "the call is trimmed", func() bool { return f.run(0, "calls", "--json").stdout.String() == "" })
	f.run(2, "show", "old.0.0").says("has been trimmed", "To see the retention and the size budget: orchestrator pool")
}

func TestAWaitingCallSaysWhichCommandWouldHelp(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.run(0, "tools", "pause", "note", "--pool", "shop")
	f.start("call", "note", `{"name": "a"}`, "--pool", "shop").says("note is paused", "To resume it: orchestrator tools resume note --pool shop").kill()

	// The pool remembers a tool that has left the config file.
	f = newFolder(t, ledgerTools)
	f.run(0, "tools")
	f.write("toolpool.yaml", "builtins: [calculator]")
	f.write("turns.yaml", `turns: [{calls: [{name: note, args: {name: a}}]}, {say: Done.}]`)
	f.start("call", "note", `{"name": "a"}`).says("no live worker serves note", "If the tool is retired: orchestrator tools rm note").kill()
	f.start("run", "Go.", "--model", "script:turns.yaml").says("Warning: no live worker serves note", "If the tool is retired: orchestrator tools rm note")
}
