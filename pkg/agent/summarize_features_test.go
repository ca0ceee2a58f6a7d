package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// summarizing returns an agent that makes a summary every few runs.
func summarizing(m *repeating) agent.Config {
	return agent.Config{Model: modelFunc(m.generate), Middleware: []agent.Middleware{agent.Summarize(agent.Summarizing{AfterTokens: 600, Keep: 2})}}
}

// chat adds runs to the thread "t", with the ids r0, r1 and so on.
func chat(t *testing.T, a *agent.Agent, runs int) {
	t.Helper()
	for i := range runs {
		equal(t, errOf(a.Run(t.Context(), fmt.Sprint("fact", i), agent.Options{Run: fmt.Sprint("r", i), Thread: "t"})), nil)
	}
}

func TestAResultIsReadFromBehindASummary(t *testing.T) {
	r := newRig(t, tools.New("dump", "Dump.", func(context.Context, struct{}) (string, error) {
		return strings.Repeat("x\n", 100<<10) + "the needle is here", nil
	}))
	r.sound(r.agent(asks(protocol.ToolCall{ID: "big", Name: "dump"})).Run(t.Context(), "go", agent.Options{Thread: "t"}))
	config := summarizing(&repeating{})
	chat(t, r.configured(config), 9)

	config.Model = asks(protocol.ToolCall{Name: "read_result", Args: json.RawMessage(`{"id":"big","find":"needle"}`)})
	config.Middleware = []agent.Middleware{agent.Summarize(agent.Summarizing{}), agent.ReadResults()}
	result, err := r.configured(config).Run(t.Context(), "find it", agent.Options{Thread: "t"})
	r.check(err)
	equal(t, strings.Contains(textOf(result.Messages), "<dump>"), false)
	contains(t, result.Answer, "the needle is here")
}

func TestAForkMakesItsOwnSummary(t *testing.T) {
	r := newRig(t)
	m := &repeating{}
	a := r.configured(summarizing(m))
	chat(t, a, 9)
	before := r.read("r8").Summaries
	fork, err := a.Fork(t.Context(), agent.Branch{Run: "r8", Prompt: "another"}, agent.Options{Run: "fork"})
	r.check(err)
	contains(t, m.last, "They said fact0 fact1")
	equal(t, []any{len(fork.Summaries) > 0, r.read("fork").Summaries, r.read("r8").Summaries}, []any{true, fork.Summaries, before})

	made := m.summaries
	again, err := a.Resume(t.Context(), "fork", agent.Options{})
	equal(t, []any{err, m.summaries, again.Summaries}, []any{nil, made, fork.Summaries[len(fork.Summaries)-1:]})
}

func TestAnExpiredThreadLeavesNoMessageOrSummary(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	m := &repeating{}
	a := agentOn(f, summarizing(m))
	chat(t, a, 6)
	equal(t, m.summaries > 0, true)
	f.Must(f.Configure(f.Ctx, protocol.Settings{RunRetention: time.Second}))
	pooltest.Eventually(t, "only the link that ends the thread is left", func() bool {
		info, err := f.Info(f.Ctx)
		return err == nil && info.RunBytes < 200
	})
	f.Must(errOf(a.Run(f.Ctx, "anew", agent.Options{Thread: "t"})))
	equal(t, m.last, "user: anew")
}

