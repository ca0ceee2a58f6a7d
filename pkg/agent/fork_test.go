package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// playing is a model that makes the given turns of calls, and then answers.
func playing(turns ...[]protocol.ToolCall) model.Model {
	var all []script.Turn
	for _, calls := range turns {
		all = append(all, script.Turn{Calls: calls})
	}
	return script.New(append(all, script.Turn{Say: "Done."})...)
}

func together(calls ...protocol.ToolCall) []protocol.ToolCall { return calls }

func (r *rig) fork(a *agent.Agent, parent string, turn int, id string) agent.Result {
	r.Helper()
	return r.sound(a.Fork(r.Context(), agent.Branch{Run: parent, Turn: turn}, agent.Options{Run: id}))
}

// ownResults words the results that a fork did not inherit, each with the call that it was recorded from.
func ownResults(fork agent.Result) (lines []string) {
	for _, m := range fork.Messages[fork.Inherited:] {
		if m.Result != nil {
			lines = append(lines, strings.TrimSpace(m.Content+" "+string(m.Result.Recorded)))
		}
	}
	return lines
}

func heldKeys(run agent.Result) (keys []protocol.Key) {
	for _, c := range run.Held {
		keys = append(keys, c.Key)
	}
	return keys
}

func TestAForkTakesEachRecordOnceRunsReadsAndHoldsTheRest(t *testing.T) {
	var looks atomic.Int32
	type query struct {
		N int `json:"n"`
	}
	look := tools.New("look", "Look.", func(ctx context.Context, _ query) (string, error) {
		return fmt.Sprint("look ", looks.Add(1), " in ", tools.CallFrom(ctx).Key.Run(), tools.CallFrom(ctx).Thread), nil
	}, tools.ReadOnly())
	r := newRig(t, look)
	r.sound(r.agent(says("Hello.")).Run(t.Context(), "hi", agent.Options{Thread: "chat", Scope: "acme"}))
	parent := r.sound(r.agent(playing(together(call("ship", 1)), together(call("look", 1), call("ship", 7), call("ship", -1)), together(call("look", 1)))).
		Run(t.Context(), "go", agent.Options{Run: "r", Thread: "chat", Scope: "acme"}))

	spelt := pooltest.ToolCall("ship", `{ "n": "7" }`)
	a := r.agent(playing(nil, together(spelt, call("ship", 7), call("ship", 1), call("ship", -1), call("look", 1), call("look", 1), call("look", 1))))
	fork := r.fork(a, "r", 1, "f")
	equal(t, heldKeys(fork), []protocol.Key{"f.1.1", "f.1.2"})
	equal(t, transcript(fork)[:fork.Inherited], transcript(parent)[:5])
	equal(t, []any{*fork.Fork, fork.Thread, fork.Scope, fork.Earlier}, []any{agent.Origin{Run: "r", Turn: 1}, "", "acme", 2})
	equal(t, r.ran.sorted(), []string{"ship -1", "ship 1", "ship 7"})

	r.check(r.pool.Approve(t.Context(), "f.1.1", pool.Approval{Args: json.RawMessage(`{"n":"8"}`)}))
	r.check(r.pool.Reject(t.Context(), "f.1.2", pool.Rejection{}))
	fork = r.sound(a.Resume(t.Context(), "f", agent.Options{}))
	equal(t, ownResults(fork), []string{
		"ship 7 r.1.1", "[the approver changed these arguments: {\"n\":8}]\nship 8", "Error: ship was denied: its approval was refused",
		"Error: ship failed after 1 try: no such order r.1.2", "look 1 in rchat r.1.0", "look 2 in rchat r.2.0", "look 3 in f",
	})
	equal(t, []int{fork.Usage.ModelCalls, fork.Usage.ToolCalls}, []int{2, 7})
	equal(t, transcript(r.read("r")), transcript(parent))
	next := r.sound(r.agent(says("Bye.")).Run(t.Context(), "bye", agent.Options{Thread: "chat", Scope: "acme"}))
	equal(t, next.Earlier, len(parent.Messages))
}

