package orchestrator_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
)

func TestAForkThatIsKilledRepeatsNoRefund(t *testing.T) {
	t.Parallel()
	asked, killed := make(chan struct{}, 1), make(chan struct{})
	server := modeltest.Start(t, modeltest.OpenAI, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		switch strict := req.System == "Be strict."; {
		case req.Turn() == 0:
			return modeltest.Calls(named("note", "begun"))
		case req.Turn() == 1:
			return modeltest.Calls(named("refund", "ann"))
		case req.Turn() == 2 && strict:
			select {
			case asked <- struct{}{}:
			default:
			}
			<-killed
			return modeltest.Calls(named("refund", "ann"), named("note", "bob"))
		}
		return modeltest.Say("Done.")
	}))
	f := newFolder(t, ledgerTools)
	f.run(3, "run", "Refund Ann.", "--id", "r", "--model", server.Model, "--base-url", server.URL, "--system", "Be kind.")
	f.run(0, "approve", "r.1.0")
	f.run(0, "resume", "r")

	fork := f.start("fork", "r", "--turn", "1", "--id", "f", "--system", "Be strict.")
	select {
	case <-asked:
	case <-fork.exited:
	}
	fork.kill()
	close(killed)
	fork.says("✓ refund (recorded in r.1.0): noted ann")
	f.run(3, "resume", "f").says("f.2.0", "f.2.1")
	f.run(0, "show", "f.2.0").prints("In fork of")
	f.run(0, "reject", "f.2.0")
	f.run(0, "approve", "f.2.1")
	f.run(0, "resume", "f").prints("Done.")
	if got := f.ledger(); !slices.Equal(got, []string{"begun", "ann", "bob"}) {
		t.Errorf("the ledger has %v", got)
	}
	f.run(0, "show", "f").prints("r, at turn 1", "turn 0, from r", "refund (recorded in r.1.0)", "orchestrator fork f --turn N")
	f.run(0, "show", "r").prints("Be kind.")
	f.run(2, "show", "f.1.0").says("took a recorded result", "orchestrator show r.1.0")
	f.run(2, "fork", "nope", "--turn", "0").says("no agent run nope")
	f.run(2, "fork", "r", "--turn", "9").says("choose one from 0 to 3")
}

func TestAForkAtFormat1IsRefusedWithAHint(t *testing.T) {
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
	f.run(0, "run", "Go.", "--model", "script:script.yaml", "--id", "parent")
	f.run(2, "fork", "parent", "--turn", "0").says("cannot be forked", "orchestrator pool --upgrade")
}

func TestAReplayOfAForksCallIsHeldAgain(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("script.yaml", "turns: [{calls: [{name: note, args: {name: ann}}]}, {say: Done.}]")
	f.run(0, "run", "Go.", "--model", "script:script.yaml", "--id", "r")
	f.run(3, "fork", "r", "--turn", "1", "--prompt", "Again.", "--id", "f")
	f.run(0, "approve", "f.1.0")
	f.run(0, "resume", "f")
	f.write("export.jsonl", f.run(0, "calls", "--run", "f", "--json").stdout.String())

	f.run(3, "replay", "--allow-writes", "--run", "f")
	f.run(3, "replay", "--allow-writes", "f.1.0")
	f.run(3, "replay", "--allow-writes", "--file", "export.jsonl")
	if got := f.ledger(); !slices.Equal(got, []string{"ann", "ann"}) {
		t.Errorf("the ledger has %v", got)
	}
}

func TestAForkWarnsOfAParentThatCanGoOn(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("script.yaml", "turns: [{calls: [{name: refund, args: {name: ann}}]}, {say: Done.}]")
	f.run(3, "run", "Go.", "--model", "script:script.yaml", "--id", "r")
	f.run(0, "fork", "r", "--turn", "0").says("can still go on", "orchestrator cancel r")
	f.run(0, "cancel", "r")
	if said := f.run(3, "fork", "r", "--turn", "0").stderr.String(); strings.Contains(said, "can still go on") {
		t.Errorf("the fork of a cancelled run says %s", said)
	}
}

func TestAParentsRepeatOfAForksCallIsHeldWithTheReason(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("parent.yaml", "turns: [{calls: [{name: refund, args: {name: bob}}]}, {calls: [{name: note, args: {name: ann}}]}, {say: Done.}]")
	f.write("fork.yaml", "turns: [{calls: [{name: note, args: {name: ann}}]}, {say: Done.}]")
	f.run(3, "run", "Go.", "--model", "script:parent.yaml", "--id", "r")
	f.run(3, "fork", "r", "--turn", "0", "--model", "script:fork.yaml", "--id", "f")
	f.run(0, "approve", "f.0.0")
	f.run(0, "resume", "f")
	f.run(0, "reject", "r.0.0")
	f.run(3, "resume", "r").says("may repeat f.0.0")
	f.run(0, "show", "r.1.0").prints("May repeat")
	if got := f.ledger(); !slices.Equal(got, []string{"ann"}) {
		t.Errorf("the ledger has %v", got)
	}
}
