package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// echo answers with the arguments that it gets.
func echo(name, schema string, opts ...tools.Option) *tools.Tool {
	spec := protocol.ToolSpec{Name: name, Description: "Echo.", Parameters: json.RawMessage(schema)}
	return tools.Raw(spec, func(_ context.Context, args json.RawMessage) (protocol.Result, error) {
		return protocol.Result{Content: string(args)}, nil
	}, opts...)
}

var quickRetry = agent.ModelRetry(agent.Retry{Delay: time.Millisecond})

func TestWhatModelsSend(t *testing.T) {
	type replies = []modeltest.Reply
	stock := func(id, args string) modeltest.Call { return modeltest.Call{ID: id, Name: "stock", Args: args} }
	one := func(name, args string) modeltest.Reply {
		return modeltest.Calls(modeltest.Call{ID: "a", Name: name, Args: args})
	}
	deep := func(n int) string { return `{"skus":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}" }
	const a, b, refused = `{"ref":"A"}`, `{"ref":"B"}`, "Error: stock was given invalid arguments"
	rows := map[string]struct {
		replies replies
		// want has the start of each result.
		want []string
	}{
		"empty ids":       {replies{modeltest.Calls(stock("", a), stock("", b))}, []string{a, b}},
		"repeated ids":    {replies{modeltest.Calls(stock("stock:4", a), stock("stock:4", b))}, []string{a, b}},
		"an id reused":    {replies{modeltest.Calls(stock("stock:0", a)), modeltest.Calls(stock("stock:0", b))}, []string{a, b}},
		"a very long id":  {replies{modeltest.Calls(stock(strings.Repeat("x", 20_000), a))}, []string{a}},
		"no arguments":    {replies{modeltest.Calls(stock("a", ""), stock("b", "null"))}, []string{"{}", "{}"}},
		"values in text":  {replies{one("stock", `{"qty":"7","skus":"[\"A\"]","ref":"0042"}`)}, []string{`{"qty":7,"ref":"0042","skus":["A"]}`}},
		"big integers":    {replies{one("stock", `{"qty":9007199254740995}`), one("stock", `{"qty":9007199254740996}`)}, []string{`{"qty":9007199254740995}`, `{"qty":9007199254740996}`}},
		"broken":          {replies{modeltest.Calls(stock("a", `{"ref": "first li`), stock("b", "[1]"), stock("c", `{"ref":"A","ref":"B"}`), stock("d", b))}, []string{refused, refused, refused, b}},
		"deep nesting":    {replies{modeltest.Calls(stock("a", deep(200)), stock("b", deep(9998)))}, []string{refused, refused}},
		"stop with calls": {replies{{Calls: []modeltest.Call{stock("a", a)}, Finish: "stop"}}, []string{a}},
		"a dead stream":   {replies{{Calls: []modeltest.Call{stock("a", a)}, Fault: modeltest.Dies}, one("stock", b)}, []string{b}},
		"an error in 200": {replies{{Text: "half", Fault: modeltest.ErrorInStream}, one("stock", b)}, []string{b}},
		"an invented tool": {
			replies{one("no such.tool", "{}")}, []string{"Error: no such.tool is not a known tool: the tools are bare, either, refund, ship, stock, wait"},
		},
		"odd schemas": {
			replies{one("bare", a), one("either", `{"list":[1]}`), one("either", "{}")}, []string{a, `{"list":[1]}`, "Error: either was given invalid arguments"},
		},
	}
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for name, row := range rows {
			t.Run(name, func(t *testing.T) {
				r := newRig(t,
					echo("stock", `{"type":"object","properties":{"qty":{"type":"integer"},"skus":{"type":"array"},"ref":{"type":"string"}}}`,
						tools.ReadOnly(), tools.Cache(time.Hour)),
					echo("bare", `{"type":"object"}`),
					echo("either", `{"anyOf":[{"type":"object","properties":{"list":{"type":"array"}},"required":["list"]},{"type":"object","required":["id"]}]}`))
				m, server := r.fake(provider, append(row.replies, modeltest.Say("done"))...)
				equal(t, r.run(r.agent(m, quickRetry)).Answer, "done")
				var got []string
				for _, message := range server.Requests()[len(row.replies)].Messages {
					if message.Role == "tool" {
						got = append(got, message.Text)
					}
				}
				for i := range min(len(got), len(row.want)) {
					if strings.HasPrefix(got[i], row.want[i]) {
						got[i] = row.want[i]
					}
				}
				equal(t, got, row.want)
			})
		}
	})
}

