package pool

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/semaphore"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const defaultReplayWindow = 1024

// replayWindow holds the originals, in order, while their replays run.
type replayWindow struct {
	originals chan Replayed
	requests  chan Request
	bytes     *semaphore.Weighted
	// err is what ended the originals. It is set before they are closed.
	err error
}

// runReplay streams the decided calls that are not skipped, and pairs each with its result.
func runReplay(
	ctx context.Context, opts ReplayOptions, decided func(context.Context, func(Replayed, error) bool), yield func(Replayed, error) bool,
) {
	size := cmp.Or(max(opts.Window, 0), defaultReplayWindow)
	w := &replayWindow{originals: make(chan Replayed, size-1), requests: make(chan Request), bytes: semaphore.NewWeighted(windowBytes)}
	running, cancel := context.WithCancel(ctx)
	results, stop := iter.Pull2(opts.To.Stream(running, w.requested, Options{
		NoCache: true, Window: size, WaitForApproval: opts.WaitForApproval, OnUpdate: opts.OnUpdate,
	}))
	go func() {
		defer close(w.originals)
		defer close(w.requests)
		decided(running, func(r Replayed, err error) bool {
			if w.err = err; err == nil {
				w.err = w.add(running, r)
			}
			return w.err == nil
		})
	}()
	defer func() {
		cancel()
		stop()
		for open := true; open; { // as in Stream, only the end of ctx abandons a source that blocks
			_, open, _ = w.next(ctx)
		}
	}()
	for {
		r, open, err := w.next(ctx)
		if open && r.Skipped == "" {
			var result protocol.Result
			result, err, _ = results()
			o := r.Original
			r.Replay = Record{Result: result, Args: o.Args, Scope: o.Scope, Meta: o.Meta, ReplayOf: o.Key}
			err = cmp.Or(err, context.Cause(ctx))
		}
		if err != nil {
			yield(Replayed{}, err)
		}
		if err != nil || !open || !yield(r, nil) {
			return
		}
		w.bytes.Release(weight(r.Original))
	}
}

func (w *replayWindow) add(ctx context.Context, r Replayed) error {
	o := r.Original
	if w.bytes.Acquire(ctx, weight(o)) != nil {
		return context.Cause(ctx)
	}
	select {
	case w.originals <- r:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if r.Skipped != "" {
		return nil
	}
	call := protocol.ToolCall{ID: o.ToolCallID, Name: o.Name, Args: o.Args}
	select {
	case w.requests <- Request{ToolCall: call, Scope: o.Scope, Meta: o.Meta, ReplayOf: o.Key}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *replayWindow) next(ctx context.Context) (r Replayed, open bool, err error) {
	select {
	case r, open = <-w.originals:
		if !open {
			err = w.err
		}
		return r, open, err
	case <-ctx.Done():
		return r, false, context.Cause(ctx)
	}
}

func (w *replayWindow) requested(yield func(Request, error) bool) {
	for request := range w.requests {
		if !yield(request, nil) {
			return
		}
	}
}

// weight is about the memory that a record takes.
func weight(r Record) int64 {
	n := len(r.Args) + len(r.Content) + len(r.Value) + len(r.Artifact)
	for _, part := range r.Parts {
		n += len(part.Data)
	}
	return min(int64(n), windowBytes)
}
