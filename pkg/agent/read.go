package agent

import (
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/dispatch"
	"github.com/toolpool-dev/toolpool/internal/store"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// Read returns a run as it is stored, finished or not. One that the pool lacks is pool.ErrNotFound.
func Read(ctx context.Context, p *pool.Pool, run string) (Result, error) {
	d := (*dispatch.Dispatcher)(p)
	rec, err := readRecord(ctx, d, run)
	if err != nil {
		return Result{}, err
	}
	result := rec.result()
	result.Status, err = d.Store().RunStatus(ctx, rec.head, rec.last)
	return result, err
}

// List yields a pool's runs, the newest first. A very large answer is left out: Read has it.
func List(ctx context.Context, p *pool.Pool) iter.Seq2[Info, error] {
	st := (*dispatch.Dispatcher)(p).Store()
	return func(yield func(Info, error) bool) {
		for head, err := range st.Runs(ctx) {
			var info Info
			if err == nil {
				info, err = readInfo(ctx, st, head)
			}
			if !yield(info, err) || err != nil {
				return
			}
		}
	}
}

func readInfo(ctx context.Context, st *store.Store, head *store.Run) (Info, error) {
	last, err := st.LastStep(ctx, head.ID)
	if err != nil {
		return Info{}, err
	}
	info := describe(head, last)
	info.Status, err = st.RunStatus(ctx, head, last)
	return info, err
}
