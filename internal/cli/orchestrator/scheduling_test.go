package orchestrator_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	sum       = `{"expression": "1+1"}`
	sumScript = `turns: [{calls: [{name: calculator, args: {expression: "1+1"}}]}, {say: Done.}]`
)

func TestCallRunAndReplayTakeAPriority(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "builtins: [calculator]")
	f.write("script.yaml", sumScript)
	f.run(2, "call", "calculator", sum, "--priority", "urgent").says("--priority", "not one of high, normal and low")
	f.run(0, "call", "calculator", sum, "--id", "c", "--priority", "High")
	f.run(0, "show", "c.0.0").prints("Priority", "high")
	f.run(0, "run", "Go.", "--model", "script:script.yaml", "--id", "r", "--priority", "low")
	f.run(0, "show", "r").prints("Priority", "low")
	f.write("export.jsonl", f.run(0, "calls", "--run", "r", "--json").prints(`"priority":"low"`).stdout.String())
	f.run(0, "call", "--file", "export.jsonl", "--id", "again")
	f.run(0, "show", "again.0.0").prints("Priority", "low")
	f.run(0, "replay", "--file", "export.jsonl", "--priority", "high", "--json").prints(`"priority":"high"`)
}

func TestAPriorityAtFormat1IsRefusedWithAHint(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "builtins: [calculator]")
	f.write("script.yaml", sumScript)
	archive, err := zip.OpenReader("../../testing/format/testdata/pool-v1.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if err := os.CopyFS(filepath.Join(f.dir, ".toolpool", "jetstream"), archive); err != nil {
		t.Fatal(err)
	}
	f.run(0, "call", "calculator", sum, "--id", "plain", "--priority", "normal")
	for _, args := range [][]string{
		{"call", "calculator", sum, "--id", "hurried"},
		{"run", "Go.", "--model", "script:script.yaml", "--id", "hurried"},
		{"replay", "--run", "plain", "--dry-run"},
	} {
		f.run(2, append(args, "--priority", "high")...).says("cannot have a priority", "orchestrator pool --upgrade")
	}
	f.run(2, "show", "hurried")
}

func TestToolsAndShowSayWhatCallsWaitFor(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t)
	for name, limit := range map[string]int{"capped": 1, "narrow": 0} {
		tool := pooltest.Blocker(name, tools.Concurrency(1), tools.FleetConcurrency(limit))
		fleet.Serve(tool.Tool)
		defer tool.Release()
		_, err := fleet.CallAll(fleet.Ctx, pooltest.Calls(name, 3), pool.Options{Run: name, Detach: true})
		fleet.Must(err)
		tool.AwaitRuns(t, 1)
	}
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	eventually(t, "tools names each backlog's reason", func() bool {
		said := f.run(0, "tools").stderr.String()
		return strings.Contains(said, "capped has 2 calls waiting for the tool's fleet_concurrency limit.") &&
			strings.Contains(said, "narrow has 2 calls waiting for a free slot: add workers.")
	})
	f.run(0, "show", "capped.0.2").prints("Waits for", "the tool's fleet_concurrency limit\n")
}

func TestTheSlotsFlagOverridesTheFile(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "builtins: [calculator]\nslots: 5", outsideBroker(t))
	f.command("toolworker", "--slots", "0").start().exits(2).says("--slots")
	f.worker()
	f.worker("--slots", "3")
	f.run(0, "workers").prints("0/5", "0/3")
}