func TestAForkMatchesWhateverTheOrderSpellingAndDefaults(t *testing.T) {
	r := newRig(t)
	d := dispatch.Of(r.pool)
	spec := protocol.ToolSpec{NoDefaults: true, Parameters: json.RawMessage(
		`{"type":"object","properties":{"sum":{"type":"number"},"id":{"type":"integer"},"unit":{"type":"string","default":"EUR"}}}`)}
	want := d.ComparableArgs(spec, json.RawMessage(`{"id":9007199254740993,"sum":7,"unit":"EUR"}`))
	for args, same := range map[string]bool{
		`{"sum":"7","id":"9007199254740993"}`: true, `{"sum":7.0,"id":9007199254740993}`: true,
		`{"sum":7,"id":9007199254740992}`: false, `{"sum":7,"id":9007199254740993,"unit":"USD"}`: false,
	} {
		if got := d.ComparableArgs(spec, json.RawMessage(args)); (got == want) != same {
			t.Errorf("%s compares as %s, beside %s", args, got, want)
		}
	}
}

func TestAForkTakesDecisionsAndDoesNotRepeatWhatIsPending(t *testing.T) {
	r := newRig(t)
	a := r.agent(playing(together(call("refund", 1), call("refund", 2), call("refund", 3), call("refund", 4))))
	r.run(a)
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{Args: json.RawMessage(`{"n":10}`)}))
	r.check(r.pool.Reject(t.Context(), "r.0.1", pool.Rejection{}))
	_, err := r.pool.Cancel(t.Context(), "r.0.3")
	r.check(err)
	r.resume(a)

	fork := r.fork(a, "r", 0, "f")
	equal(t, heldKeys(fork), []protocol.Key{"f.0.3"}) // its like never began
	r.check(r.pool.Reject(t.Context(), "f.0.3", pool.Rejection{}))
	results := ownResults(r.sound(a.Resume(t.Context(), "f", agent.Options{})))
	equal(t, results[:2], []string{"[the approver changed these arguments: {\"n\":10}]\nrefund 10 r.0.0", "Error: refund was denied: its approval was refused r.0.1"})
	contains(t, results[2], "has no result for it")

	// This fork asks for what the approver made of the first call, and later for the call that was pending.
	b := r.agent(playing(together(call("refund", 10), call("ship", 5)), together(call("refund", 3))))
	equal(t, heldKeys(r.fork(b, "r", 0, "g")), []protocol.Key{"g.0.1"})
	r.check(r.pool.Approve(t.Context(), "r.0.2", pool.Approval{}))
	r.resume(a)
	r.check(r.pool.Reject(t.Context(), "g.0.1", pool.Rejection{}))
	equal(t, ownResults(r.sound(b.Resume(t.Context(), "g", agent.Options{})))[2], "refund 3 r.0.2")
	equal(t, r.ran.sorted(), []string{"refund 10", "refund 3"})
}

func TestAForksWrappersActOnceWhetherOrNotThePoolHasTheCall(t *testing.T) {
	t.Parallel()
	c := newCrowded(t)
	var forbidden atomic.Bool
	exclaim := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if forbidden.Load() {
			return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "not today")
		}
		req.Call.Args = json.RawMessage(`{"n":100}`)
		result, err := next(ctx, req)
		return protocol.Result{Content: result.Content + "!"}, err
	})
	a := agentOn(c.Fleet, agent.Config{Model: asks(call("ship", 1)), Middleware: []agent.Middleware{exclaim}})
	parent, err := a.Run(c.Ctx, "Go.", agent.Options{Run: "r"})
	c.Must(err)
	for _, trimmed := range []bool{false, true} {
		if trimmed {
			c.crowdOut("r.0.0")
		}
		forbidden.Store(false)
		fork, err := a.Fork(c.Ctx, agent.Branch{Run: "r"}, agent.Options{})
		c.Must(err)
		equal(t, ownResults(fork), []string{parent.Answer + " r.0.0"})
		forbidden.Store(true)
		fork, err = a.Fork(c.Ctx, agent.Branch{Run: "r"}, agent.Options{})
		c.Must(err)
		contains(t, fork.Answer, "not today")
	}
	c.ship.WantRuns(t, 1)
	_, err = agentOn(c.Fleet, agent.Config{Model: says("Hi.")}).Fork(c.Ctx, agent.Branch{Run: "r"}, agent.Options{})
	contains(t, fmt.Sprint(err), `middleware "wrap_tool", which this agent lacks`)
}

