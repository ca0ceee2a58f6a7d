package pool

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/semaphore"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/reuse"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	defaultWindow = 4096
	// windowBytes bounds the arguments of the calls in the window.
	windowBytes = 32 << 20
)

// Stream runs any number of calls in parallel, in a bounded window, and yields their results in call
// order. An error, from requests too, comes after the results before it, and ends the stream.
// requests is read on another goroutine.
func (p *Pool) Stream(ctx context.Context, requests iter.Seq2[Request, error], opts Options) iter.Seq2[protocol.Result, error] {
	return func(yield func(protocol.Result, error) bool) {
		turn := opts.turn()
		session, err := p.dispatcher().Begin(turn)
		if err != nil {
			yield(protocol.Result{}, err)
			return
		}
		defer session.End()
		b := &batch{
			session: session, turn: turn, opts: opts, bytes: semaphore.NewWeighted(windowBytes),
			window: make(chan *place, cmp.Or(max(opts.Window, 0), defaultWindow)-1),
		}
		streaming, stop := context.WithCancel(ctx)
		defer stop()
		go b.submit(streaming, requests)
		b.collect(streaming, yield)
		stop()
		// Only the end of ctx abandons requests while it is being read, as it may block for ever.
		for open := true; open && ctx.Err() == nil; {
			select {
			case _, open = <-b.window:
			case <-ctx.Done():
			}
		}
	}
}

type batch struct {
	session *dispatch.Session
	turn    dispatch.Turn
	opts    Options
	window  chan *place
	bytes   *semaphore.Weighted
}

// place is one call in the window.
type place struct {
	ticket *dispatch.Ticket
	bytes  int64
	err    error
	done   chan struct{}
}

func (b *batch) submit(ctx context.Context, requests iter.Seq2[Request, error]) {
	defer close(b.window)
	// Under a chosen id, calls go one by one until one is new, so that a batch which conflicts
	// with the stored one runs nothing.
	index, attaching := 0, !b.turn.Fresh
	waiters := reuse.Until(ctx.Done())
	for request, err := range requests {
		at := &place{bytes: min(int64(len(request.Args)), windowBytes), done: make(chan struct{})}
		if b.bytes.Acquire(ctx, at.bytes) != nil {
			return
		}
		select {
		case b.window <- at:
		case <-ctx.Done():
			return
		}
		if err == nil {
			at.ticket, err = b.session.Submit(ctx, b.opts.call(protocol.NewKey(b.turn.Run, 0, index), request))
		}
		if err == nil && attaching {
			attaching, err = at.ticket.Stored(ctx)
		}
		if at.err = err; err != nil {
			close(at.done)
			return
		}
		waiters.Go(func() {
			defer close(at.done)
			at.err = at.ticket.Await(ctx)
		})
		index++
	}
}

func (b *batch) collect(ctx context.Context, yield func(protocol.Result, error) bool) {
	for {
		var at *place
		select {
		case at = <-b.window:
		case <-ctx.Done():
		}
		if at == nil {
			if err := context.Cause(ctx); err != nil {
				yield(protocol.Result{}, err)
			}
			return
		}
		<-at.done
		result, err := protocol.Result{}, at.err
		if err == nil {
			result, err = at.ticket.Result(ctx)
		}
		if !yield(result, err) || err != nil {
			return
		}
		b.bytes.Release(at.bytes)
	}
}
