package agent_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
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
