package middleware

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Rate holds each try until the tool's rate allows it, across all workers that share c.
// Tries are spread evenly, in bursts of at most 10 ms' worth. One whose turn would come after
// the deadline is refused as rate_limited, with no effect.
//
// In a worker, a long wait ends the context, and the call is delivered again for a later turn.
func Rate(c cache.Cache) Middleware {
	var queues sync.Map // cache.Limit, without Workers, to *rateQueue
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (protocol.Result, error) {
			rate := req.Spec.Rate
			if rate.Count <= 0 || rate.Per <= 0 {
				return next(ctx, req)
			}
			interval := (rate.Per-1)/time.Duration(rate.Count) + 1 // rounded up
			burst := max(1, int(10*time.Millisecond/interval))
			limit := cache.Limit{Name: req.Pool + ":" + req.Call.Name, Interval: interval, Burst: burst}
			queue, ok := queues.Load(limit)
			if !ok {
				queue, _ = queues.LoadOrStore(limit, &rateQueue{front: make(chan struct{}, burst)})
			}
			limit.Workers = req.Workers
			holder := handback.From(ctx)
			if holder != nil {
				if err := holder.Admit(ctx, req.Call.Args); err != nil { // before a turn is booked for it
					return protocol.Result{}, err
				}
				if !holder.MayLeave(ctx, req.Call.Args) {
					holder = nil
				}
			}
			if err := queue.(*rateQueue).await(ctx, c, limit, holder); err != nil {
				return protocol.Result{}, err
			}
			return next(ctx, req)
		}
	}
}

// rateQueue lines up one tool's tries in this process. Only those at the front book a turn:
// a booking cannot be given back, so cancelling a long queue would leave the tool idle.
type rateQueue struct {
	front  chan struct{}
	length atomic.Int64
}

// await hands the call back to holder, unless that is nil, rather than wait for long.
func (q *rateQueue) await(ctx context.Context, c cache.Cache, limit cache.Limit, holder handback.Holder) error {
	behindFront := q.length.Add(1) - 1 - int64(limit.Burst)
	defer q.length.Add(-1)
	if least := time.Duration(behindFront) * limit.Interval; least > max(0, timeLeft(ctx)) {
		return rateLimited(least)
	}
	var tooLong <-chan time.Time
	leaveAt := time.Now().Add(handback.LongWait)
	if holder != nil && behindFront >= 0 {
		tooLong = time.After(handback.LongWait)
	}
	select {
	case q.front <- struct{}{}:
		defer func() { <-q.front }()
	case <-tooLong:
		return holder.Leave(protocol.WaitsForRate, c.Reserve(ctx, limit, -time.Second)) // which books nothing
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return rateLimited(limit.Interval)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	left := timeLeft(ctx)
	patience := left
	if holder != nil {
		patience = min(left, max(time.Until(leaveAt), 0))
	}
	wait := c.Reserve(ctx, limit, patience)
	switch {
	case wait > left:
		return rateLimited(wait)
	case wait > patience:
		return holder.Leave(protocol.WaitsForRate, wait)
	}
	return sleep.For(ctx, wait)
}

func rateLimited(wait time.Duration) error {
	return &protocol.Error{
		Kind: protocol.KindRateLimited, NoEffect: true, RetryAfter: wait,
		Message: "its rate limit leaves no turn before the call's deadline",
	}
}
