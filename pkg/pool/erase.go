package pool

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// planSize is how many calls or runs share a stored plan.
const planSize = 128

// EraseOptions say what to erase.
type EraseOptions struct {
	// Scope is required.
	Scope string
	// Meta narrows the erase to the calls and runs that have all of these entries. The scope then keeps its tokens and receipts.
	Meta map[string]string
	// DryRun changes nothing, and counts only tokens, sessions, calls, unfinished calls and runs.
	DryRun bool
	// ClearIdleCache, if set, is called when a tool with a cache has no live worker, which otherwise fails the erase.
	// It removes the scope's entries from the cache that such a worker would use, as middleware.EraseCached does, and counts them.
	ClearIdleCache func(context.Context) (entries int, err error)
	// OnProgress, if set, is told what has been removed so far, each time that some calls or runs have gone.
	OnProgress func(protocol.Erased)
}

// Erase revokes a scope's tokens, cancels what it has unfinished, ends its sessions, and removes its calls, runs and cache
// entries, overwriting them in the broker's files. A call or run that is stored after it began is left whole.
// It takes at least a lease. docs/erasing.md says what can remain.
//
// It returns what it removed, even with an error. It can be interrupted and repeated at any point.
func (p *Pool) Erase(ctx context.Context, opts EraseOptions) (protocol.Erased, error) {
	if opts.Scope == "" {
		return protocol.Erased{}, dispatch.Errorf(ErrInvalid, "an erase needs a scope")
	}
	if err := dispatch.CheckLabels(opts.Scope, opts.Meta); err != nil {
		return protocol.Erased{}, dispatch.Invalid(err)
	}
	e := &eraser{EraseOptions: opts, pool: p, store: p.stored(), sessions: map[[2]string]bool{}}
	err := e.erase(ctx)
	return e.erased, err
}

// eraser is one Erase in progress.
type eraser struct {
	EraseOptions
	pool   *Pool
	store  *store.Store
	erased protocol.Erased
	// lastCall and lastRun are where the streams ended when it began.
	lastCall, lastRun uint64
	// sessions has the kind and name of each live session of the scope, and whether to end it.
	sessions map[[2]string]bool
	plan     store.Plan
}

func (e *eraser) wholeScope() bool { return len(e.Meta) == 0 }

