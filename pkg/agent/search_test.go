package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func named(name, description string) *tools.Tool {
	return tools.New(name, description, func(context.Context, struct{}) (string, error) { return "ran " + name, nil })
}

func searchFor(query string) modeltest.Call {
	return modeltest.Call{Name: "find_tools", Args: fmt.Sprintf(`{"query":%q}`, query)}
}

func namesIn(req modeltest.Request) (names []string) {
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// offers has a line for each request, with the names of its tools.
func offers(server *modeltest.Server) (lines []string) {
	for _, req := range server.Requests() {
		lines = append(lines, strings.Join(namesIn(req), " "))
	}
	return lines
}

func TestWhatIsFoundIsOfferedFromThenOn(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t, named("weather", "Give the forecast."), named("finish", "End the job."), named("stock", "Count items."))
		m, server := r.fake(provider,
			modeltest.Calls(searchFor("forecasts"), modeltest.Call{Name: "refund", Args: `{"n":1}`}), // refund was not found first
			modeltest.Calls(modeltest.Call{Name: "weather"}, modeltest.Call{Name: "wether"}, searchFor("zebra")),
			quoting, modeltest.Say("bye"))
		build := func() *agent.Agent {
			return r.configured(agent.Config{Model: m, ReturnDirect: []string{"finish"}, Middleware: []agent.Middleware{
				agent.ToolSearch(agent.Searching{Above: 3, Always: []string{"sh*"}}),
				{Name: "notes", Tools: []*tools.Tool{named("note", "Keep a note.")}},
			}})
		}
		paused := r.sound(build().Run(t.Context(), "go", agent.Options{Run: "r", Thread: "chat"}))
		r.approveAll(paused)
		answer := r.resume(build()).Answer // the search runs again here, with no request before it
		for _, want := range []string{"ran weather", "find_tools searches for others", "None of the 7 tools"} {
			contains(t, answer, want)
		}
		r.sound(build().Run(t.Context(), "more", agent.Options{Thread: "chat"}))
		after := "find_tools finish note refund ship weather"
		equal(t, offers(server), []string{"find_tools finish note ship", after, after, after})
	})
}

func TestFewToolsNeedNoSearch(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, modeltest.Say("hi"))
	r.run(r.agent(m, agent.ToolSearch(agent.Searching{Above: 3})))
	equal(t, offers(server), []string{"refund ship wait"})
}

func TestSearchFindsOnlyWhatTheRunMayUse(t *testing.T) {
	r := newRig(t, named("order_list", "List orders."), named("order_secret", "Hidden order."), named("order_purge", "Purge orders."))
	hide := wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
		req.Tools = slices.DeleteFunc(slices.Clone(req.Tools), func(spec protocol.ToolSpec) bool { return spec.Name == "order_secret" })
		return next(ctx, req)
	})
	list := []agent.Middleware{
		agent.ToolSearch(agent.Searching{Above: 1, Always: []string{"order_purge"}}), hide,
		agent.AllowTools([]string{"order_*", "refund"}, []string{"order_purge"}),
	}
	for _, run := range []string{"forward", "backward"} {
		m, server := r.fake(modeltest.OpenAI, modeltest.Calls(searchFor("order"), modeltest.Call{Name: "refund", Args: `{"n":1}`}), quoting)
		r.approveAll(r.sound(r.agent(m, list...).Run(t.Context(), "go", agent.Options{Run: run})))
		r.sound(r.agent(m, list...).Resume(t.Context(), run, agent.Options{}))
		equal(t, offers(server), []string{"find_tools", "find_tools order_list refund"})
		equal(t, strings.Split(server.Requests()[1].Results()[0], "\n")[1:], []string{"order_list: List orders.", "refund: Refund an order."})
		slices.Reverse(list)
	}
}

func TestSearchKeepsToRulesThatAResumeAdds(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, modeltest.Calls(searchFor("order"), modeltest.Call{Name: "refund", Args: `{"n":1}`}), quoting)
	search := agent.ToolSearch(agent.Searching{Above: 1})
	r.approveAll(r.run(r.agent(m, search)))
	if answer := r.resume(r.agent(m, search, agent.AllowTools(nil, []string{"ship"}))).Answer; strings.Contains(answer, "ship") {
		t.Fatal(answer)
	}
	equal(t, offers(server)[1], "find_tools refund")
}

