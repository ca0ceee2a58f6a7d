package pool

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Cancel ends a call, stops its tool, and returns its result. That is cancelled, or outcome_unknown
// if a side effect was under way, or whatever result the call had already.
func (p *Pool) Cancel(ctx context.Context, key protocol.Key) (protocol.Result, error) {
	return p.dispatcher().Cancel(ctx, key, protocol.Errorf(protocol.KindCancelled, "its caller no longer wants it"))
}

// CancelRun ends a batch or an agent's run, and returns the results of the calls that it ended.
// None of its calls begins after that, not even one that is submitted later under the same id.
func (p *Pool) CancelRun(ctx context.Context, run string) ([]protocol.Result, error) {
	return p.dispatcher().CancelRun(ctx, run)
}
