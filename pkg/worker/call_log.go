package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// callLog reads and writes the events of a call that this worker has in hand. While the chain runs,
// the gate's mutex guards it.
type callLog struct {
	worker  *Worker
	call    *store.Call
	arrived time.Time
	// waited is how long it was in hand for its first try's turn, which counts as queued.
	waited time.Duration
	// interrupt stops the call's chain, and its try.
	interrupt context.CancelCauseFunc

	// asker is what this worker knows. Its spec needs approval also if another worker demands one which the call lacks.
	asker lifecycle.Worker

	// tellLoss is nil unless the call is in a session. See session.Host.Tell.
	tellLoss func() (done func(stored bool))

	last *store.Event
	// halted is why no more may be written.
	halted error
	// inherited is the last event of a try from an earlier delivery, or nil. began is when the first try began.
	inherited *store.Event
	began     time.Time

	// checkpoint and progress are the newest of any try. Each event repeats them, so that a takeover reads only the last.
	checkpoint json.RawMessage
	progress   *protocol.Progress
	pause      pause
}

func (l *callLog) overdue() *protocol.Error { return l.call.After(l.last).Overdue() }

// next asks the lifecycle, as asker.
func (l *callLog) next() lifecycle.Step {
	return lifecycle.Next(l.call.After(l.last), lifecycle.Situation{Now: l.worker.store.Now(), Worker: &l.asker})
}

func (l *callLog) read() (err error) {
	events := l.worker.store.Events
	l.last, err = events.Current(l.worker.life, l.call)
	if err != nil || l.last.Try == 0 || l.last.Finished() {
		return err
	}
	whole := *l.last
	if err := events.Load(l.worker.life, &whole); err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	l.inherited, l.checkpoint, l.progress = l.last, whole.Checkpoint, whole.Progress
	l.began, err = events.Began(l.worker.life, l.call, l.last)
	return err
}

// write appends an event. Once one write has failed so does every other, and the chain is interrupted.
func (l *callLog) write(event protocol.Event) error {
	if l.halted != nil {
		return l.halted
	}
	w := l.worker
	event.Worker = w.identity.ID
	event.Drained += l.last.Drained
	event.Progress = l.progress
	if event.Type != protocol.EventFinished {
		event.Checkpoint = l.checkpoint
	}
	told := func(bool) {}
	if l.tellLoss != nil && event.Result != nil && event.Result.Error != nil && event.Result.Error.Kind == protocol.KindSessionLost {
		told = l.tellLoss()
	}
	next, err := w.store.Events.Append(w.life, l.call, l.last, event)
	told(err == nil)
	if err != nil {
		return l.halt(err)
	}
	l.last = next
	if next.Finished() && w.config.OnResult != nil {
		w.config.OnResult(*next.Result)
	}
	return nil
}

func (l *callLog) halt(err error) error {
	if err != nil && !errors.Is(err, store.ErrNotJSON) {
		l.halted = err
		l.interrupt(errEnded)
	}
	return err
}

// start claims the next try.
func (l *callLog) start(started *protocol.Event) error {
	first := l.last.Seq == 0
	if err := l.write(*started); err != nil || !first {
		return err
	}
	// While this worker was frozen, the call may have been finished and trimmed, log and all.
	trimmed, err := l.worker.store.Calls.Trimmed(l.worker.life, l.call)
	if trimmed {
		err = cmp.Or(l.write(store.Forgotten(l.call).Event), store.ErrLost)
	}
	return l.halt(err)
}

// finish stores the call's result, or an error if that cannot be stored.
func (l *callLog) finish(result *protocol.Result) error {
	err := l.worker.checkSize(result)
	if err == nil {
		err = l.write(l.finished(result))
		if !errors.Is(err, store.ErrNotJSON) {
			return err
		}
	}
	return l.fail(protocol.Errorf(protocol.KindBadOutput, "its result cannot be stored: %w", err))
}

func (l *callLog) fail(cause error) error {
	return l.write(l.finished(new(protocol.Failure(l.call.Call, cause, l.last.Try))))
}

// finished returns the event for a result, which it stamps with who ran the call and for how long.
func (l *callLog) finished(result *protocol.Result) protocol.Event {
	now, ran := l.worker.store.Now(), time.Since(l.arrived)-l.waited
	result.Key, result.ToolCallID, result.Name = l.call.Key, l.call.ID, l.call.Name
	result.State, result.Attempts, result.Worker = "", l.last.Try, l.worker.identity.ID
	if l.inherited != nil { // the call left the queue with the first try
		ran = now.Sub(l.began)
		if l.inherited.Try == l.last.Try {
			result.Worker = l.inherited.Worker
		}
	}
	result.QueuedMS, result.RanMS = protocol.Milliseconds(now.Sub(l.call.Queued)-ran), protocol.Milliseconds(ran)
	return protocol.Event{Type: protocol.EventFinished, Try: l.last.Try, Result: result}
}

// checkSize counts Content or Value, whichever is longer, as one usually repeats the other.
// An error passes, so that it never loses its kind.
func (w *Worker) checkSize(result *protocol.Result) error {
	size := max(len(result.Content), len(result.Value)) + len(result.Artifact)
	for _, part := range result.Parts {
		size += len(part.Data)
	}
	if limit := w.store.Settings().MaxBodyBytes; size > limit && result.Error == nil {
		return protocol.Errorf(protocol.KindBadOutput, "the result takes %d bytes, and the pool's limit is %d: ask for less", size, limit)
	}
	return nil
}
