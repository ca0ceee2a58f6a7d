package orchestrator_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
)

// runEvent is a line of run --json.
type runEvent struct {
	Type, Run, Text string
	agent.Outcome
}

func named(tool, name string) modeltest.Call {
	return modeltest.Call{ID: name, Name: tool, Args: `{"name":"` + name + `"}`}
}

func TestRunAgainstStrictProviders(t *testing.T) {
	t.Parallel()
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		server := modeltest.Start(t, provider,
			modeltest.Reply{Text: "Working.", Calls: []modeltest.Call{
				{Name: "calculator", Args: `{"expression":"15*8"}`}, {Name: "no such.tool"}, named("note", "denied"),
			}},
			modeltest.Say("It is 120."),
			modeltest.Say("Twice is 240."),
		)
		api := map[modeltest.Provider]string{modeltest.Responses: "api: responses, "}[provider]
		f := newFolder(t, ledgerTools+"deny: [note, ref*]\nagent: {"+api+"prices: {\""+server.Model+"\": {input: 1000, output: 10000}}}")
		flags := []string{"--model", server.Model, "--base-url", server.URL, "--system", "Be brief.", "--thread", "sums"}

		first := f.run(0, append([]string{"run", "What is 15*8?"}, flags...)...)
		first.says("Working.", "✓ calculator", "✗ note", "2 model calls, 200 tokens in and 40 out (prompt cache: 80 read, 16 written), 3 tool calls (2 errors, 0 cached)", "cost 0.604")
		if got := first.stdout.String(); got != "It is 120.\n" {
			t.Errorf("stdout is %q, want the answer alone", got)
		}
		requests := server.Requests()
		if tools := requests[0].Tools; len(tools) != 2 || tools[0].Name != "calculator" || tools[1].Name != "gate" || requests[0].System != "Be brief." {
			t.Errorf("the model was offered %v, with the system prompt %q", tools, requests[0].System)
		}
		if results := requests[1].Results(); results[0] != "120" || !strings.Contains(results[2], "denied") || len(f.ledger()) > 0 {
			t.Errorf("the model read %q, and %v ran", results, f.ledger())
		}

		events := jsonLines[runEvent](t, &f.run(0, append([]string{"run", "And twice?", "--json"}, flags...)...).stdout)
		var streamed string
		for _, event := range events {
			streamed += event.Text
		}
		if done := events[len(events)-1]; done.Type != "done" || done.Status != "ok" || done.Answer != "Twice is 240." || streamed != done.Answer {
			t.Errorf("the last event is %+v, after the text %q", done, streamed)
		}
		if turn := server.Requests()[2].Turn(); turn != 2 {
			t.Errorf("the thread carried %d turns, want 2", turn)
		}
		if runs := jsonLines[agent.Info](t, &f.run(0, "runs", "--json", "--limit", "1").stdout); len(runs) != 1 || runs[0].Prompt != "And twice?" {
			t.Errorf("the newest run is %+v", runs)
		}
	})
}

func TestARunWithRefusedOptionsResumesUnderItsModelsName(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, modeltest.Responses, modeltest.Fail(400, "Unsupported parameter: temperature"), modeltest.Say("Done."))
	block := `agent: {model: "openai:fake", api: responses, base_url: "` + server.URL + `"`
	f := newFolder(t, block+", options: {temperature: 0}}")
	f.run(1, "run", "Go.", "--id", "r")
	f.write("toolpool.yaml", block+"}")
	f.run(0, "resume", "r", "--model", "openai:fake").prints("Done.")
	if body := string(server.Requests()[1].Body); strings.Contains(body, "temperature") {
		t.Errorf("the old option is still sent: %s", body)
	}
}

