package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// toolsStep answers the open calls, all at once. If some await approval, it pauses the run instead.
func (d *driver) toolsStep(ctx context.Context, next *draft) (err error) {
	run := next.view()
	turn := dispatch.Turn{Run: run.ID, Number: run.Turns - 1, WaitForApproval: d.opts.WaitForApproval}
	if d.inheritedTurn.Equal(d.rec.turnStored) {
		turn.Resumed = d.inheritedTurn
	}
	if d.opts.OnEvent != nil {
		turn.OnUpdate = func(update protocol.Update) { d.emit(Event{Type: EventCall, Call: &update}) }
	}
	defer d.countToolTime(time.Now())
	ctx, span := tracing.Turn(ctx, turn.Number)
	defer func() { span.EndWith(err) }()
	if d.background.after > 0 {
		return d.backgroundToolsStep(ctx, next, !turn.Resumed.IsZero())
	}
	calls, err := d.makeCalls(ctx, &run, turn)
	if err != nil {
		return err
	}
	var held []*store.Call
	for _, c := range calls {
		if c.stopped != nil {
			held = append(held, c.held)
		}
	}
	if len(held) > 0 {
		return d.pause(ctx, next, held)
	}
	next.append(d.resultMessages(calls)...)
	return d.afterResults(next, calls, ToModel)
}

func (d *driver) countToolTime(began time.Time) {
	d.addUsage(func(usage *protocol.Usage) { usage.ToolMS += protocol.Milliseconds(time.Since(began)) })
}

// resultMessages returns a tool message for each call. Together they keep to a turn's bytes.
func (d *driver) resultMessages(calls []*call) []protocol.Message {
	results, texts := make([]protocol.Result, len(calls)), make([]string, len(calls))
	for i, c := range calls {
		results[i], texts[i] = c.result, c.notes+c.result.Content
	}
	return toolMessages(results, texts, d.showing())
}

// afterResults applies the commands that were issued during the calls. Unless one of them jumps, or a
// result ends the run, that goes on to the step in then.
func (d *driver) afterResults(next *draft, calls []*call, then Jump) error {
	for _, c := range calls {
		if err := next.apply(c.inbox.issued()...); err != nil {
			return err
		}
		if d.returnsDirectly(c.result) {
			then = ToEnd
		}
	}
	next.defaultNext(then)
	return nil
}

// makeCalls returns calls that each have a result, or are held.
func (d *driver) makeCalls(ctx context.Context, run *Run, turn dispatch.Turn) ([]*call, error) {
	session, err := d.dispatcher.Begin(turn)
	if err != nil {
		return nil, err
	}
	defer session.End()
	calls, line := make([]*call, len(openCalls(run.Messages))), d.newLineup()
	var running sync.WaitGroup
	for i := range calls {
		c := d.newCall(ctx, run, i, line)
		calls[i], c.session, c.resumed = c, session, !turn.Resumed.IsZero()
		running.Go(func() { c.answer(ctx) })
	}
	running.Wait()
	for _, c := range calls {
		if c.stopped != nil && !errors.Is(c.stopped, errHeld) {
			return nil, c.stopped
		}
	}
	return calls, context.Cause(ctx) // a wrapper that saw ctx end has not given a true result
}

func (d *driver) newLineup() *lineup {
	return newLineup(slices.ContainsFunc(d.config.Middleware, func(m Middleware) bool { return m.WrapToolCall != nil }))
}

// newCall returns one of the open calls of run, once it has its place in line. It still needs a session.
func (d *driver) newCall(turnCtx context.Context, run *Run, index int, line *lineup) *call {
	asked := openCalls(run.Messages)[index]
	return &call{
		driver: d, turnCtx: turnCtx, inbox: inbox{run: run}, place: line.add(d.isSerial(asked.Name)),
		asked: protocol.Call{Key: protocol.NewKey(run.ID, run.Turns-1, index), ID: asked.ID, Name: asked.Name, Args: asked.Args},
	}
}
