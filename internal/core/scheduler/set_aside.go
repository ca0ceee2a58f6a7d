package scheduler

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// setAsideQueue empties the tool's ready lane. It pulls as a worker would, so no call is set aside while it runs.
func (f *feeder) setAsideQueue() error {
	if f.flow.queue.Config.MaxAckPending > 0 { // under fleet_concurrency, only a worker whose slot comes free is sure to get the next call
		f.store.Scheduling.TellWorkers(store.Hold{Why: protocol.WaitsForShare, Tool: f.tool, Until: f.store.Now().Add(4 * measureEvery)})
		f.flow.looks = 1
		return nil
	}
	for more := true; more; {
		deliveries, err := f.store.Queues.Take(f.ctx, f.tool, 2*atOnce)
		var group errgroup.Group
		more = false
		for _, d := range deliveries {
			c, earlier, unread := d.Call()
			if unread != nil || earlier > 0 { // it may be running, and is a worker's business
				d.HandBack(measureEvery)
				continue
			}
			more = true
			finish := f.setAside(f.ctx, c, nil, d.Ack)
			group.Go(func() error {
				err := finish()
				if err != nil {
					d.HandBack(0)
				}
				return err
			})
		}
		if err := errors.Join(err, group.Wait()); err != nil {
			return err
		}
	}
	if err := f.catchUp(f.ctx); err != nil {
		return err
	}
	return f.restart()
}

// takeBack sets aside the calls that workers have handed back, and passes on what holds for other workers too.
func (t *term) takeBack() error {
	group, ctx := errgroup.WithContext(t.ctx)
	group.SetLimit(atOnce)
	for {
		select {
		case n := <-t.handedBack:
			if protocol.CheckName("tool name", n.Hold.Tool) != nil {
				continue
			}
			t.mu.Lock()
			t.board.hold(*n.Hold, t.store.Now())
			t.mu.Unlock()
			if n.Key != "" { // it was assigned, and has no copy to take back
				t.mu.Lock()
				if e := t.board.calls[n.Key]; e != nil {
					if e.state == out && (n.Hold.Why == protocol.WaitsForSession || n.Hold.Why == protocol.WaitsForSerial) {
						e.run.scope.refund()
					}
					t.board.putBack(e, n.Hold)
				}
				t.mu.Unlock()
				continue
			}
			if n.Seq == 0 {
				t.store.Scheduling.TellWorkers(*n.Hold)
				continue
			}
			if t.store.Now().After(n.Returns) { // it may be running again
				continue
			}
			group.Go(func() error {
				c, err := t.store.Calls.At(ctx, n.Seq)
				if err != nil || c.Lane != lifecycle.Ready {
					return unlessGone(err)
				}
				var delay *store.Hold
				if n.Hold.Why == protocol.WaitsForRetry || n.Hold.Why == protocol.WaitsForCoolOff || n.Hold.Why == protocol.WaitsForCallback {
					delay = n.Hold
				}
				return t.setAside(ctx, c, delay, func() { t.store.Scheduling.Ack(n) })()
			})
		case <-ctx.Done():
			return group.Wait()
		}
	}
}

// setAside begins to take a call out of the ready lane, and returns the rest of that work.
//
// A call's first message stays, as its place in the history, and is acknowledged once it has a copy in the
// waiting lane. A released copy is deleted instead, which leaves the one that it was made from.
func (t *term) setAside(ctx context.Context, c *store.Call, delay *store.Hold, ack func()) (finish func() error) {
	if c.Released {
		return func() error {
			if err := t.store.Scheduling.Withdraw(ctx, c); err != nil {
				return err
			}
			t.mu.Lock()
			defer t.mu.Unlock()
			if e := t.board.calls[c.Key]; e != nil && e.nonce == c.Nonce {
				t.board.putBack(e, delay)
			}
			return nil
		}
	}
	waiting := c.Slim()
	waiting.First, waiting.Hold = c.Seq, delay
	spec := t.store.Known().Tools[c.Name]
	waiting.SendToScheduler(spec, t.coercedArgs(ctx, spec, *c))
	submission, err := t.store.Calls.SubmitCopy(ctx, c, waiting)
	return func() error {
		if err == nil {
			_, err = submission.Wait(ctx) // if another copy came first, that one stands for the call
		}
		if err = unlessGone(err); err == nil {
			ack()
		}
		return err
	}
}

// coercedArgs is for a call that was queued before its tool had a serial setting.
func (t *term) coercedArgs(ctx context.Context, spec protocol.ToolSpec, c store.Call) []byte {
	if spec.Serial+spec.Session == "" || t.store.Calls.Load(ctx, &c) != nil {
		return nil
	}
	if schema, err := args.Parameters(spec); err == nil {
		if coerced, err := schema.Check(c.Args); err == nil {
			return coerced
		}
	}
	return c.Args
}

// unlessGone drops the error of a call that is no longer stored, or cannot be read.
func unlessGone(err error) error {
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewer) {
		return nil
	}
	return err
}
