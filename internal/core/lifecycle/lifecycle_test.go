package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var epoch = time.Unix(1_000_000, 0)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

func spec(effect protocol.Effect) protocol.ToolSpec {
	return protocol.ToolSpec{Effect: effect, Retry: protocol.RetryPolicy{Attempts: 3}}
}

func started(try int, effect protocol.Effect) protocol.Event {
	return protocol.Event{Type: protocol.EventStarted, Try: try, Effect: effect, Worker: "other"}
}

func failed(try int, effect protocol.Effect, err protocol.Error) protocol.Event {
	event := lifecycle.Failed(try, effect, &err)
	event.Time = epoch
	return event
}

func describe(call lifecycle.Call, step lifecycle.Step) string {
	switch {
	case step.Action == lifecycle.Run:
		return fmt.Sprint("run try ", lifecycle.Started(call.Last.Try, &protocol.ToolSpec{}).Try)
	case step.Action == lifecycle.TakeOver:
		return fmt.Sprint("take over as ", step.Event.Error.Kind)
	case step.Action == lifecycle.Finish && step.Error == nil:
		return "finish ok"
	case step.Action == lifecycle.Finish:
		return fmt.Sprint("finish ", step.Error.Kind)
	case !step.Until.IsZero():
		return fmt.Sprint(step.Action, " until ", step.Until.Sub(epoch).Seconds())
	}
	return string(step.Action)
}

