package agent

import (
	"context"
	"errors"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Read returns a run as it is stored, finished or not. One that the pool lacks is pool.ErrNotFound.
func Read(ctx context.Context, p *pool.Pool, run string) (Result, error) {
	d := dispatch.Of(p)
	rec, err := readRecord(ctx, d, run)
	if err != nil {
		return Result{}, err
	}
	result := rec.result()
	result.Status, err = d.Store().Runs.Status(ctx, rec.head, rec.last)
	return result, err
}

// List yields a pool's runs, the newest first. A very large answer is left out: Read has it.
func List(ctx context.Context, p *pool.Pool) iter.Seq2[Info, error] {
	d := dispatch.Of(p)
	return seqs.Map(d.Store().Runs.List(ctx), func(head *store.Run) (Info, error) { return readInfo(ctx, d, head) })
}

func readInfo(ctx context.Context, d *dispatch.Dispatcher, head *store.Run) (Info, error) {
	last, err := d.Store().Runs.LastStep(ctx, head.ID)
	if err != nil {
		return Info{}, err
	}
	info := describe(head, last)
	if mayHaveOpenCalls(last) {
		rec := newRecord(head, &thread{})
		if err := rec.catchUp(ctx, d); err == nil {
			info, last = rec.result().Info, rec.last
		} else if !errors.Is(err, store.ErrDamaged) { // as a run is while it is being deleted
			return Info{}, err
		}
	}
	info.Status, err = d.Store().Runs.Status(ctx, head, last)
	return info, err
}

// mayHaveOpenCalls reports whether a run may have calls that its last step does not count. The step
// of an interruption does not say what comes next.
func mayHaveOpenCalls(last *store.Step) bool {
	return Jump(last.Next) == ToTools || last.Next == "" && last.Status != protocol.RunOK && last.Status != protocol.RunError
}