func (e *eraser) erase(ctx context.Context) error {
	steps := []func(context.Context) error{e.revokeTokens, e.begin, e.cancel, e.endSessions}
	if !e.DryRun {
		steps = append(steps, e.awaitQuiet, e.carryOutPlans, e.removeCalls, e.removeRuns, e.removeReceipts, e.clearCaches)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// calls yields every copy of the calls to erase.
func (e *eraser) calls(ctx context.Context) iter.Seq2[*store.Call, error] {
	return func(yield func(*store.Call, error) bool) {
		for c, err := range e.store.Calls.ListMany(ctx, store.Selection{}, 0) {
			if err == nil && c.Seq > e.lastCall {
				return
			}
			if (err != nil || c.Scope == e.Scope && store.HasMeta(c.Meta, e.Meta)) && !yield(c, err) {
				return
			}
		}
	}
}

// runs yields the runs to erase.
func (e *eraser) runs(ctx context.Context) iter.Seq2[*store.Run, error] {
	return func(yield func(*store.Run, error) bool) {
		for run, err := range e.store.Runs.Oldest(ctx) {
			if err == nil && run.Seq > e.lastRun {
				return
			}
			if (err != nil || run.Scope == e.Scope && run.HoldsMeta(e.Meta)) && !yield(run, err) {
				return
			}
		}
	}
}

func (e *eraser) awaitLease(ctx context.Context) error {
	return sleep.For(ctx, e.store.Settings().Lease)
}

// awaitQuiet waits for a lease. A worker trusts a younger call to exist, and the workers and drivers of what was
// cancelled need the time to write their last. Meanwhile the heartbeats that named its sessions and runs expire.
func (e *eraser) awaitQuiet(ctx context.Context) error {
	rotated, err := e.store.Erasure.RotateHeartbeats(ctx)
	for pause := e.store.Settings().Lease; err == nil; pause = 100 * time.Millisecond {
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
		var oldest uint64
		if oldest, err = e.store.Erasure.HeartbeatsFrom(ctx); oldest >= rotated || oldest <= 1 { // it is that low only if the broker has come back empty
			break
		}
	}
	return err
}

func (e *eraser) removeCalls(ctx context.Context) error {
	for c, err := range e.calls(ctx) {
		if err == nil {
			err = e.planCall(ctx, c)
		}
		if err != nil {
			return err
		}
	}
	return e.flush(ctx)
}

// planCall adds a call to the plan, once it has its result and is a lease old.
func (e *eraser) planCall(ctx context.Context, c *store.Call) error {
	if _, err := e.store.End(ctx, c, errErased); err != nil {
		return err
	}
	if err := sleep.For(ctx, c.Submitted.Add(e.store.Settings().Lease).Sub(e.store.Now())); err != nil {
		return err
	}
	if c.Session != "" && e.wholeScope() {
		if err := e.store.Erasure.SessionOwner(ctx, c.Scope, c.Session, c.Serial); err != nil {
			return err
		}
	}
	if e.plan.Calls = append(e.plan.Calls, store.PlannedCall{Key: c.Key, Nonce: c.Nonce}); len(e.plan.Calls) < planSize {
		return nil
	}
	return e.flush(ctx)
}

func (e *eraser) removeRuns(ctx context.Context) error {
	for run, err := range e.runs(ctx) {
		if err == nil {
			err = e.planRun(ctx, run)
		}
		if err != nil {
			return err
		}
	}
	return e.flush(ctx)
}

// planRun adds a run to the plan, with the calls that its driver made before it heard of the cancel.
func (e *eraser) planRun(ctx context.Context, run *store.Run) error {
	from := e.lastCall + 1
	if !store.HasMeta(run.Meta, e.Meta) { // a fork that goes for what it has copied: none of its calls is in the plan yet
		from = 1
	}
	for c, err := range e.store.Calls.Range(ctx, store.Selection{Run: run.ID}, store.Span{From: from, To: 1 << 62}, false) {
		if err == nil && c.Scope == e.Scope {
			err = e.planCall(ctx, c)
		}
		if err != nil {
			return err
		}
	}
	// The last step outlasts the run's start, when another run could take the id and read it. So it must hold nothing.
	last, err := e.store.Runs.LastStep(ctx, run.ID)
	if err == nil && last.Status != protocol.RunCancelled {
		err = e.store.Runs.AppendStep(ctx, run.ID, last, &store.Step{Status: protocol.RunCancelled})
	}
	if err != nil && !errors.Is(err, store.ErrLost) { // only another erase adds a step to a run that has ended
		return err
	}
	if e.plan.Runs = append(e.plan.Runs, store.PlannedRun{ID: run.ID, Nonce: run.Nonce, Thread: run.Thread}); len(e.plan.Runs) < planSize {
		return nil
	}
	return e.flush(ctx)
}

// flush stores the plan so far, and carries it out.
func (e *eraser) flush(ctx context.Context) error {
	if len(e.plan.Calls)+len(e.plan.Runs) == 0 {
		return nil
	}
	if err := e.store.Erasure.Save(ctx, e.Scope, &e.plan); err != nil {
		return err
	}
	e.plan = store.Plan{}
	return e.carryOutPlans(ctx)
}

// carryOutPlans includes those of an erase that was interrupted.
func (e *eraser) carryOutPlans(ctx context.Context) error {
	for plan, err := range e.store.Erasure.Plans(ctx, e.Scope) {
		if err == nil {
			err = e.store.Erasure.CarryOut(ctx, plan, &e.erased)
		}
		if err != nil {
			return err
		}
		if e.OnProgress != nil {
			e.OnProgress(e.erased)
		}
	}
	return nil
}

func (e *eraser) removeReceipts(ctx context.Context) error {
	if !e.wholeScope() {
		return nil
	}
	return e.store.Erasure.Receipts(ctx, e.Scope, &e.erased)
}
