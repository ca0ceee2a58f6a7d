package dispatch

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// endAtOnce is how many calls are being ended at any time. At 50 ms from the broker, it allows 20,000 a second.
const endAtOnce = 1024

// EndAll ends the selected calls from sequence seq on.
func (d *Dispatcher) EndAll(ctx context.Context, sel store.Selection, seq uint64, cause *protocol.Error) error {
	_, err := d.endAll(ctx, sel, seq, cause, store.Extent{End: store.Position{Events: math.MaxUint64}})
	return err
}

// endAll ends the queued calls before those that hold a slot, or each freed slot would begin another.
// It returns, in call order, the results that cause gave since the pool had the extent before, whoever wrote them.
func (d *Dispatcher) endAll(ctx context.Context, sel store.Selection, seq uint64, cause *protocol.Error, before store.Extent) ([]protocol.Result, error) {
	e := &ending{store: d.store, cause: cause, since: before.End.Events}
	queued, queuedCtx := errgroup.WithContext(ctx)
	queued.SetLimit(endAtOnce)
	calls := func(ctx context.Context) iter.Seq2[*store.Call, error] { return d.store.Calls.ListMany(ctx, sel, seq) }
	for o, err := range d.store.Events.Outcomes(queuedCtx, calls, nil) {
		if o.Finished != nil {
			e.keep(o.Finished)
			continue
		}
		queued.Go(func() error {
			if err != nil {
				return err
			}
			return e.endUnlessBegun(queuedCtx, o.Call)
		})
	}
	if err := queued.Wait(); err != nil {
		return nil, err
	}
	var running errgroup.Group
	running.SetLimit(endAtOnce)
	for _, c := range e.begun {
		running.Go(func() error { return e.end(ctx, c) })
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	return e.results(ctx, sel, before)
}

// ending is one endAll in progress.
type ending struct {
	store *store.Store
	cause *protocol.Error
	since uint64

	mu    sync.Mutex
	begun []*store.Call
	ended []*protocol.Result
}

func (e *ending) endUnlessBegun(ctx context.Context, c *store.Call) error {
	last, err := e.store.Events.EndIfUntouched(ctx, c, e.cause)
	if errors.Is(err, store.ErrLost) {
		last, err = e.store.Events.Last(ctx, c)
	}
	switch {
	case err != nil:
		return err
	case last.Finished():
		e.keep(last)
	case last.Try == 0 && c.After(last).Understood():
		return e.end(ctx, c)
	default:
		e.mu.Lock()
		defer e.mu.Unlock()
		e.begun = append(e.begun, c)
	}
	return nil
}

func (e *ending) end(ctx context.Context, c *store.Call) error {
	last, err := e.store.End(ctx, c, e.cause)
	if err == nil {
		e.keep(last)
	}
	return err
}

// keep passes over a call that came to its own end meanwhile.
func (e *ending) keep(finished *store.Event) {
	if failure := finished.Result.Error; finished.Seq > e.since && failure != nil && failure.Message == e.cause.Message {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.ended = append(e.ended, finished.Result)
	}
}

// results leaves out the calls that were trimmed meanwhile, whose empty logs did not mean that they never ran.
func (e *ending) results(ctx context.Context, sel store.Selection, before store.Extent) (results []protocol.Result, _ error) {
	now, err := e.store.Retention.Extent(ctx)
	if err != nil || len(e.ended) == 0 {
		return nil, err
	}
	trimmed, stored := now.FirstEvent > max(before.FirstEvent, 1), map[protocol.Key]bool{}
	if trimmed {
		for c, err := range e.store.Calls.ListMany(ctx, sel, 0) {
			if err != nil {
				return nil, err
			}
			stored[c.Key] = true
		}
	}
	for _, result := range e.ended {
		if !trimmed || stored[result.Key] {
			results = append(results, *result)
		}
	}
	slices.SortFunc(results, func(a, b protocol.Result) int { return a.Key.Compare(b.Key) })
	return slices.CompactFunc(results, func(a, b protocol.Result) bool { return a.Key == b.Key }), nil // a call may have copies
}