func TestFailedRunResumesFromItsIDAndStoresNoKey(t *testing.T) {
	t.Parallel()
	const key = "sk-not-for-the-disk"
	server := modeltest.Start(t, modeltest.OpenAI, modeltest.Calls(named("note", "a")), modeltest.Fail(401, "Incorrect API key"), modeltest.Say("Done."))
	f := newFolder(t, ledgerTools, "OPENAI_API_KEY="+key, "OPENAI_BASE_URL="+server.URL)
	f.run(1, "run", "Go.", "--id", "r", "--model", server.Model, "--system", "Be brief.").says("check OPENAI_API_KEY", "orchestrator resume r")

	// A resume that forgot the URL would reach this server, which expects no request.
	f.env = append(f.env, "OPENAI_API_KEY=sk-new", "OPENAI_BASE_URL="+modeltest.Start(t, modeltest.OpenAI).URL)
	f.run(0, "resume", "r").prints("Done.")
	if last := server.Requests()[2]; last.System != "Be brief." || last.Header.Get("Authorization") != "Bearer sk-new" || len(f.ledger()) != 1 {
		t.Errorf("resumed with %q and %q, and %v ran", last.System, last.Header.Get("Authorization"), f.ledger())
	}
	f.run(2, "run", "Go.", "--model", server.Model, "--base-url", strings.Replace(server.URL, "//", "//me:"+key+"@", 1)).says("cannot hold a password")
	err := filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunKilledAtEachStepRepeatsNothing(t *testing.T) {
	t.Parallel()
	turns := []modeltest.Reply{modeltest.Calls(named("gate", "a")), modeltest.Calls(named("gate", "b")), modeltest.Say("Done.")}
	for step, name := range []string{"model 0", "call a", "model 1", "call b", "model 2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			turn, inModel := step/2, step%2 == 0
			replies, asked := slices.Clone(turns), []int{0, 1, 2}
			if inModel { // only the turn that was cut off is asked for again
				replies = slices.Insert(replies, turn, modeltest.Reply{Text: "Half a", Fault: modeltest.Stalls})
				asked = slices.Insert(asked, turn, turn)
			}
			server := modeltest.Start(t, modeltest.OpenAI, replies...)
			f := newFolder(t, ledgerTools, outsideBroker(t))
			f.worker()
			for _, gate := range []string{"a", "b"}[:turn] {
				f.write(gate, "")
			}
			run := f.start("run", "Go.", "--id", "r", "--json", "--model", server.Model, "--base-url", server.URL)
			if inModel {
				run.prints("Half")
			} else {
				f.awaitLedger(turn + 1)
			}
			run.kill()
			f.write("a", "")
			f.write("b", "")

			f.run(0, "resume", "r").prints("Done.")
			var got []int
			for _, request := range server.Requests() {
				got = append(got, request.Turn())
			}
			if diff := cmp.Diff(asked, got) + cmp.Diff([]string{"a", "b"}, f.ledger()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRunIsInterruptedTakenOverAndCancelled(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools+`agent: {model: "script:script.yaml"}`, outsideBroker(t))
	f.write("script.yaml", "turns: [{calls: [{name: gate, args: {name: a}}]}, {say: Done.}]")
	f.worker()
	run := f.start("run", "Go.", "--id", "r", "--json")
	f.awaitLedger(1)
	run.signal(os.Interrupt).exits(130).prints(`"status":"interrupted"`).says("r.0.0 gate is still running", "orchestrator resume r", "orchestrator cancel r")

	first := f.start("resume", "r").says("Run r")
	second := f.start("resume", "r").says("Run r")
	first.exits(1).says("another orchestrator")
	f.run(0, "cancel", "r")
	second.exits(1).says("cancelled")
	f.run(1, "resume", "r").says("cancelled")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../../../examples/demo/run.sh")
	if err != nil {
		t.Fatal(err)
	}
	temporary := t.TempDir()
	f := newFolder(t, "not: the demo's", "ORCHESTRATOR=orchestrator", "TMPDIR="+temporary, "NATS_URL=not a URL")
	for range 2 {
		demo := f.command("sh", script).start().exits(0)
		demo.prints("scripted", "come to 31.95 euros", "--model openai:")
		demo.says("↻ shipping", "✓ price (cached): 4.50", `I read "Error: price failed`, "7 tool calls (1 error, 1 cached)",
			"⇢ shipping goes to the background", "⇠ shipping is back from the background: 3.95")
		if retries := strings.Count(demo.stderr.String(), "↻"); retries != 1 {
			t.Errorf("%d retries are shown, want 1", retries)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}