func TestAThreadOfFormatOneIsSummarizedAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	js, subject := f.JetStream(), "toolpool.default.settings"
	stream, err := js.Stream(f.Ctx, "TOOLPOOL_default_CONFIG")
	f.Must(err)
	settings, err := stream.GetLastMsgForSubject(f.Ctx, subject)
	f.Must(err)
	_, err = js.Publish(f.Ctx, subject, bytes.Replace(settings.Data, []byte(`"v":2`), []byte(`"v":1`), 1))
	f.Must(err)
	pooltest.Eventually(t, "the pool has read its settings", func() bool { return f.Store().Known().Format == 1 })

	m := &repeating{}
	chat(t, agentOn(f, agent.Config{Model: modelFunc(m.generate)}), 6)
	a := agentOn(f, summarizing(m))
	contains(t, fmt.Sprint(errOf(a.Run(f.Ctx, "early", agent.Options{Thread: "t"}))), "format 1")
	f.Must(f.Upgrade(f.Ctx))
	for range 2 {
		f.Must(errOf(a.Run(f.Ctx, "more", agent.Options{Thread: "t"})))
		contains(t, m.last, "They said fact0 fact1")
	}
	f.Must(errOf(agentOn(f, agent.Config{Model: modelFunc(m.generate)}).Run(f.Ctx, "all", agent.Options{Thread: "t"})))
	equal(t, strings.Count(m.last, "user: "), 9)
}

func TestASummaryDoesNotHideACallInTheBackground(t *testing.T) {
	r := newRig(t)
	var turns int
	var reminded bool
	m := modelFunc(func(req model.Request) protocol.Message {
		switch text := textOf(req.Messages); {
		case asksForSummary(req.System):
			return protocol.Message{Content: "Nothing of note."}
		case turns == 0:
			turns++
			return protocol.Message{Calls: []protocol.ToolCall{{ID: "slow", Name: "wait"}}}
		case reminded:
			return protocol.Message{Content: "done"}
		case strings.Contains(text, "Nothing of note."):
			reminded = strings.Contains(text, `The call "slow" to "wait" was still in the background`)
			close(r.release)
		}
		return protocol.Message{Content: padded(""), Calls: []protocol.ToolCall{call("ship", 1)}}
	})
	a := r.configured(agent.Config{Model: m, BackgroundAfter: 50 * time.Millisecond, Middleware: []agent.Middleware{agent.Summarize(agent.Summarizing{AfterTokens: 600, Keep: 2})}})
	result, err := a.Run(t.Context(), "go", agent.Options{})
	equal(t, []any{err, reminded, strings.Count(textOf(result.Messages), "waited")}, []any{nil, true, 1})
}

func TestAScriptKeepsItsPlaceAfterASummary(t *testing.T) {
	r := newRig(t)
	first := call("ship", 0)
	first.ID = "first"
	turns := []script.Turn{{Calls: []protocol.ToolCall{first}}}
	for n := 1; n < 5; n++ {
		turns = append(turns, script.Turn{Say: strings.Repeat("on ", 200), Calls: []protocol.ToolCall{call("ship", n)}})
	}
	m := script.New(append(turns, script.Turn{Say: "{{prompt}}: {{result first}}"})...)
	result := r.run(r.agent(m, agent.Summarize(agent.Summarizing{AfterTokens: 300, Keep: 2, Model: says("shipped some")})))
	equal(t, []any{result.Answer, len(result.Summaries) > 1}, []any{"go: ship 0", true})
	equal(t, r.ran.all(), []string{"ship 0", "ship 1", "ship 2", "ship 3", "ship 4"})
}

func TestACallDoesNotTakeAnIDFromBehindASummary(t *testing.T) {
	r := newRig(t)
	shipping := func(id string, n int) string {
		asked := call("ship", n)
		asked.ID = id
		result, err := r.agent(asks(asked), agent.Summarize(agent.Summarizing{})).Run(t.Context(), "go", agent.Options{Thread: "t"})
		r.check(err)
		return result.Messages[result.Earlier+1].Calls[0].ID
	}
	shipping("first", 1)
	chat(t, r.configured(summarizing(&repeating{})), 9) // each summary must pass on what the one before it hid

	equal(t, shipping("first", 2) == "first", false)
	equal(t, shipping("second", 3), "second")
	read := protocol.ToolCall{Name: "read_result", Args: json.RawMessage(`{"id":"first"}`)}
	result, err := r.agent(asks(read), agent.Summarize(agent.Summarizing{}), agent.ReadResults()).Run(t.Context(), "read", agent.Options{Thread: "t"})
	r.check(err)
	contains(t, result.Answer, "ship 1")
}
