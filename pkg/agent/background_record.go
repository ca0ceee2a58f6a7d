package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var errLeftBehind = protocol.Errorf(protocol.KindOutcomeUnknown, "its run ended while it was in the background")

// askingTurn is a model turn that asked for calls.
type askingTurn struct {
	// run is the run as the calls' wrappers see it, also after a resume many turns later.
	run    Run
	stored time.Time
}

func (t *askingTurn) key(index int) protocol.Key {
	return protocol.NewKey(t.run.ID, t.run.Turns-1, index)
}

// outCall is a call that has a placeholder in the run's log, and no late result.
type outCall struct {
	turn  *askingTurn
	index int
}

func (c outCall) call() protocol.Call {
	asked := openCalls(c.turn.run.Messages)[c.index]
	return protocol.Call{Key: c.turn.key(c.index), ID: asked.ID, Name: asked.Name}
}

// firstKey returns the key of a call's first submission, given that of any.
func firstKey(key protocol.Key) protocol.Key {
	turn, index := key.Position()
	return protocol.NewKey(key.Run(), turn, index)
}

// foldBackground notes the calls that a step sends to the background, and those that it brings back.
// It comes before the rest of the step is folded in. A turn's results begin their step, in call order.
func (r *record) foldBackground(step *store.Step) {
	var turn *askingTurn
	for i, message := range step.Messages {
		switch {
		case message.Placeholder && i < len(openCalls(r.messages)):
			if turn == nil {
				turn = &askingTurn{run: r.view(), stored: r.turnStored}
				turn.run.Usage = r.last.Usage
			}
			r.out = append(r.out, outCall{turn, i})
		case message.Late:
			r.out = slices.DeleteFunc(r.out, func(c outCall) bool { return c.call().ID == message.Result.ToolCallID })
		}
	}
}

// outKeys returns the first keys of the calls that are in the background, and have no result among messages.
func (r *record) outKeys(messages []protocol.Message) map[protocol.Key]bool {
	keys := map[protocol.Key]bool{}
	for _, c := range r.out {
		keys[c.turn.key(c.index)] = true
	}
	for _, message := range messages {
		if message.Late {
			delete(keys, firstKey(message.Result.Key))
		}
	}
	return keys
}

// answerOutCalls gives a late result to each call that a run has left in the background. That never has
// the tool's output, which no wrapper has seen: one might have redacted or denied it.
func (r *record) answerOutCalls(ctx context.Context, d *dispatch.Dispatcher) error {
	for _, out := range r.out {
		result := protocol.Failure(out.call(), errLeftBehind, 0)
		if r.last.Status == protocol.RunCancelled {
			switch untried, err := endedUntried(ctx, d, result.Key); {
			case err != nil:
				return err
			case untried:
				result = protocol.Failure(out.call(), protocol.Errorf(protocol.KindCancelled, "it was not run, as its run was cancelled"), 0)
			}
		}
		r.messages = append(r.messages, protocol.Message{Role: protocol.RoleTool, Content: result.Content, Result: &result, Late: true})
	}
	r.out = nil
	return nil
}

// endedUntried reports whether the pool shows that a call was cancelled before any try.
func endedUntried(ctx context.Context, d *dispatch.Dispatcher, key protocol.Key) (bool, error) {
	c, err := d.Store().Calls.Outline(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	last, err := d.Store().Events.Current(ctx, c)
	if err != nil || !last.Finished() {
		return false, err
	}
	return last.Result.Attempts == 0 && last.Result.Error != nil && last.Result.Error.Kind == protocol.KindCancelled, nil
}

// cancelLeftBehind cancels the background calls of a failed run that comes just before this one in its thread.
// That run can no longer resume, so one of them could otherwise be approved, and run, with nobody to read its result.
func (d *driver) cancelLeftBehind(ctx context.Context) error {
	if d.rec.head.Thread == "" { // a fork has a thread's messages, and must leave its calls alone
		return nil
	}
	for _, message := range slices.Backward(d.rec.thread.messages) {
		if !message.Late {
			break
		}
		if failure := message.Result.Error; failure == nil || failure.Message != errLeftBehind.Message {
			continue
		}
		for n := 1; ; n++ {
			_, err := d.dispatcher.Cancel(ctx, message.Result.Key.Repeat(n), errAbandoned)
			if errors.Is(err, store.ErrNotFound) {
				break
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
