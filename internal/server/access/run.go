package access

import (
	"cmp"
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Run is a run that the principal may see. Once it is deleted, its id may become another tenant's,
// so whatever is read under that id is given out only if the run is still there afterwards.
type Run struct {
	*store.Run
	pool *Pool
}

func (r *Run) checkStored(ctx context.Context) error {
	if now, err := r.pool.store.Runs.Get(ctx, r.ID); err != nil || now.Nonce != r.Nonce {
		return cmp.Or(err, store.ErrNotFound)
	}
	return nil
}

// Read returns the run with its conversation. It leaves out the setup, which has the server's paths and addresses.
func (r *Run) Read(ctx context.Context) (agent.Result, error) {
	run, err := agent.Read(ctx, r.pool.pool, r.ID)
	if err == nil && !r.pool.sees(run.Scope) {
		return agent.Result{}, store.ErrNotFound
	}
	run.Setup, run.Error = nil, r.pool.redactText(run.Error)
	return run, err
}

// Steps yields the steps that come after sequence seq.
func (r *Run) Steps(ctx context.Context, seq uint64) iter.Seq2[*store.Step, error] {
	return func(yield func(*store.Step, error) bool) {
		for step, err := range r.pool.store.Runs.Steps(ctx, r.ID, seq) {
			if err == nil && r.pool.scoped() {
				step.Error, err = r.pool.redactText(step.Error), r.checkStored(ctx)
			}
			if !yield(step, err) || err != nil {
				return
			}
		}
	}
}

// Status is the run's status, given its last step. It is ErrNotFound if the run has been deleted.
func (r *Run) Status(ctx context.Context, last *store.Step) (protocol.RunStatus, error) {
	if err := r.checkStored(ctx); err != nil {
		return "", err
	}
	return r.pool.store.Runs.Status(ctx, r.Run, last)
}

// WatchSteps calls hear, which must not block, when the run gains a step. Any call may be missed.
func (r *Run) WatchSteps(hear func()) (stop func(), err error) {
	return r.pool.store.Runs.WatchSteps(r.ID, hear)
}

// WatchTurn calls hear, which must not block, with the news of one turn's calls.
func (r *Run) WatchTurn(turn int, hear func(protocol.Key, *store.News)) (stop func(), err error) {
	return r.pool.store.Live.Watch(store.Watch{Run: r.ID, Turn: turn}, hear)
}

// Call returns the outline of one of the run's calls, or ErrNotFound.
func (r *Run) Call(ctx context.Context, key protocol.Key) (*history.Entry, error) {
	entry, err := history.Reader{Store: r.pool.store}.Get(ctx, key)
	if err == nil && !r.pool.sees(entry.Call.Scope) {
		return nil, store.ErrNotFound
	}
	return entry, err
}

// Result returns the whole result of an entry that Call gave.
func (r *Run) Result(ctx context.Context, entry *history.Entry) (protocol.Result, error) {
	return r.pool.calls.Result(ctx, entry.Call, entry.Last)
}