// Every call here was queued at second 0, and is due at second 100.
func TestTheStateDiagram(t *testing.T) {
	const read, write = protocol.ReadOnly, protocol.SideEffects
	const ready, held, refused = lifecycle.Ready, lifecycle.Held, lifecycle.Refused
	type in = lifecycle.Situation
	var (
		none        protocol.Event
		approved    = protocol.Event{Type: protocol.EventApproved}
		finished    = protocol.Event{Type: protocol.EventFinished}
		future      = protocol.Event{Type: "suspended"}
		unavailable = protocol.Error{Kind: protocol.KindUnavailable}
		notSent     = protocol.Error{Kind: protocol.KindUnavailable, NoEffect: true}
		broken      = protocol.Error{Kind: protocol.KindFailed}
		limitedFor  = func(d time.Duration) protocol.Error {
			return protocol.Error{Kind: protocol.KindRateLimited, RetryAfter: d}
		}

		watcher  = in{}
		cancel   = in{Stop: &protocol.Error{Kind: protocol.KindCancelled}}
		late     = in{Now: at(101)}
		unserved = func(since, now int) in {
			return in{Now: at(now), Unserved: lifecycle.Unserved{Since: at(since), Limit: 30 * time.Second}}
		}
		worker = func(e protocol.Effect) in { return in{Worker: &lifecycle.Worker{Spec: spec(e)}} }
		heir   = func(e protocol.Effect) in { return in{Worker: &lifecycle.Worker{Spec: spec(e), HolderGone: true}} }
		again  = func(e protocol.Effect) in { return in{Worker: &lifecycle.Worker{Spec: spec(e), Again: true}} }
		wary   = in{Worker: &lifecycle.Worker{Spec: protocol.ToolSpec{Approval: true}}}
	)
	for i, row := range []struct {
		lane lifecycle.Lane
		last protocol.Event
		in   in
		want string
	}{
		{refused, none, watcher, "finish unknown_tool"},

		{held, none, watcher, "wait until 100"},
		{held, none, late, "finish denied"},
		{held, none, cancel, "finish cancelled"},
		{held, none, unserved(0, 50), "wait until 100"},
		{held, approved, watcher, "queue"},
		{held, approved, late, "queue"},
		{held, approved, cancel, "finish cancelled"},

		{ready, none, watcher, "wait until 100"},
		{ready, none, worker(write), "run try 1"},
		{ready, none, wary, "finish denied"},
		{ready, approved, wary, "run try 1"},
		{ready, none, cancel, "finish cancelled"},
		{ready, none, late, "finish timeout"},
		{ready, none, unserved(10, 20), "wait until 40"},
		{ready, none, unserved(-500, 20), "wait until 30"},
		{ready, none, unserved(90, 95), "wait until 100"},
		{ready, none, unserved(10, 40), "finish unavailable"},

		{ready, started(1, write), watcher, "wait until 100"},
		{ready, started(1, read), worker(read), "wait"},
		{ready, started(1, read), heir(read), "take over as unavailable"},
		{ready, started(1, write), heir(read), "take over as outcome_unknown"},
		{ready, started(1, read), heir(write), "take over as outcome_unknown"},
		{ready, started(1, read), cancel, "finish cancelled"},
		{ready, started(1, write), cancel, "finish outcome_unknown"},
		{ready, started(1, read), late, "finish timeout"},
		{ready, started(1, write), late, "finish outcome_unknown"},
		{ready, started(1, write), unserved(10, 40), "finish outcome_unknown"},
		{ready, started(1, read), again(read), "run try 2"},
		{ready, started(3, read), again(read), "finish ok"},
		{ready, started(1, write), again(write), "finish ok"},

		{ready, failed(1, read, unavailable), worker(read), "run try 2"},
		{ready, failed(3, read, unavailable), worker(read), "finish unavailable"},
		{ready, failed(1, read, broken), worker(read), "finish failed"},
		{ready, failed(1, read, broken), again(read), "run try 2"},
		{ready, failed(3, read, broken), again(read), "finish failed"},
		{ready, failed(1, write, broken), again(write), "finish failed"},
		{ready, failed(1, write, unavailable), worker(read), "finish outcome_unknown"},
		{ready, failed(1, write, unavailable), again(write), "finish outcome_unknown"},
		{ready, failed(1, write, unavailable), cancel, "finish outcome_unknown"},
		{ready, failed(1, write, notSent), worker(write), "run try 2"},
		{ready, failed(1, write, notSent), cancel, "finish cancelled"},
		{ready, failed(1, read, limitedFor(time.Minute)), worker(read), "wait until 60"},
		{ready, failed(1, read, limitedFor(time.Hour)), worker(read), "finish rate_limited"},
		{ready, failed(1, read, unavailable), late, "finish timeout"},

		{ready, finished, worker(read), "done"},
		{ready, finished, cancel, "done"},
		{"parked", finished, watcher, "done"},

		{ready, future, worker(read), "not understood"},
		{ready, future, cancel, "not understood"},
		{ready, future, late, "not understood"},
		{"parked", none, late, "not understood"},
	} {
		call := lifecycle.Call{Lane: row.lane, Queued: epoch, Limit: 100 * time.Second, Last: row.last}
		call.Approved = row.lane == ready && row.last.Type == protocol.EventApproved
		if row.lane == refused {
			call.Refusal = &protocol.Error{Kind: protocol.KindUnknownTool}
		}
		if row.in.Now.IsZero() {
			row.in.Now = at(1)
		}
		if got := describe(call, lifecycle.Next(call, row.in)); got != row.want {
			t.Errorf("row %d, a %s call after %q: got %q, want %q", i, row.lane, row.last.Type, got, row.want)
		}
	}
}

func TestACallIsHandedBackWhileItHasTriesLeft(t *testing.T) {
	const read, write = protocol.ReadOnly, protocol.SideEffects
	limited := protocol.Error{Kind: protocol.KindRateLimited, RetryAfter: 1000 * time.Hour}
	for i, row := range []struct {
		last protocol.Event
		want bool
	}{
		{protocol.Event{}, true},
		{failed(1, read, limited), true}, // the next worker ends it with this error, and not with that of the drain
		{failed(3, read, limited), false},
		{failed(1, write, limited), false},
		{started(1, read), false},
	} {
		if got := lifecycle.HasTriesLeft(row.last, spec(read)); got != row.want {
			t.Errorf("row %d: got %t", i, got)
		}
	}
}
