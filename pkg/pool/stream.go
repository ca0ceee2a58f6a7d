package pool

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/reuse"
	"github.com/toolpool-dev/toolpool/internal/core/window"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	defaultWindow = 4096
	// awaitAtLatest is when a call that has not had its turn to be yielded gets a goroutine to look after it.
	awaitAtLatest = time.Second
)

// Stream runs any number of calls in parallel, in a bounded window, and yields their results in call
// order. An error, from requests too, comes after the results before it, and ends the stream.
// requests is read on another goroutine.
func (p *Pool) Stream(ctx context.Context, requests iter.Seq2[Request, error], opts Options) iter.Seq2[protocol.Result, error] {
	return inBatch(ctx, p, opts, func(b *batch) window.Work[Request, protocol.Result] {
		return window.Work[Request, protocol.Result]{
			Size: cmp.Or(max(opts.Window, 0), defaultWindow), Start: b.submit, Bytes: func(r Request) int { return len(r.Args) },
			Items: func(context.Context) iter.Seq2[Request, error] { return requests },
		}
	})
}

// batch submits calls under one id, one at a time.
type batch struct {
	session *dispatch.Session
	run     string
	opts    Options
	waiters *reuse.Goroutines
	count   int
	// attaching makes calls go one by one until one is new, so that a batch which conflicts with the
	// stored one under its id runs nothing.
	attaching bool
}

// inBatch yields the outcomes of work that submits its calls to a new batch.
func inBatch[In, Out any](ctx context.Context, p *Pool, opts Options, work func(*batch) window.Work[In, Out]) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		turn, done := opts.turn(), make(chan struct{})
		defer close(done)
		session, err := p.dispatcher().Begin(turn)
		if err != nil {
			yield(*new(Out), err)
			return
		}
		defer session.End()
		work(&batch{session: session, run: turn.Run, opts: opts, waiters: reuse.Until(done), attaching: !turn.Fresh}).InOrder(ctx)(yield)
	}
}

// submit sends the next call, and returns a function that waits for its result.
func (b *batch) submit(ctx context.Context, request Request) (func() (protocol.Result, error), error) {
	ticket, err := b.session.Submit(ctx, b.opts.call(protocol.NewKey(b.run, 0, b.count), request))
	if err == nil && b.attaching {
		b.attaching, err = ticket.Stored(ctx)
	}
	if err != nil {
		return nil, err
	}
	b.count++
	awaited := make(chan error, 1)
	await := func() { awaited <- ticket.Await(ctx) }
	var later *time.Timer
	if ticket.CanWait() { // it is then awaited in its turn, which spares it a goroutine
		later = time.AfterFunc(awaitAtLatest, await)
	} else {
		b.waiters.Go(await)
	}
	return func() (protocol.Result, error) {
		if later != nil && later.Stop() {
			await()
		}
		if err := <-awaited; err != nil {
			return protocol.Result{}, err
		}
		return ticket.Result(ctx)
	}, nil
}
