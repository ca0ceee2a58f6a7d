package cli

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// serve serves each set of tools as it arrives. A worker.Worker's tools are fixed, so each set gets
// a new one, and the one before drains once the new one is pulling calls.
// It returns once ctx has ended, or a worker has failed, and every worker has drained.
func (w *Worker) serve(ctx context.Context, sets <-chan []*tools.Tool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		markStarted, drainPrevious := sync.OnceFunc(func() { close(w.started) }), func() {}
		for {
			var set []*tools.Tool
			select {
			case set = <-sets:
			case <-ctx.Done():
				return nil
			}
			if err := w.requiredServerError(); err != nil {
				return err
			}
			next, drain, err := w.startFor(ctx, group, set)
			if err != nil || ctx.Err() != nil {
				return err
			}
			w.mu.Lock()
			w.current = next
			w.mu.Unlock()
			markStarted()
			drainPrevious()
			drainPrevious = drain
		}
	})
	return group.Wait()
}

// requiredServerError is nil once the worker has started, since from then on a server that fails is started again.
func (w *Worker) requiredServerError() error {
	select {
	case <-w.started:
		return nil
	default:
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.file.Required {
		return nil
	}
	return Usage(w.serverErrors[len(w.serverErrors)-1])
}

// startFor returns a worker that is pulling calls, unless ctx has ended or there are no tools.
func (w *Worker) startFor(ctx context.Context, group *errgroup.Group, set []*tools.Tool) (_ *worker.Worker, drain func(), _ error) {
	if len(set) == 0 {
		return nil, func() {}, nil
	}
	settings := w.settings
	settings.Tools = set
	next, err := worker.New(w.conn, settings)
	if err != nil {
		return nil, nil, Usage(err)
	}
	ctx, drain = context.WithCancel(ctx)
	group.Go(func() error { return w.runUntilDrained(ctx, next) })
	select {
	case <-next.Started():
	case <-ctx.Done():
	}
	return next, drain, nil
}

func (w *Worker) runUntilDrained(ctx context.Context, next *worker.Worker) error {
	w.mu.Lock()
	w.running = append(w.running, next)
	w.mu.Unlock()
	done := make(chan struct{})
	go func() {
		select {
		case <-w.secondSignal:
			next.Abort()
		case <-done:
		}
	}()
	err := next.Run(ctx)
	close(done)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(other *worker.Worker) bool { return other == next })
	return err
}

// info describes the newest worker, and adds in the busy slots of those that are draining.
func (w *Worker) info() protocol.WorkerInfo {
	w.mu.Lock()
	defer w.mu.Unlock()
	var info protocol.WorkerInfo
	slots := map[string]protocol.Slots{}
	for _, running := range w.running {
		info = running.Info()
		for name, own := range info.Tools {
			slots[name] = protocol.Slots{Total: own.Total, Busy: slots[name].Busy + own.Busy, Stuck: slots[name].Stuck + own.Stuck}
		}
	}
	info.Tools = slots
	return info
}
