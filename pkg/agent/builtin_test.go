package agent_test

import (
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// shipping is a reply that asks for two more calls, for ever.
var shipping = modeltest.Func(func(modeltest.Request) modeltest.Reply {
	return modeltest.Calls(modeltest.Call{Name: "ship", Args: `{"n":1}`}, modeltest.Call{Name: "ship", Args: `{"n":2}`})
})

func TestModelRetryHonoursRetryAfter(t *testing.T) {
	r := newRig(t)
	m, _ := r.fake(modeltest.OpenAI, modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "1"}}, modeltest.Say("done"))
	began := time.Now()
	equal(t, r.run(r.agent(m, quickRetry)).Usage.ModelCalls, 2)
	if waited := time.Since(began); waited < time.Second {
		t.Errorf("it waited only %s", waited)
	}

	r = newRig(t)
	m, _ = r.fake(modeltest.OpenAI, modeltest.Reply{Status: 429, Header: map[string]string{"Retry-After": "86400"}})
	r.fails(r.agent(m), "a wait of 24h")
}

func TestModelFallbackNamesEveryFailure(t *testing.T) {
	r := newRig(t)
	first, _ := r.fake(modeltest.OpenAI, modeltest.Fail(401, "bad key"))
	second, _ := r.fake(modeltest.Anthropic, modeltest.Fail(404, "no such model"))
	contains(t, r.fails(r.agent(first, agent.ModelFallback(second)), "API key").Error, "no such model")
}

func TestLimitsStopARunThatNeverAnswers(t *testing.T) {
	for want, config := range map[string]agent.Config{
		"limit of 2 turns":       {MaxTurns: 2},
		"limit of 2 model calls": {Middleware: []agent.Middleware{agent.Limit(agent.Limits{ModelCalls: 2})}},
		"used 240 tokens":        {Middleware: []agent.Middleware{agent.Limit(agent.Limits{Tokens: 121})}},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			config.Model, _ = r.fake(modeltest.OpenAI, shipping)
			result := r.sound(r.fails(r.configured(config), want), nil)
			equal(t, []int{result.Usage.ModelCalls, result.Usage.ToolCalls}, []int{2, 4})
		})
	}
}

func TestTheLimitOnToolCallsDeniesInCallOrder(t *testing.T) {
	r := newRig(t)
	m, _ := r.fake(modeltest.OpenAI, shipping, shipping, quoting)
	result := r.run(r.agent(m, agent.Limit(agent.Limits{ToolCalls: 3})))
	equal(t, kinds(result), []protocol.Kind{"ok", "ok", "ok", protocol.KindDenied})
	equal(t, len(r.ran.all()), 3)
}

func TestAllowToolsHidesAndDenies(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, modeltest.Calls(modeltest.Call{Name: "ship", Args: `{"n":1}`}, modeltest.Call{Name: "other"}), quoting)
	result := r.run(r.agent(m, agent.AllowTools(nil, []string{"s*", "wait"})))
	equal(t, result.Answer, "Error: ship was denied: this agent may not use it\nError: other is not a known tool: the tools are refund")
	equal(t, []int{len(server.Requests()[0].Tools), len(r.ran.all())}, []int{1, 0})
}

func TestClearToolResultsChangesOnlyTheRequest(t *testing.T) {
	m := script.New(
		script.Turn{Calls: []protocol.ToolCall{{ID: "old", Name: "ship", Args: call("ship", 1).Args}}},
		script.Turn{Calls: []protocol.ToolCall{call("ship", 2), call("ship", 3)}},
		script.Turn{Say: "{{result old}}\n{{results}}"})
	for when, want := range map[agent.Clearing]string{
		{Keep: 1}:                 "ship 1",
		{AfterTokens: 1}:          "ship 1",
		{AfterTokens: 1, Keep: 1}: "[an old result, cleared to save space]",
	} {
		r := newRig(t)
		result := r.run(r.agent(m, agent.ClearToolResults(when)))
		equal(t, []string{result.Answer, result.Messages[2].Content}, []string{want + "\nship 2\nship 3", "ship 1"})
	}
}

func TestWarningsSayWhyAModelIsAskedAgainOrHasNoTools(t *testing.T) {
	r := &rig{T: t, pool: pooltest.Open(t, natstest.Start(t))}
	m, _ := r.fake(modeltest.OpenAI, modeltest.Fail(503, "overloaded"), shipping, modeltest.Say("done"))
	var warnings []string
	r.sound(r.agent(m, quickRetry).Run(t.Context(), "go", agent.Options{OnEvent: func(event agent.Event) {
		if event.Type == agent.EventModel {
			warnings = append(warnings, event.Warning)
		}
	}}))
	contains(t, warnings[0], "no tools")
	contains(t, warnings[1], "overloaded")
	equal(t, warnings[2:], []string{""})
}

func TestTheAgentsOwnToolsDoNotHideThatNoWorkerIsUp(t *testing.T) {
	f := pooltest.NewFleet(t, protocol.Settings{})
	a := agentOn(f, agent.Config{Model: says("hi"), BackgroundAfter: time.Minute, Middleware: []agent.Middleware{agent.ReadResults(), agent.ToolSearch(agent.Searching{})}})
	var warnings string
	_, err := a.Run(t.Context(), "go", agent.Options{OnEvent: func(e agent.Event) { warnings += e.Warning }})
	f.Must(err)
	contains(t, warnings, "no live worker serves any")
}
