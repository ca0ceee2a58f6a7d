package agent_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

var exchanges = flag.Int("exchanges", 200, "the length of the thread in TestALongThreadCostsNoMoreThanAShortOne")

// modelFunc is a model that a function plays.
type modelFunc func(model.Request) protocol.Message

func (modelFunc) Name() string { return "test:func" }

func (f modelFunc) Generate(_ context.Context, req model.Request) (protocol.Message, error) {
	return f(req), nil
}

func textOf(messages []protocol.Message) string {
	return strings.Join(transcript(agent.Result{Messages: messages}), "\n")
}

// metered opens the rig's pool on a connection of its own, and returns a function that counts the messages
// that it sends and the bytes that it gets during some work.
func (r *rig) metered() (*pool.Pool, func(work func()) (requests, bytes uint64)) {
	conn := r.broker.Connect(r)
	p, err := pool.Open(r.Context(), conn, pool.Config{})
	r.check(err)
	r.Cleanup(p.Close)
	return p, func(work func()) (uint64, uint64) {
		before := conn.Stats()
		work()
		after := conn.Stats()
		return after.OutMsgs - before.OutMsgs, after.InBytes - before.InBytes
	}
}

func TestALongThreadCostsNoMoreThanAShortOne(t *testing.T) {
	const limit = 2000
	for _, summarize := range []bool{true, false} {
		t.Run(fmt.Sprint("summarize=", summarize), func(t *testing.T) {
			r := newRig(t)
			p, measure := r.metered()
			var largest, summaries int
			config := agent.Config{Model: modelFunc(func(req model.Request) protocol.Message {
				size := len(req.System)
				for _, m := range req.Messages {
					size += len(m.Content)
				}
				if largest = max(largest, size/4); req.System != "" {
					summaries++
				}
				return protocol.Message{Content: strings.Repeat("word ", 30)}
			})}
			if summarize {
				config.Middleware = []agent.Middleware{agent.Summarize(agent.Summarizing{AfterTokens: limit, Keep: 6})}
			}
			a, err := agent.New(p, config)
			r.check(err)
			costs := make([]uint64, *exchanges)
			for i := range costs {
				costs[i], _ = measure(func() {
					_, err := a.Run(t.Context(), fmt.Sprint("question ", i), agent.Options{Run: fmt.Sprint("r", i), Thread: "t"})
					r.check(err)
				})
			}
			second, last := costs[1], costs[len(costs)-1]
			t.Logf("requests: %d in the second run, %d in the last; %d summaries; the largest request has %d tokens", second, last, summaries, largest)
			if last > 2*second || summarize && (largest > limit || summaries == 0) {
				t.Error("the thread has outgrown its bounds")
			}
			ctx, interrupt := context.WithCancel(t.Context())
			r.is(errOf(a.Run(ctx, "one more", agent.Options{Run: "more", Thread: "t", OnEvent: func(agent.Event) { interrupt() }})), context.Canceled)
			if resumed, _ := measure(func() { r.check(errOf(a.Resume(t.Context(), "more", agent.Options{}))) }); resumed > 2*second {
				t.Errorf("a resume made %d requests", resumed)
			}
			equal(t, len(r.read(fmt.Sprint("r", len(costs)-1)).Messages), 2*len(costs))
		})
	}
}

func TestANewRunLoadsNoLargeResultThatTheModelWillNotSee(t *testing.T) {
	const size = 2 << 20
	r := newRig(t, tools.New("dump", "Dump.", func(context.Context, struct{}) (string, error) { return strings.Repeat("x", size), nil }))
	first := r.sound(r.agent(asks(protocol.ToolCall{Name: "dump"})).Run(t.Context(), "go", agent.Options{Thread: "t"}))
	p, measure := r.metered()
	var seen []protocol.Message
	a, err := agent.New(p, agent.Config{Model: modelFunc(func(req model.Request) protocol.Message {
		seen = req.Messages
		return protocol.Message{Content: "done"}
	})})
	r.check(err)
	if _, loaded := measure(func() { r.check(errOf(a.Run(t.Context(), "more", agent.Options{Run: "next", Thread: "t"}))) }); loaded > size/8 {
		t.Errorf("the run loaded %d bytes", loaded)
	}
	equal(t, textOf(seen), textOf(first.Messages)+"\nuser: more")
	equal(t, len(r.read("next").Messages[2].Result.Content), size)
}

func errOf(_ agent.Result, err error) error { return err }

func TestAFailedRunGoesOnOnceItsFollowerIsDeleted(t *testing.T) {
	r := newRig(t)
	next := func(m model.Model, run string) (agent.Result, error) {
		return r.agent(m).Run(t.Context(), run, agent.Options{Run: run, Thread: "t"})
	}
	failed, _ := next(says(""), "failed")
	equal(t, failed.Status, protocol.RunError)
	r.sound(next(says("gone"), "follower"))
	r.check(r.pool.Delete(t.Context(), "follower"))
	r.sound(r.agent(modelFunc(func(model.Request) protocol.Message { return protocol.Message{Content: "mended"} })).Resume(t.Context(), "failed", agent.Options{}))
	text := textOf(r.sound(next(says("end"), "last")).Messages)
	contains(t, text, "assistant: mended\nuser: last")
	equal(t, strings.Contains(text, "gone"), false)
}