func TestAForkOfAForkHasItsAncestorsRecordsAndState(t *testing.T) {
	r := newRig(t)
	count := agent.State[int]{Name: "count", Reduce: func(a, b int) int { return a + b }}
	counting := agent.Middleware{Name: "count", AfterModel: gives(agent.Command{Updates: []agent.Update{count.Update(1)}})}
	all := r.agent(playing(together(call("ship", 1)), together(call("ship", 2)), together(call("ship", 3), call("ship", 4))), counting)
	r.run(all)
	r.fork(r.agent(playing(nil, nil, together(call("ship", 3))), counting), "r", 2, "f")
	second := r.fork(all, "f", 1, "g")
	equal(t, ownResults(second), []string{"ship 2 r.1.0", "ship 3 r.2.0", "ship 4 r.2.1"})
	equal(t, count.Get(second.State), 4)
	// By turn 3, f has spent the record of ship 3.
	third := r.fork(r.agent(playing(nil, nil, nil, together(call("ship", 3), call("ship", 4))), counting), "f", 3, "h")
	equal(t, heldKeys(third), []protocol.Key{"h.3.0"})
	equal(t, len(r.ran.all()), 4)
}

func TestAForkOutlivesItsParentAndIsErasedWithWhatItCopied(t *testing.T) {
	t.Parallel()
	f, ship := pooltest.NewFleet(t, protocol.Settings{Lease: 500 * time.Millisecond}), pooltest.NewProbe("ship", nil)
	f.Serve(ship.Tool)
	ann := map[string]string{"user": "ann"}
	_, err := agentOn(f, agent.Config{Model: says("Hi.")}).Run(f.Ctx, "Ann's secret", agent.Options{Thread: "chat", Scope: "acme", Meta: ann})
	f.Must(err)
	_, err = agentOn(f, agent.Config{Model: asks(call("ship", 1))}).Run(f.Ctx, "Go.", agent.Options{Run: "r", Thread: "chat", Scope: "acme"})
	f.Must(err)
	a := agentOn(f, agent.Config{Model: playing(together(call("ship", 2)), together(call("ship", 1)))})
	_, err = a.Fork(f.Ctx, agent.Branch{Run: "r", Prompt: "Go again."}, agent.Options{Run: "f"})
	f.Must(err)
	f.Must(f.Delete(f.Ctx, "r"))
	f.Must(f.Approve(f.Ctx, "f.0.0", pool.Approval{}))
	fork, err := a.Resume(f.Ctx, "f", agent.Options{})
	f.Must(err)
	equal(t, transcript(fork)[:3], []string{"user: Ann's secret", "assistant: Hi.", "user: Go again."})
	equal(t, fork.Messages[6].Result.Recorded, "r.0.0")
	ship.WantRuns(t, 2)

	_, err = f.Erase(f.Ctx, pool.EraseOptions{Scope: "acme", Meta: ann})
	f.Must(err)
	_, noRun := agent.Read(f.Ctx, f.Pool, "f")
	_, noCall := f.Life(f.Ctx, "f.0.0")
	contains(t, fmt.Sprint(noRun), "no agent run f")
	contains(t, fmt.Sprint(noCall), "no call f.0.0")
}

func TestAForksReadDoesNotRunOnceItsToolHasSideEffects(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("look", nil, tools.ReadOnly()).Tool, pooltest.NewProbe("ship", nil).Tool)
	_, err := agentOn(f, agent.Config{Model: says("Hi.")}).Run(f.Ctx, "Go.", agent.Options{Run: "r"})
	f.Must(err)
	ended := make(chan ending, 1)
	go func() {
		fork, err := agentOn(f, agent.Config{Model: asks(call("look", 1), call("ship", 1))}).Fork(f.Ctx, agent.Branch{Run: "r"}, agent.Options{Run: "f"})
		ended <- ending{fork, err}
	}()
	pooltest.Eventually(t, "the read is queued", func() bool {
		_, err := f.Life(f.Ctx, "f.0.0")
		return err == nil
	})
	writing := pooltest.NewProbe("look", nil)
	f.Serve(writing.Tool)
	fork := <-ended
	f.Must(fork.err)
	equal(t, heldKeys(fork.Result), []protocol.Key{"f.0.1"})
	writing.WantRuns(t, 0)
}