func TestSearchWithToolChoice(t *testing.T) {
	r := newRig(t)
	search := []agent.Middleware{agent.ToolSearch(agent.Searching{Above: 1})}
	ship := modeltest.Calls(modeltest.Call{Name: "ship", Args: `{"n":1}`})
	m, server := r.fake(modeltest.OpenAI, ship, quoting)
	r.run(r.configured(agent.Config{Model: m, Middleware: search, ToolChoice: "ship"}))
	equal(t, offers(server), []string{"find_tools ship", "find_tools ship"})

	m, server = r.fake(modeltest.OpenAI, modeltest.Calls(searchFor("ship")), ship, quoting)
	r.sound(r.configured(agent.Config{Model: m, Middleware: search, ToolChoice: model.ChooseRequired}).Run(t.Context(), "go", agent.Options{}))
	var choices []string
	for _, req := range server.Requests() {
		choices = append(choices, req.ToolChoice)
	}
	equal(t, choices, []string{"(any)", "(any)", ""})
}

func TestSearchFollowsToolsThatComeAndGo(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, modeltest.Calls(searchFor("forecast")), quoting,
		modeltest.Calls(searchFor("forecast")), quoting, modeltest.Say("bye"))
	a := r.agent(m, agent.ToolSearch(agent.Searching{Above: 1}))
	chat := func() string { return r.sound(a.Run(t.Context(), "go", agent.Options{Thread: "chat"})).Answer }
	contains(t, chat(), "None of")
	t.Run("while a worker serves it", func(t *testing.T) {
		pooltest.Serve(t, r.broker, named("weather", "Give the forecast."))
		contains(t, chat(), "weather: ")
	})
	chat()
	equal(t, offers(server)[3:], []string{"find_tools weather", "find_tools"})
}

func TestNoOpenAIRequestHasOver128Tools(t *testing.T) {
	var many []*tools.Tool
	var searches []modeltest.Call
	for i := range 136 {
		many = append(many, named(fmt.Sprintf("tool_%03d", i), fmt.Sprintf("Of set%02d.", i/8)))
		if i%8 == 0 {
			searches = append(searches, searchFor(fmt.Sprintf("set%02d", i/8)))
		}
	}
	r := newRig(t, many...)

	t.Run("by itself, for a fallback", func(t *testing.T) {
		first, firstServer := r.fake(modeltest.Anthropic, modeltest.Func(func(modeltest.Request) modeltest.Reply { return modeltest.Fail(400, "no") }))
		spare, server := r.fake(modeltest.Responses, modeltest.Calls(searches...), modeltest.Calls(modeltest.Call{Name: "tool_135"}), quoting)
		equal(t, r.run(r.agent(first, agent.AllowTools([]string{"tool_*"}, nil), agent.ModelFallback(spare))).Answer, "ran tool_135")
		equal(t, len(firstServer.Requests()[0].Tools), 136)
		equal(t, offers(server)[0], "find_tools")
		contains(t, server.Requests()[0].Tools[0].Description, "Many names start with: tool.")
		names := namesIn(server.Requests()[1])
		equal(t, []any{len(names), slices.Contains(names, "tool_000")}, []any{128, false})
	})
	t.Run("whatever the settings", func(t *testing.T) {
		m, server := r.fake(modeltest.OpenAI, modeltest.Calls(searchFor("tool_135")), quoting)
		r.sound(r.agent(m, agent.ToolSearch(agent.Searching{Above: 500, Always: []string{"*"}})).Run(t.Context(), "go", agent.Options{}))
		for i, req := range server.Requests() {
			equal(t, []any{len(req.Tools), slices.Contains(namesIn(req), "tool_135")}, []any{128, i == 1})
		}
	})
}

func TestAPoolsOwnFindToolsIsAnOrdinaryTool(t *testing.T) {
	r := newRig(t, named("find_tools", "Find hammers."))
	m := asks(protocol.ToolCall{Name: "find_tools", Args: json.RawMessage(`{}`)})
	equal(t, r.run(r.agent(m)).Answer, "ran find_tools")
	denied := r.sound(r.agent(m, agent.AllowTools([]string{"ship"}, nil)).Run(t.Context(), "go", agent.Options{}))
	equal(t, kinds(denied), []protocol.Kind{protocol.KindDenied})
}

func TestARunResumesWithoutSearchingOrReading(t *testing.T) {
	r := newRig(t)
	m := asks(call("refund", 1))
	r.approveAll(r.run(r.agent(m, agent.ToolSearch(agent.Searching{Above: 1}), agent.ReadResults())))
	equal(t, r.resume(r.agent(m)).Answer, "refund 1")
}

func TestBadSearchSettings(t *testing.T) {
	r := newRig(t)
	for want, when := range map[string]agent.Searching{"negative": {Above: -1}, `"git_["`: {Always: []string{"git_["}}} {
		_, err := agent.New(r.pool, agent.Config{Model: says("hi"), Middleware: []agent.Middleware{agent.ToolSearch(when)}})
		contains(t, fmt.Sprint(err), want)
	}
}

func (r *rig) approveAll(paused agent.Result) {
	r.Helper()
	equal(r, paused.Status, protocol.RunPaused)
	for _, held := range paused.Held {
		r.check(r.pool.Approve(r.Context(), held.Key, pool.Approval{}))
	}
}
