package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestResultsComeInCallOrderWithEvents(t *testing.T) {
	r := newRig(t)
	var types []agent.EventType
	var text string
	result := r.sound(r.agent(asks(wait, call("ship", 1))).Run(t.Context(), "go", agent.Options{OnEvent: func(e agent.Event) {
		if types, text = append(types, e.Type), text+e.Text; e.Call != nil && e.Call.Name == "ship" && e.Call.Result != nil {
			close(r.release)
		}
	}}))
	equal(t, []string{result.Answer, text}, []string{"waited\nship 1", "waited\nship 1"})
	equal(t, slices.Compact(types), []agent.EventType{"start", "model", "message", "call", "message", "model", "text", "message", "done"})
}

func TestUsageAndCost(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t, echo("look", `{"type":"object"}`, tools.ReadOnly(), tools.Cache(time.Hour)))
		look := modeltest.Call{Name: "look"}
		m, _ := r.fake(provider, modeltest.Calls(look), modeltest.Calls(look, modeltest.Call{Name: "ship", Args: `{"n":-1}`}), quoting)
		usage := r.run(r.configured(agent.Config{Model: m, Prices: map[string]agent.Price{m.Name(): {Input: 2e6, CachedInput: new(0.0), Output: 8e6}}})).Usage
		equal(t, usage.ModelMS > 0 && usage.ToolMS > 0, true)
		usage.ModelMS, usage.ToolMS = 0, 0
		equal(t, usage, protocol.Usage{
			ModelCalls: 3, ToolCalls: 3, ToolErrors: 1, CacheHits: 1,
			Tokens: protocol.Tokens{Input: 300, CachedInput: 120, CacheWrite: 24, Output: 60}, Cost: 156*2 + 24*2.5 + 120*0 + 60*8,
		})
	})
}

func TestResultsThatWereNotStoredAreNotCounted(t *testing.T) {
	r := newRig(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	// A reducer runs after the calls, and before their step is stored.
	state := agent.State[int]{Name: "n", Reduce: func(int, int) int { interrupt(); return 0 }}
	a := r.agent(asks(call("ship", 1)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		agent.Issue(ctx, agent.Command{Updates: []agent.Update{state.Update(1)}})
		return next(ctx, req)
	}))
	_, err := a.Run(ctx, "go", agent.Options{Run: "r"})
	r.is(err, context.Canceled)
	equal(t, r.resume(a).Usage.ToolCalls, 1)
}

func TestStructuredAnswers(t *testing.T) {
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		deep := `{"n":1,"x":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
		m, server := r.fake(provider, modeltest.Say(`{"n":"x"}`), modeltest.Say(deep), modeltest.Say("seven"), modeltest.Say("```json\n{\"n\":9007199254740993}\n```"))
		a := r.configured(agent.Config{Model: m, Output: schema})
		r.fails(a, "after 2 corrections")
		equal(t, string(r.resume(a).Value), `{"n":9007199254740993}`)
		sent := server.Requests()[1]
		contains(t, sent.Output, `"required":["n"]`)
		contains(t, sent.Messages[2].Text, "integer")
	})
}

func TestOnlyTheSuccessOfADirectToolEndsTheRun(t *testing.T) {
	r := newRig(t)
	close(r.release)
	m := script.New(script.Turn{Calls: []protocol.ToolCall{call("ship", -1)}}, script.Turn{Calls: []protocol.ToolCall{wait, call("ship", 1), call("ship", 2)}})
	result := r.run(r.configured(agent.Config{Model: m, ReturnDirect: []string{"ship"}}))
	equal(t, []any{result.Answer, result.Usage.ModelCalls, result.Usage.ToolCalls}, []any{"ship 1", 2, 4})
}

func TestAForcedToolChoiceHoldsForOneTurn(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, shipping, quoting)
	r.run(r.configured(agent.Config{Model: m, ToolChoice: "ship"}))
	equal(t, []string{server.Requests()[0].ToolChoice, server.Requests()[1].ToolChoice}, []string{"ship", ""})
}