func TestAForkThatIsStoppedAtEachStepRepeatsNoRefund(t *testing.T) {
	r := newRig(t)
	parent := r.agent(playing(together(call("ship", 1)), together(call("refund", 2)), together(call("ship", 3))))
	r.run(parent)
	r.check(r.pool.Approve(t.Context(), "r.1.0", pool.Approval{}))
	r.resume(parent)
	m := playing(nil, together(call("ship", 3)), together(call("refund", 2), call("refund", 2), call("ship", 3)))
	for at, last := 0, false; !last; at++ {
		id := "f" + strconv.Itoa(at)
		// The first driver loses its connection at the step, so it stores nothing more, as if it were killed.
		conn := r.broker.Connect(t)
		p, err := pool.Open(t.Context(), conn, pool.Config{})
		r.check(err)
		ctx, kill := context.WithCancel(t.Context())
		var steps atomic.Int32
		step := func(string) {
			if int(steps.Add(1))-1 == at {
				conn.Close()
				kill()
			}
		}
		a, err := agent.New(p, agent.Config{Model: m, System: "Be strict.", Middleware: []agent.Middleware{stepping(step)}})
		r.check(err)
		_, err = a.Fork(ctx, agent.Branch{Run: "r", Turn: 1}, agent.Options{Run: id, OnEvent: func(agent.Event) { step("") }})
		last = int(steps.Load()) <= at
		if kill(); last {
			r.check(err)
		}
		p.Close()

		again := r.agent(m, stepping(func(string) {}))
		equal(t, heldKeys(r.sound(again.Resume(t.Context(), id, agent.Options{}))), []protocol.Key{protocol.NewKey(id, 2, 1), protocol.NewKey(id, 2, 2)})
		for i := range 2 {
			r.check(r.pool.Reject(t.Context(), protocol.NewKey(id, 2, i+1), pool.Rejection{}))
		}
		fork := r.sound(again.Resume(t.Context(), id, agent.Options{}))
		equal(t, ownResults(fork)[:2], []string{"ship 3 r.2.0", "refund 2 r.1.0"})
		equal(t, []any{fork.System, fork.Answer, r.ran.all()}, []any{"Be strict.", "Done.", []string{"ship 1", "refund 2", "ship 3"}})
	}
}

func TestAForkThatWasKilledBeforeItsCopyResumes(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(call("ship", 1)))
	r.run(a)
	runs := dispatch.Of(r.pool).Store().Runs
	parent, err := runs.Get(t.Context(), "r")
	r.check(err)
	r.check(runs.Create(t.Context(), &store.Run{ID: "f", Nonce: "n", Input: parent.Input, Fork: &store.Fork{Parent: "r", ParentNonce: parent.Nonce}}))
	equal(t, ownResults(r.sound(a.Resume(t.Context(), "f", agent.Options{}))), []string{"ship 1 r.0.0"})
}

func TestEveryProviderAcceptsAForkOfAnyOthersRun(t *testing.T) {
	thinking := modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		if n := req.Turn(); n < 2 {
			return modeltest.Reply{Reasoning: "Hm.", Calls: []modeltest.Call{{ID: "c" + strconv.Itoa(n), Name: "ship", Args: fmt.Sprintf(`{"n":%d}`, n)}}}
		}
		return modeltest.Say("Done.")
	})
	modeltest.Each(t, func(t *testing.T, first modeltest.Provider) {
		r := newRig(t)
		m, _ := r.fake(first, thinking)
		r.run(r.agent(m))
		for _, second := range []modeltest.Provider{modeltest.OpenAI, modeltest.Responses, modeltest.Anthropic} {
			replies := []modeltest.Reply{thinking}
			if first == modeltest.Anthropic && second == first {
				replies = []modeltest.Reply{modeltest.Fail(400, "The thinking block is bound to a different conversation"), thinking}
			}
			m, server := r.fake(second, replies...)
			fork := r.sound(r.configured(agent.Config{Model: m, System: "Be strict."}).Fork(t.Context(), agent.Branch{Run: "r", Turn: 1, Prompt: "Hurry."}, agent.Options{}))
			equal(t, transcript(fork)[2:], []string{"tool: ship 0", "user: Hurry.", "assistant: <ship>", "tool: ship 1", "assistant: Done."})
			equal(t, []any{server.Requests()[0].System, len(server.Requests())}, []any{"Be strict.", len(replies) + 1})
		}
		equal(t, r.ran.all(), []string{"ship 0", "ship 1"})
	})
}