func TestQuirksOfCompatibleServers(t *testing.T) {
	chunk := func(call string) string { return `data: {"choices":[{"delta":{"tool_calls":[` + call + "]}}]}\n\n" }
	for name, index := range map[string]string{"a constant index": `"index":0,`, "no index": ""} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			m, server := r.fake(modeltest.OpenAI, modeltest.Reply{Raw: chunk(`{`+index+`"id":"a","function":{"name":"ship","arguments":{"n":1}}}`) +
				chunk(`{`+index+`"id":"b","function":{"name":"ship","arguments":"{\"n\":2}"}}`) +
				`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"}, quoting)
			equal(t, r.run(r.agent(m)).Answer, "ship 1\nship 2")
			equal(t, server.Requests()[1].Messages[1].Calls, []modeltest.Call{{ID: "a", Name: "ship", Args: `{"n":1}`}, {ID: "b", Name: "ship", Args: `{"n":2}`}})
		})
	}
}

func TestAFinishReasonAloneDoesNotKeepTheLoopGoing(t *testing.T) {
	for provider, finish := range map[modeltest.Provider]string{modeltest.OpenAI: "tool_calls", modeltest.Anthropic: "tool_use"} {
		r := newRig(t)
		m, _ := r.fake(provider, modeltest.Reply{Text: "done", Finish: finish})
		equal(t, r.run(r.agent(m)).Answer, "done")
	}
}

func TestAnErrorInAStreamIsNeverAnAnswer(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		broken := modeltest.Reply{Text: "half", Fault: modeltest.ErrorInStream}
		m, _ := r.fake(provider, broken, broken, broken)
		equal(t, transcript(r.fails(r.agent(m, quickRetry), "backend gone")), []string{"user: go"})
	})
}

func TestReasoningGoesBackAfterAResume(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		m, server := r.fake(provider, modeltest.Reply{Reasoning: "a <b> & c", Calls: []modeltest.Call{{Name: "refund", Args: `{"n":1}`}}}, quoting)
		r.run(r.agent(m))
		r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
		r.resume(r.agent(m))
		sent := server.Requests()[1]
		equal(t, sent.Messages[1].Reasoning, "a <b> & c")
		contains(t, string(sent.Body), `"signed:`)
	})
}

func TestFallbackFromOpenAIToAnthropic(t *testing.T) {
	r := newRig(t)
	down := modeltest.Fail(503, "overloaded")
	first, openAI := r.fake(modeltest.OpenAI,
		modeltest.Reply{Reasoning: "first thought", Calls: []modeltest.Call{{ID: "functions.ship:0", Name: "ship", Args: `{"n":1}`}, {ID: "fine", Name: "ship", Args: `{"n":2}`}}},
		down, down, down, quoting)
	second, anthropic := r.fake(modeltest.Anthropic, modeltest.Reply{Reasoning: "second thought", Calls: []modeltest.Call{{ID: "b", Name: "ship", Args: `{"n":3}`}}})
	result := r.run(r.agent(first, agent.ModelFallback(second), quickRetry))
	equal(t, []string{result.Answer, result.Messages[4].Model}, []string{"ship 3", "anthropic:fake"})

	turn := anthropic.Requests()[0].Messages[1]
	equal(t, []string{turn.Reasoning, turn.Calls[1].ID}, []string{"", "fine"})
	back := openAI.Requests()[4].Messages
	equal(t, []string{back[1].Reasoning, back[1].Calls[0].ID, back[4].Reasoning}, []string{"first thought", "functions.ship:0", ""})
}

func TestARunFallsBackBetweenTheAPIsOfOneModel(t *testing.T) {
	r := newRig(t)
	thinks := func(thought string) modeltest.Reply {
		return modeltest.Reply{Reasoning: thought, Calls: []modeltest.Call{{ID: thought, Name: "ship", Args: `{"n":1}`}}}
	}
	refuses := modeltest.Fail(400, "no")
	first, responses := r.fake(modeltest.Responses, thinks("one"), refuses, quoting)
	second, chat := r.fake(modeltest.OpenAI, thinks("two"))
	equal(t, r.run(r.agent(first, agent.ModelFallback(second))).Answer, "ship 1")
	back := responses.Requests()[2].Messages
	equal(t, []string{chat.Requests()[0].Messages[1].Reasoning, back[1].Reasoning, back[3].Reasoning}, []string{"", "one", ""})
}

// binding ships four times, and refuses reasoning unless all before it is as when it was written.
func binding() modeltest.Reply {
	boundTo := map[string]string{}
	return modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		for i, m := range req.Messages {
			if m.Reasoning != "" && boundTo[m.Reasoning] != fmt.Sprint(req.Tools, req.Messages[:i]) {
				return modeltest.Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
			}
		}
		if req.Turn() == 4 {
			return modeltest.Say("done")
		}
		thought := fmt.Sprint("thought ", req.Turn())
		boundTo[thought] = fmt.Sprint(req.Tools, req.Messages)
		return modeltest.Reply{Reasoning: thought, Calls: []modeltest.Call{{Name: "ship", Args: `{"n":1}`}}}
	})
}

