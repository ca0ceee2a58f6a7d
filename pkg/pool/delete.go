package pool

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Delete removes a finished run or batch, with its calls, their bodies and its receipt. An unfinished one is
// ErrConflict. It first waits until the newest call is a lease old, since a worker trusts a
// younger call to exist. Unlike [Pool.Erase], it does not clear the cache, or overwrite the broker's files.
func (p *Pool) Delete(ctx context.Context, run string) error {
	if err := protocol.CheckName("run id", run); err != nil {
		return dispatch.Invalid(err)
	}
	head, last, err := p.stored().Runs.Latest(ctx, run)
	if err != nil {
		return err
	}
	isRun := head != nil
	if isRun && !last.Ended() && last.Status != protocol.RunError {
		return dispatch.Errorf(ErrConflict, "run %s is not finished: cancel it first", run)
	}
	newest, err := p.newestFinished(ctx, run)
	if err != nil {
		return err
	}
	if !isRun && newest.Seq == 0 {
		if remains, err := p.stored().Retention.Remains(ctx, run); !remains {
			return cmp.Or(err, p.dispatcher().NoRun(ctx, run))
		}
	}
	if err := sleep.For(ctx, newest.Submitted.Add(p.stored().Settings().Lease).Sub(p.stored().Now())); err != nil {
		return err
	}
	if isRun { // a failed run must not be resumed while its calls go
		if _, err := p.dispatcher().CancelRun(ctx, run); err != nil {
			return err
		}
		if err := p.stored().Runs.LeaveThread(ctx, head); err != nil {
			return err
		}
	}
	if err = p.stored().Retention.Delete(ctx, run, newest.Seq); errors.Is(err, store.ErrLost) {
		return dispatch.Errorf(ErrConflict, "run %s gained a call while it was being deleted: delete it again", run)
	}
	if err != nil || !isRun {
		return err
	}
	return p.stored().Runs.LeaveThread(ctx, head)
}

// newestFinished returns a run's newest call, and fails if any is unfinished.
func (p *Pool) newestFinished(ctx context.Context, run string) (*store.Call, error) {
	newest := &store.Call{}
	for c, err := range p.stored().Calls.List(ctx, store.Selection{Run: run}, 0) {
		if err != nil {
			return nil, err
		}
		_, last, err := p.stored().Reconcile(ctx, c, lifecycle.Situation{})
		if err != nil {
			return nil, err
		}
		if !last.Finished() {
			return nil, dispatch.Errorf(ErrConflict, "call %s is not finished: cancel run %s first", c.Key, run)
		}
		newest.Seq = c.Seq
		if c.Submitted.After(newest.Submitted) {
			newest.Submitted = c.Submitted
		}
	}
	return newest, nil
}
