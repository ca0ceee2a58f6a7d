package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const whyWithheld = "its output is withheld, as its run ended before it could check it"

var errNoResultYet = protocol.Errorf(protocol.KindOutcomeUnknown, "its run ended before its result came")

// wrapsResults reports whether a middleware may change what a tool gives.
func (a *Agent) wrapsResults() bool {
	return slices.ContainsFunc(a.config.Middleware, func(m Middleware) bool { return m.WrapToolCall != nil && !m.onlyDenies })
}

// answerOpenCalls gives the calls of a turn that was abandoned whatever results the run or the pool has.
// No wrapper has seen those, so if the run had one that might have redacted them, they say only how each call ended.
func (r *record) answerOpenCalls(ctx context.Context, d *dispatch.Dispatcher) error {
	open := openCalls(r.messages)
	results, texts := make([]protocol.Result, len(open)), make([]string, len(open))
	for i, asked := range open {
		call := protocol.Call{Key: protocol.NewKey(r.head.ID, r.turns-1, i), ID: asked.ID, Name: asked.Name}
		made, err := r.submissions(ctx, d, call)
		if err != nil {
			return err
		}
		switch {
		case len(made) > 0 && r.wrapsResults:
			results[i], texts[i] = withheld(call, made)
		case len(made) > 0:
			results[i], texts[i] = made[0].Result, noteLine(made[0].Note)
		case d.Store().Retention.MayHaveTrimmed(d.Store().Known(), r.turnStored):
			results[i] = protocol.Failure(call, errNoResultYet, 0)
		default:
			results[i] = notRun(call)
		}
		texts[i] += results[i].Content
	}
	for _, message := range toolMessages(results, texts, showing{resultBytes: defaultResultBytes, turnBytes: defaultTurnBytes}) {
		message.Unwrapped = true
		r.messages = append(r.messages, message)
	}
	return r.answerOutCalls(ctx, d)
}

// submissions returns what has come of each time that a call was submitted. Only a wrapper submits one twice.
func (r *record) submissions(ctx context.Context, d *dispatch.Dispatcher, call protocol.Call) (made []store.Kept, _ error) {
	for n := 1; n == 1 || r.wrapsResults; n++ {
		kept, found := r.kept.get(call.Key.Repeat(n))
		if found {
			made = append(made, kept)
			continue
		}
		c, err := d.Store().Calls.Get(ctx, call.Key.Repeat(n))
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		kept = store.Kept{Result: protocol.Failure(call, errNoResultYet, 0), Note: editNote(d.Store().Known().Tools[c.Name], c)}
		last, err := d.Store().Events.Current(ctx, c)
		if err == nil && last.Finished() {
			kept.Result, err = d.Result(ctx, c, last)
		}
		if err != nil {
			return nil, err
		}
		made = append(made, kept)
	}
	return made, nil
}

// withheld returns a result that has nothing from the tool, and the note that goes before it.
// Of several submissions, it tells of the one that most surely took effect.
func withheld(call protocol.Call, made []store.Kept) (_ protocol.Result, note string) {
	kept := slices.MaxFunc(made, func(a, b store.Kept) int { return sureness(a.Result) - sureness(b.Result) })
	raw, note := kept.Result, noteLine(kept.Note)
	switch {
	case raw.Error == nil:
		text := fmt.Sprintf("%.80s succeeded, but %s.", call.Name, whyWithheld)
		return protocol.Result{Status: protocol.StatusOK, Content: text, Attempts: raw.Attempts, Cached: raw.Cached}.For(call), note
	case raw.Error.Message == errNoResultYet.Message, raw.Attempts == 0 && raw.Error.Kind == protocol.KindCancelled:
		return protocol.Failure(call, raw.Error, raw.Attempts), note
	}
	return protocol.Failure(call, &protocol.Error{Kind: raw.Error.Kind, Message: whyWithheld, NoEffect: raw.Error.NoEffect}, raw.Attempts), note
}

// sureness ranks results by how likely it is that their call took effect.
func sureness(r protocol.Result) int {
	switch {
	case r.Error == nil:
		return 3
	case r.Error.Kind == protocol.KindOutcomeUnknown:
		return 2
	}
	return min(r.Attempts, 1)
}

func notRun(call protocol.Call) protocol.Result {
	return protocol.Failure(call, protocol.Errorf(protocol.KindCancelled, "it was not run, as the turn was cut short"), 0)
}
