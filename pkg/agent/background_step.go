package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// backgroundToolsStep is toolsStep for a run with background calls. It gives a placeholder to each call that is
// held, parked or slow, and adds the late results that have come meanwhile.
func (d *driver) backgroundToolsStep(ctx context.Context, next *draft, resumed bool) error {
	b, turn := d.background, &askingTurn{run: next.view(), stored: d.rec.turnStored}
	indexes := make([]int, len(openCalls(turn.run.Messages)))
	for i := range indexes {
		indexes[i] = i
	}
	over := time.After(b.after)
	line := d.startCalls(ctx, turn, indexes, resumed)
	ofTurn := func(c liveCall) bool { return c.key.Compare(turn.key(0)) >= 0 }
	_, err := b.await(ctx, over, none(func(c liveCall) bool { return ofTurn(c) && c.isRunning() && !c.parked }))
	if err != nil {
		return err
	}
	line.awaitSerialSubmitted(ctx) // or a later turn's call could overtake one
	calls, err := b.await(ctx, nil, none(func(c liveCall) bool { return ofTurn(c) && c.isRunning() && c.local }))
	if err != nil {
		return err
	}
	first := slices.IndexFunc(calls, ofTurn)
	return d.addResults(next, ToModel, calls[first:], calls[:first])
}

func none(is func(liveCall) bool) func([]liveCall) bool {
	return func(calls []liveCall) bool { return !slices.ContainsFunc(calls, is) }
}

// addResults adds a result or a placeholder for each of the open turn's calls, and then a late result for each
// earlier call that has one. They share the bytes of one turn. The run then goes on to the step in then.
func (d *driver) addResults(next *draft, then Jump, open, earlier []liveCall) error {
	calls := slices.Concat(open, slices.DeleteFunc(slices.Clone(earlier), func(c liveCall) bool { return !c.isAnswered() }))
	var answered []*call
	for _, c := range calls {
		if c.isAnswered() {
			answered = append(answered, c.answered)
		}
	}
	messages := d.resultMessages(answered)
	for i, c := range calls {
		if !c.isAnswered() {
			next.append(placeholder(c))
			continue
		}
		messages[0].Late = i >= len(open)
		next.append(messages[0])
		messages = messages[1:]
	}
	d.background.forget(calls)
	return d.afterResults(next, answered, then)
}

func placeholder(c liveCall) protocol.Message {
	result, why := protocol.Result{Status: protocol.StatusPending}, "has not finished"
	switch {
	case c.held != nil:
		result.State, why = protocol.StateHeld, "awaits a person's approval"
	case c.parked:
		result.State, why = protocol.StateParked, "waits for work that it has handed over"
	}
	result.Content = fmt.Sprintf("No result yet: this call %s, and goes on in the background with the id %q. Do not repeat it. "+
		"Its result will come in a later message. Go on with other work, or use %s.", why, c.asked.ID, waitToolName)
	result = result.For(protocol.Call{Key: c.key, ID: c.asked.ID, Name: c.asked.Name})
	return protocol.Message{Role: protocol.RoleTool, Content: result.Content, Result: &result, Placeholder: true}
}

// lateStep comes before a model turn, and before the end, while calls are in the background. It waits for those
// that the run cannot go on without, and adds the results that have come. If it needs a call and only held
// ones remain, it pauses the run. It reports whether it has anything to store.
func (d *driver) lateStep(ctx context.Context, at Jump, next *draft) (made bool, err error) {
	last := next.run.Messages[len(next.run.Messages)-1]
	idle := at == ToModel && last.Role == protocol.RoleAssistant // the model has answered too soon
	awaited := awaitedCalls(next.run.Messages)
	enough := none(func(c liveCall) bool { return !c.isAnswered() && (at == ToEnd || awaited(c.asked.ID)) })
	switch {
	case idle:
		enough = func(calls []liveCall) bool { return slices.ContainsFunc(calls, liveCall.isAnswered) }
	case at == ToModel && last.Late && none(func(c liveCall) bool { return awaited(c.asked.ID) })(d.background.list()):
		return false, nil // this turn has had its bytes of results, and the next brings the rest
	}
	defer d.countToolTime(time.Now())
	calls, held, err := d.awaitUnlessHeld(ctx, d.opts.WaitForApproval, enough)
	if err == nil && idle && len(held) == 0 {
		// Results that come close together share a model turn, and the last turn that is allowed must see all.
		over := time.After(d.background.after)
		if next.run.Turns+1 >= d.config.MaxTurns {
			over = nil
		}
		calls, err = d.background.await(ctx, over, none(liveCall.isRunning))
	}
	if err != nil || len(held) == 0 && none(liveCall.isAnswered)(calls) {
		return false, err
	}
	if len(held) > 0 {
		next.step.Status, next.step.Held = protocol.RunPaused, held
	}
	return true, d.addResults(next, at, nil, calls)
}

// awaitUnlessHeld waits until the calls are enough. Unless it is patient, it gives up once all that remain
// await a decision, and returns those as held.
func (d *driver) awaitUnlessHeld(ctx context.Context, patient bool, enough func([]liveCall) bool) (calls []liveCall, held []protocol.Call, err error) {
	var decided []*store.Call // were held, and will end
	for {
		calls, err = d.background.await(ctx, nil, func(calls []liveCall) bool {
			return enough(calls) || !patient && none(func(c liveCall) bool {
				return c.isRunning() || !c.isAnswered() && slices.Contains(decided, c.held)
			})(calls)
		})
		if err != nil || enough(calls) {
			return calls, nil, err
		}
		var remaining []*store.Call
		for _, c := range calls {
			if !c.isAnswered() {
				remaining = append(remaining, c.held)
			}
		}
		held, one, err := d.undecided(ctx, remaining)
		if err != nil || one == nil {
			return calls, held, err
		}
		decided = append(decided, one)
	}
}

// limitedModelStep is modelStep, but a limit fails the run only once the background calls that need no decision
// have ended, and their results are stored. Without the background, the run would have waited for them too.
func (d *driver) limitedModelStep(ctx context.Context, next *draft) error {
	blank := *next
	stopped := d.modelStep(ctx, next)
	if _, limited := errors.AsType[limitError](stopped); !limited || len(d.rec.out) == 0 {
		return stopped
	}
	calls, _, err := d.awaitUnlessHeld(ctx, false, none(func(c liveCall) bool { return !c.isAnswered() }))
	if err != nil {
		return err
	}
	if none(liveCall.isAnswered)(calls) {
		return stopped
	}
	*next = blank
	return d.addResults(next, ToModel, nil, calls) // the next step meets the limit again
}