func TestBoundReasoningOutlivesANewTool(t *testing.T) {
	for _, provider := range []modeltest.Provider{modeltest.Anthropic, modeltest.Responses} {
		r := newRig(t)
		m, server := r.fake(provider, binding())
		joins := wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
			if req.Run.Turns >= 2 {
				req.Tools = append(slices.Clip(req.Tools), protocol.ToolSpec{Name: "late"})
			}
			return next(ctx, req)
		})
		equal(t, r.run(r.agent(m, joins)).Answer, "done")
		equal(t, len(server.Requests()), 6) // only one is refused
		last := server.Requests()[5].Messages
		equal(t, []string{last[1].Reasoning, last[3].Reasoning, last[5].Reasoning, last[7].Reasoning}, []string{"", "", "thought 2", "thought 3"})
	}
}

func TestBoundReasoningOutlivesClearedResults(t *testing.T) {
	r := newRig(t)
	m, _ := r.fake(modeltest.Anthropic, binding())
	equal(t, r.run(r.agent(m, agent.ClearToolResults(agent.Clearing{AfterTokens: 1, Keep: 1}))).Answer, "done")
}

func TestAnEmptyAnswerIsNeverASuccess(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		beside := modeltest.Reply{Text: "Seven are left.", Calls: []modeltest.Call{{Name: "ship", Args: `{"n":1}`}}}
		r := newRig(t)
		m, _ := r.fake(provider, beside, modeltest.Reply{}, modeltest.Reply{Reasoning: "Said."}, modeltest.Say(" \n"), modeltest.Say("Seven."))
		r.fails(r.agent(m), "the model's answer is empty")
		equal(t, r.resume(r.agent(m)).Answer, "Seven.")
	})
}

func TestArgumentsAreCheckedAgainstWhatAProviderWasSpared(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t, echo("mail", `{"type":"object","properties":{"to":{"pattern":"^(?!\\.)[^@]+@[^@]+$"},"filter[name]":{}}}`))
		m, _ := r.fake(provider, modeltest.Calls(modeltest.Call{Name: "mail", Args: `{"to":".a@b"}`}, modeltest.Call{Name: "mail", Args: `{"to":"a@b"}`}), quoting)
		equal(t, kinds(r.run(r.agent(m))), []protocol.Kind{protocol.KindInvalidArgs, "ok"})
	})
}

func TestCacheWritesArePricedAsBilled(t *testing.T) {
	for want, price := range map[float64]agent.Price{4 + 100*1.25 + 200*2: {Input: 1e6}, 4 + 300*3: {Input: 1e6, CacheWrite: new(3e6)}} {
		r, m := newRig(t), costly{says("done")}
		config := agent.Config{Model: m, Prices: map[string]agent.Price{m.Name(): price}}
		equal(t, r.run(r.configured(config)).Usage.Cost, want)
	}
}

func TestAModelWithNoPriceIsWarnedOfOnce(t *testing.T) {
	r := newRig(t)
	var warnings []string
	a := r.configured(agent.Config{Model: asks(call("ship", 1)), Prices: map[string]agent.Price{"openai:other": {Input: 1}}})
	r.sound(a.Run(t.Context(), "go", agent.Options{OnEvent: func(e agent.Event) {
		if e.Type == agent.EventModel {
			warnings = append(warnings, e.Warning)
		}
	}}))
	contains(t, warnings[0], "has no price")
	equal(t, warnings[1:], []string{""})
}

type costly struct{ model.Model }

func (costly) Generate(context.Context, model.Request) (protocol.Message, error) {
	return protocol.Message{Content: "done", Tokens: protocol.Tokens{Input: 304, CacheWrite: 300, CacheWriteHour: 200}}, nil
}

func TestImagesReachTheModel(t *testing.T) {
	photo := tools.Raw(protocol.ToolSpec{Name: "photo", Description: "Take a photo."}, func(context.Context, json.RawMessage) (protocol.Result, error) {
		return protocol.Result{Parts: []protocol.Part{{MediaType: "image/gif", Data: []byte("GIF89a")}}}, nil
	})
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t, photo)
		m, server := r.fake(provider, modeltest.Calls(modeltest.Call{ID: "a", Name: "photo"}), quoting)
		r.run(r.agent(m))
		sent := server.Requests()[1].Messages
		equal(t, sent[len(sent)-1].Images, []string{"data:image/gif;base64,R0lGODlh"})
	})
}
