package pool

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Cancel ends a call, stops its tool, and returns its result. That is cancelled, or outcome_unknown
// if a side effect was under way, or whatever result the call had already.
func (p *Pool) Cancel(ctx context.Context, key protocol.Key) (protocol.Result, error) {
	c, err := p.dispatcher().Find(ctx, key)
	if err != nil {
		return protocol.Result{}, err
	}
	last, err := p.stored().End(ctx, c, protocol.Errorf(protocol.KindCancelled, "its caller no longer wants it"))
	if err != nil {
		return protocol.Result{}, err
	}
	return p.dispatcher().Result(ctx, c, last)
}

// CancelRun ends a batch or an agent's run, and returns the results of the calls that it ended.
// None of its calls begins after that, not even one that is submitted later under the same id.
func (p *Pool) CancelRun(ctx context.Context, run string) ([]protocol.Result, error) {
	if err := protocol.CheckName("run id", run); err != nil {
		return nil, dispatch.Invalid(err)
	}
	return p.dispatcher().CancelRun(ctx, run)
}
