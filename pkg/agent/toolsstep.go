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
func (d *driver) toolsStep(ctx context.Context, next *draft) error {
	run := next.view()
	turn := dispatch.Turn{Run: run.ID, Number: run.Turns - 1, WaitForApproval: d.opts.WaitForApproval}
	if d.inheritedTurn.Equal(d.rec.turnStored) {
		turn.Resumed = d.inheritedTurn
	}
	if d.opts.OnEvent != nil {
		turn.OnUpdate = func(update protocol.Update) { d.emit(Event{Type: EventCall, Call: &update}) }
	}
	began := time.Now()
	ctx, span := tracing.Turn(ctx, turn.Number)
	calls, err := d.makeCalls(ctx, &run, turn)
	span.EndWith(err)
	d.addUsage(func(usage *protocol.Usage) { usage.ToolMS += protocol.Milliseconds(time.Since(began)) })
	if err != nil {
		return err
	}
	results, texts := make([]protocol.Result, len(calls)), make([]string, len(calls))
	var held []*store.Call
	for i, c := range calls {
		results[i], texts[i] = c.result, c.notes+c.result.Content
		if c.stopped != nil {
			held = append(held, c.held)
		}
	}
	if len(held) > 0 {
		return d.pause(ctx, next, held)
	}
	next.append(toolMessages(results, texts, d.showing())...)
	for _, c := range calls {
		if err := next.apply(c.inbox.issued()...); err != nil {
			return err
		}
	}
	if d.directResult(results) != nil {
		next.defaultNext(ToEnd)
	} else {
		next.defaultNext(ToModel)
	}
	return nil
}

// makeCalls returns calls that each have a result, or are held.
func (d *driver) makeCalls(ctx context.Context, run *Run, turn dispatch.Turn) ([]*call, error) {
	session, err := d.dispatcher.Begin(turn)
	if err != nil {
		return nil, err
	}
	defer session.End()
	defer d.keepResults(ctx)()
	asked := openCalls(run.Messages)
	calls := make([]*call, len(asked))
	line := newLineup(slices.ContainsFunc(d.config.Middleware, func(m Middleware) bool { return m.WrapToolCall != nil }))
	var running sync.WaitGroup
	for i := range asked {
		c := &call{
			driver: d, session: session, turnCtx: ctx, inbox: inbox{run: run}, resumed: !turn.Resumed.IsZero(),
			asked: protocol.Call{Key: protocol.NewKey(run.ID, turn.Number, i), ID: asked[i].ID, Name: asked[i].Name, Args: asked[i].Args},
		}
		calls[i] = c
		c.place = line.add(d.isSerial(c.asked.Name))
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
