package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func asksForSummary(system string) bool { return strings.HasPrefix(system, "You summarize") }

func padded(text string) string { return text + strings.Repeat(" and so on", 60) }

func TestALongRunIsSummarizedForEveryProvider(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		var turns, summaries, turnsAtSummary int
		m, server := r.fake(provider, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
			if asksForSummary(req.System) {
				if summaries++; summaries == 1 {
					return modeltest.Fail(500, "try again")
				} else if summaries > 2 {
					contains(t, req.Messages[0].Text, fmt.Sprint("account ", summaries-1))
				}
				turnsAtSummary = turns
				equal(t, len(req.Tools), 0)
				return modeltest.Say(fmt.Sprint("account ", summaries))
			}
			if provider == modeltest.Anthropic { // it takes only the thinking that began with this summary
				equal(t, strings.Count(string(req.Body), `"signature"`), turns-turnsAtSummary)
			}
			if turns++; turns > 12 {
				return modeltest.Say("done")
			}
			args := fmt.Sprintf(`{"n":%d,"note":%q}`, turns, padded(""))
			return modeltest.Reply{Reasoning: "hm", Calls: []modeltest.Call{{ID: fmt.Sprint("a", turns), Name: "ship", Args: args}, {ID: fmt.Sprint("b", turns), Name: "ship", Args: `{"n":0}`}}}
		}))
		a := r.agent(m, agent.Summarize(agent.Summarizing{AfterTokens: 700, Keep: 2}),
			agent.ClearToolResults(agent.Clearing{AfterTokens: 300, Keep: 1}), agent.ModelRetry(agent.Retry{Delay: time.Millisecond}))
		var streamed string
		result := r.sound(a.Run(t.Context(), "ship them all", agent.Options{Run: "r", OnEvent: func(e agent.Event) { streamed += e.Text }}))

		equal(t, []any{streamed, len(result.Messages), result.Usage.ModelCalls}, []any{"done", 2 + 12*3, turns + summaries})
		equal(t, []bool{summaries > 2, len(result.Summaries) == summaries-1}, []bool{true, true})
		equal(t, r.read("r").Summaries, result.Summaries)
		requests := server.Requests()
		for _, want := range []string{"This is not from the user", fmt.Sprint("account ", summaries), "ship them all"} {
			contains(t, string(requests[len(requests)-1].Body), want)
		}
	})
}

func TestAContextThatIsTooLongIsSummarizedOnce(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		var refusals, summaries int
		m, _ := r.fake(provider, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
			if asksForSummary(req.System) {
				summaries++
				return modeltest.Say("account")
			}
			if refusals--; refusals >= 0 {
				return modeltest.TooLong(provider)
			}
			return modeltest.Say(padded("answer"))
		}))
		a := r.agent(m, agent.Summarize(agent.Summarizing{}))
		next := func() (agent.Result, error) { return a.Run(t.Context(), padded("go"), agent.Options{Thread: "t"}) }
		for range 4 {
			r.check(errOf(next()))
		}
		equal(t, summaries, 0)
		refusals = 1
		result, err := next()
		equal(t, []any{err, len(result.Summaries) > 0}, []any{nil, true})
		refusals = 5
		r.is(errOf(next()), model.ErrContextTooLong)
		equal(t, refusals, 3)
	})
}

// repeating is a model whose summaries repeat each prompt's first word. It notes what else it was asked.
type repeating struct {
	summaries int
	last      string
}

func (m *repeating) generate(req model.Request) protocol.Message {
	text := textOf(req.Messages)
	if !asksForSummary(req.System) {
		m.last = text
		return protocol.Message{Content: padded("answer")}
	}
	m.summaries++
	var words []string
	for word := range strings.FieldsSeq(text) {
		if strings.HasPrefix(word, "fact") {
			words = append(words, word)
		}
	}
	return protocol.Message{Content: "They said " + strings.Join(words, " ")}
}

func TestAResumeRepeatsNoStoredSummary(t *testing.T) {
	r := newRig(t)
	m := &repeating{}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	a := r.agent(modelFunc(m.generate), agent.Summarize(agent.Summarizing{AfterTokens: 600, Keep: 1}),
		wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
			if m.summaries > 0 && !asksForSummary(req.System) {
				interrupt()
			}
			if err := ctx.Err(); err != nil {
				return protocol.Message{}, err
			}
			return next(ctx, req)
		}))
	var stopped agent.Result
	for err := error(nil); !errors.Is(err, context.Canceled); {
		r.check(err)
		stopped, err = a.Run(ctx, "fact0", agent.Options{Thread: "t"})
	}
	made := m.summaries
	result, err := a.Resume(t.Context(), stopped.Run, agent.Options{})
	equal(t, []any{err, m.summaries, result.Usage.ModelCalls}, []any{nil, made, made + 1})
	contains(t, m.last, "They said fact0")
}

func TestADeletedRunLeavesTheSummaryAndTheState(t *testing.T) {
	r := newRig(t)
	m := &repeating{}
	noting := agent.Middleware{Name: "noting", BeforeAgent: func(_ context.Context, run agent.Run) (agent.Command, error) {
		return agent.Command{Updates: []agent.Update{agent.State[bool]{Name: run.ID}.Update(true)}}, nil
	}}
	a := r.agent(modelFunc(m.generate), noting, agent.Summarize(agent.Summarizing{AfterTokens: 600, Keep: 2}))
	next := func(i int) agent.Result {
		result, err := a.Run(t.Context(), fmt.Sprint("fact", i), agent.Options{Run: fmt.Sprint("r", i), Thread: "t"})
		r.check(err)
		return result
	}
	for i := range 9 {
		equal(t, len(next(i).State), i+1)
	}
	contains(t, m.last, "They said fact0 fact1 fact2")

	r.check(r.pool.Delete(t.Context(), "r1"))
	equal(t, len(r.read("r8").Summaries), 0)
	equal(t, len(next(9).State), 9)
	contains(t, m.last, "They said fact0 fact2")
	equal(t, strings.Contains(m.last, "fact1"), false)

	r.sound(r.agent(modelFunc(m.generate)).Run(t.Context(), "plain", agent.Options{Thread: "t"}))
	equal(t, strings.HasPrefix(m.last, "user: fact0\n"), true)
}