func TestAForkIsRefusedWithTheReason(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(call("ship", 1)))
	r.run(a)
	for want, c := range map[string]struct {
		agent.Branch
		agent.Options
	}{
		"no agent run nope":         {Branch: agent.Branch{Run: "nope"}},
		"turn -1: choose one from":  {Branch: agent.Branch{Run: "r", Turn: -1}},
		"turn 3: choose one from 0": {Branch: agent.Branch{Run: "r", Turn: 3}},
		"give a prompt":             {Branch: agent.Branch{Run: "r", Turn: 2}},
		"the prompt is empty":       {Branch: agent.Branch{Run: "r", Prompt: " "}},
		"the id r is taken":         {agent.Branch{Run: "r"}, agent.Options{Run: "r"}},
		"and no thread":             {agent.Branch{Run: "r"}, agent.Options{Thread: "chat"}},
	} {
		_, err := a.Fork(t.Context(), c.Branch, c.Options)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestAForkOfASummarizedThreadMakesItsOwnSummary(t *testing.T) {
	r := newRig(t)
	summarize := func(text string) agent.Middleware {
		return agent.Summarize(agent.Summarizing{AfterTokens: 400, Keep: 2, Model: says(text)})
	}
	var parent agent.Result
	for i := range 4 {
		parent = must(r.agent(asks(call("ship", i)), summarize("The parent's.")).Run(t.Context(), padded("go"), agent.Options{Thread: "chat"}))
	}
	parent = r.read(parent.Run)
	m, server := r.fake(modeltest.Anthropic, modeltest.Calls(modeltest.Call{ID: "a", Name: "ship", Args: `{"n":9}`}),
		modeltest.Calls(modeltest.Call{ID: "b", Name: "ship", Args: `{"n":3}`}), modeltest.Say("Done."))
	a := r.agent(m, summarize("The fork's."))
	fork, err := a.Fork(t.Context(), agent.Branch{Run: parent.Run}, agent.Options{Run: "f"})
	r.check(err)
	equal(t, fork.Earlier, 12)
	r.check(r.pool.Reject(t.Context(), "f.0.0", pool.Rejection{}))
	fork = r.sound(a.Resume(t.Context(), "f", agent.Options{}))
	equal(t, ownResults(fork)[1], "ship 3 "+parent.Run+".0.0")
	for _, request := range server.Requests() {
		contains(t, request.Messages[0].Text, "The fork's.")
	}
	equal(t, r.read(parent.Run).Summaries, parent.Summaries)
}

func TestAForkGetsItsParentsBackgroundResultsAndLeavesItsCallsAlone(t *testing.T) {
	r := newRig(t)
	background := func(m model.Model) *agent.Agent {
		return r.configured(agent.Config{Model: m, BackgroundAfter: time.Minute})
	}
	parent := background(playing(together(heldCall), together(call("ship", 2)), together(waitForAll)))
	paused, err := parent.Run(t.Context(), "go", agent.Options{Run: "r"})
	r.check(err)
	equal(t, heldKeys(paused), []protocol.Key{"r.0.0"})

	// Its parent has no result yet for the refund, which this fork then asks for again.
	early, err := background(playing(nil, together(call("refund", 1)))).Fork(t.Context(), agent.Branch{Run: "r", Turn: 1}, agent.Options{})
	r.check(err)
	contains(t, strings.Join(lateOf(early, "held"), "|"), "has no result for it")
	contains(t, ownResults(early)[0], "r.0.0")
	equal(t, []any{early.Status, r.life("r.0.0").State}, []any{protocol.RunOK, protocol.StateHeld})

	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
	_, err = parent.Resume(t.Context(), "r", agent.Options{})
	r.check(err)
	for _, provider := range []modeltest.Provider{modeltest.OpenAI, modeltest.Responses, modeltest.Anthropic} {
		m, _ := r.fake(provider, modeltest.Say("Done."))
		late, err := background(m).Fork(t.Context(), agent.Branch{Run: "r", Turn: 1}, agent.Options{})
		r.check(err)
		equal(t, lateOf(late, "held"), []string{"refund 1"})
	}

	// A fork's own held call goes to the background, and its record of one that was there has the real result.
	a := background(playing(together(call("refund", 1), call("ship", 3)), together(waitForAll)))
	fork, err := a.Fork(t.Context(), agent.Branch{Run: "r"}, agent.Options{Run: "f"})
	r.check(err)
	equal(t, []any{ownResults(fork)[0], heldKeys(fork)}, []any{"refund 1 r.0.0", []protocol.Key{"f.0.1"}})
	r.check(r.pool.Approve(t.Context(), "f.0.1", pool.Approval{}))
	fork, err = a.Resume(t.Context(), "f", agent.Options{})
	r.check(err)
	equal(t, []any{fork.Status, r.ran.sorted()}, []any{protocol.RunOK, []string{"refund 1", "ship 2", "ship 3"}})
}
