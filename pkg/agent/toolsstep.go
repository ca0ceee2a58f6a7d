package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/dispatch"
	"github.com/toolpool-dev/toolpool/internal/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// toolsStep answers the open calls, all at once. If some await approval, it pauses the run instead.
func (d *driver) toolsStep(ctx context.Context, next *draft) error {
	run := next.view()
	turn := dispatch.Turn{Run: run.ID, Number: run.Turns - 1, WaitForApproval: d.opts.WaitForApproval}
	if d.inherited.Equal(d.rec.turnStored) {
		turn.Resumed = d.inherited
	}
	if d.opts.OnEvent != nil {
		turn.OnUpdate = func(update protocol.Update) { d.emit(Event{Type: EventCall, Call: &update}) }
	}
	began := time.Now()
	calls, err := d.makeCalls(ctx, &run, turn)
	d.count(func(usage *protocol.Usage) { usage.ToolMS += protocol.Milliseconds(time.Since(began)) })
	if err != nil {
		return err
	}
	results := make([]protocol.Result, len(calls))
	var held []*store.Call
	for i, c := range calls {
		if results[i] = c.result; c.stopped != nil {
			held = append(held, c.held)
		}
	}
	if len(held) > 0 {
		return d.pause(ctx, next, held)
	}
	next.append(toolMessages(results, d.config.MaxResultBytes, d.config.MaxTurnBytes)...)
	for _, c := range calls {
		if err := next.obey(c.inbox.issued()...); err != nil {
			return err
		}
	}
	d.countResults(results)
	if d.direct(results) != nil {
		next.otherwise(ToEnd)
	} else {
		next.otherwise(ToModel)
	}
	return nil
}

// pause stops the run, unless a held call was decided while its siblings ran. Then the step is
// made again, as on a resume.
func (d *driver) pause(ctx context.Context, next *draft, held []*store.Call) error {
	var waiting []protocol.Call
	for _, c := range held {
		last, err := d.store.Current(ctx, c)
		if err != nil || last.Type != "" {
			d.inherited = d.rec.turnStored
			return err
		}
		waiting = append(waiting, c.Call)
	}
	next.step.Status, next.step.Held = protocol.RunPaused, waiting
	return nil
}

// makeCalls returns calls that each have a result, or are held.
func (d *driver) makeCalls(ctx context.Context, run *Run, turn dispatch.Turn) ([]*call, error) {
	session, err := d.dispatcher.Begin(turn)
	if err != nil {
		return nil, err
	}
	defer session.End()
	asked := openCalls(run.Messages)
	calls := make([]*call, len(asked))
	wrapped := slices.ContainsFunc(d.config.Middleware, func(m Middleware) bool { return m.WrapToolCall != nil })
	var running sync.WaitGroup
	for i := range asked {
		c := &call{
			driver: d, session: session, turn: ctx, inbox: inbox{run: run}, resumed: !turn.Resumed.IsZero(),
			asked: protocol.Call{Key: protocol.NewKey(run.ID, turn.Number, i), ID: asked[i].ID, Name: asked[i].Name, Args: asked[i].Args},
		}
		if calls[i] = c; !wrapped { // nothing can hold a call up, so they can be queued in call order
			c.sendAhead(ctx)
		}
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

func (d *driver) countResults(results []protocol.Result) {
	d.count(func(usage *protocol.Usage) {
		usage.ToolCalls += len(results)
		for _, result := range results {
			if result.Status == protocol.StatusError {
				usage.ToolErrors++
			}
			if result.Cached {
				usage.CacheHits++
			}
		}
	})
}