func TestLongResultsAreStoredWholeAndCutForTheModel(t *testing.T) {
	r := newRig(t, tools.New("print", "Print.", func(_ context.Context, in order) (string, error) { return strings.Repeat("€", in.N), nil }))
	long := modeltest.Call{Name: "print", Args: `{"n":700000}`}
	medium := modeltest.Call{Name: "print", Args: `{"n":30000}`}
	m, server := r.fake(modeltest.OpenAI,
		modeltest.Calls(long), modeltest.Calls(modeltest.Call{Name: "print", Args: `{"n":2}`}, medium, medium, medium, medium, medium), modeltest.Say("done"))
	r.run(r.agent(m))
	equal(t, []int{len(r.read("r").Messages[2].Result.Content), len(r.life("r.0.0").Content)}, []int{2_100_000, 2_100_000})

	cutTo := func(shown string, limit, whole int) {
		t.Helper()
		if len(shown) > limit || len(shown) < limit-3 || !utf8.ValidString(shown) || !strings.HasSuffix(shown, fmt.Sprintf("€\n[cut: the whole is %d bytes]", whole)) {
			t.Errorf("the model is shown %d bytes that end in %q, want about %d", len(shown), shown[len(shown)-50:], limit)
		}
	}
	cutTo(server.Requests()[1].Results()[0], 64<<10, 2_100_000)
	shared := server.Requests()[2].Results()
	equal(t, shared[0], "€€")
	for _, shown := range shared[1:] {
		cutTo(shown, (256<<10-6)/5, 90_000)
	}
}

func TestTheLimitOnCallsInATurn(t *testing.T) {
	r := newRig(t)
	calls := slices.Repeat([]protocol.ToolCall{call("ship", 1)}, 4097)
	r.fails(r.agent(asks(calls...)), "4097 calls in one turn, and the limit is 4096")
	equal(t, r.ran.all(), nil)
	atTheLimit := r.configured(agent.Config{Model: asks(calls[:300]...), MaxCallsPerTurn: 300})
	equal(t, r.resume(atTheLimit).Answer, strings.TrimSpace(strings.Repeat("ship 1\n", 300)))
}

func TestBadStartsAreRefused(t *testing.T) {
	r := newRig(t)
	a := r.agent(says("hello"))
	r.run(a)
	_, err := r.pool.Call(t.Context(), call("ship", 1), pool.Options{Run: "batch"})
	r.check(err)
	for _, opts := range []agent.Options{{Run: "a.b"}, {Thread: "a b"}, {Meta: map[string]string{"a b": ""}}, {Setup: json.RawMessage("{")}} {
		_, err := a.Run(t.Context(), "go", opts)
		r.is(err, pool.ErrInvalid)
	}
	for _, taken := range []string{"r", "batch"} {
		_, err := a.Run(t.Context(), "go", agent.Options{Run: taken})
		r.is(err, pool.ErrConflict)
	}
	_, err = a.Run(t.Context(), " \n", agent.Options{})
	r.is(err, pool.ErrInvalid)
	_, err = a.Resume(t.Context(), "batch", agent.Options{})
	r.is(err, pool.ErrNotFound)

	own := func(served ...*tools.Tool) []agent.Middleware { return []agent.Middleware{{Name: "m", Tools: served}} }
	for want, config := range map[string]agent.Config{
		"cannot be negative":    {MaxTurns: -1},
		"needs a Name":          {Middleware: []agent.Middleware{{}}},
		"the output schema":     {Output: json.RawMessage(`{"type":7}`)},
		"another tool is named": {Middleware: own(echo("x", "{}"), echo("x", "{}"))},
		"needs approval":        {Middleware: own(echo("x", "{}", tools.Approval()))},
	} {
		config.Model = says("hello")
		_, err := agent.New(r.pool, config)
		contains(t, fmt.Sprint(err), want)
	}
}
