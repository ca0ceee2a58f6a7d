package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxIdleSteps stops hooks that jump to one another for ever, never reaching a model.
const maxIdleSteps = 100

// driver takes one run through its steps.
type driver struct {
	*Agent
	store *store.Store
	opts  Options
	// callerCtx is the caller's context, which does not end when another driver takes the run over.
	callerCtx context.Context
	// inheritedTurn is when the open turn was stored, if another driver stored it.
	inheritedTurn time.Time

	background *background

	// unpriced names the models that have been warned of for having no price.
	unpriced sync.Map

	summarizing sync.Mutex // lets one of a wrapper's parallel requests make a summary

	storing sync.Mutex // guards rec against the watcher
	rec     *record

	mu      sync.Mutex // guards the fields below, and sends one event at a time
	usage   protocol.Usage
	offered []protocol.ToolSpec
	warning string // for the next EventModel
	done    bool
}

func (a *Agent) drive(ctx context.Context, rec *record, opts Options) (Result, error) {
	d := &driver{Agent: a, store: a.dispatcher.Store(), opts: opts, callerCtx: ctx, rec: rec, usage: rec.last.Usage, inheritedTurn: rec.turnStored}
	d.background = newBackground(a.config.BackgroundAfter, rec.head)
	ctx = context.WithValue(ctx, driverKey{}, d)
	d.emit(Event{Type: EventStart})
	var err error
	if !rec.last.Ended() {
		ctx, span := tracing.Run(ctx, a.pool.Name(), rec.head.ID, cmp.Or(rec.head.Thread, rec.head.ID))
		err = d.storeStop(ctx, d.whileWatching(ctx, d.loop))
		span.EndWith(err)
		rec.storeExchange(ctx, d.store)
	}
	result := rec.result()
	switch {
	case result.Status == protocol.RunCancelled:
		err = ErrCancelled
	case err != nil && result.Status != protocol.RunError:
		result.Status, result.Error = protocol.RunInterrupted, err.Error()
	}
	d.emit(Event{Type: EventDone, Outcome: &result.Outcome})
	return result, err
}

func (d *driver) loop(ctx context.Context) error {
	if err := d.cancelLeftBehind(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer d.background.running.Wait()
	defer stop() // ends the waits for background calls, which go on in the pool
	d.resumeBackground(ctx)
	for idle := 0; idle < maxIdleSteps; idle++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		next := d.newDraft()
		if err := catchPanic(func() error { return d.step(ctx, next) }); err != nil {
			return err
		}
		if next.run.Turns > d.rec.turns || d.rec.next == ToTools {
			idle = 0
		}
		if err := d.commit(ctx, &next.step); err != nil || next.step.Status != protocol.RunRunning {
			return err
		}
	}
	return errors.New("the middleware's hooks jump in a circle, and never reach the model")
}

func (d *driver) step(ctx context.Context, next *draft) error {
	at, background := d.rec.next, len(d.rec.out) > 0
	if at == ToTools || background {
		defer d.keepResults(ctx, at)()
	}
	if at != ToTools && background {
		if made, err := d.lateStep(ctx, at, next); made || err != nil {
			return err
		}
	}
	switch at {
	case toStart:
		return next.runHooks(ctx, "BeforeAgent", false, func(m Middleware) Hook { return m.BeforeAgent }, ToModel)
	case ToModel:
		return d.limitedModelStep(ctx, next)
	case ToTools:
		return d.toolsStep(ctx, next)
	default:
		return d.endStep(ctx, next)
	}
}

func (d *driver) commit(ctx context.Context, step *store.Step) error {
	step.Usage, step.WrapsResults = withResults(d.currentUsage(), step.Messages), d.wrapsResults()
	d.storing.Lock()
	err := d.rec.appendKeeping(ctx, d.store, step)
	d.storing.Unlock()
	if err != nil {
		return err
	}
	d.addUsage(func(usage *protocol.Usage) { *usage = withResults(*usage, step.Messages) })
	for i := range step.Messages {
		d.emit(Event{Type: EventMessage, Message: &step.Messages[i]})
	}
	return nil
}

// storeStop stores why the loop stopped early, and returns the error for the caller.
func (d *driver) storeStop(ctx context.Context, stopped error) error {
	if stopped == nil {
		return nil
	}
	if !errors.Is(stopped, store.ErrLost) {
		step := &store.Step{Status: protocol.RunError, Error: stopped.Error()}
		if ctx.Err() != nil || errors.Is(stopped, store.ErrUnreachable) {
			step = &store.Step{Status: protocol.RunInterrupted}
		}
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := d.commit(last, step); !errors.Is(err, store.ErrLost) || ctx.Err() != nil {
			return stopped
		}
	}
	last, err := d.store.Runs.LastStep(ctx, d.rec.head.ID)
	if err != nil || last.Status != protocol.RunCancelled {
		return errors.Join(ErrTakenOver, err)
	}
	// The canceller may have missed calls that were on their way.
	if _, err := d.dispatcher.CancelRun(ctx, d.rec.head.ID); err != nil {
		return errors.Join(ErrCancelled, err)
	}
	return errors.Join(ErrCancelled, d.rec.catchUp(ctx, d.dispatcher))
}

func (d *driver) emit(event Event) {
	if d.opts.OnEvent != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		event.Run = d.rec.head.ID
		if !d.done { // a model call that a wrapper abandoned may still send text
			d.done = event.Type == EventDone
			d.opts.OnEvent(event)
		}
	}
}

// panicError is a panic in a user's code.
type panicError struct {
	value any
	stack []byte
}

func (p panicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", p.value, p.stack) }

// catchPanic turns a panic into an error.
func catchPanic(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{value, debug.Stack()}
		}
	}()
	return f()
}
