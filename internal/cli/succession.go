package cli

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// succession serves a set of tools that can change. A worker's set is fixed, so each new set gets
// a new worker, and the one before drains once that is pulling calls.
type succession struct {
	conn      *nats.Conn
	settings  worker.Config
	impatient <-chan struct{}
	started   chan struct{}

	mu sync.Mutex
	// current is nil while there are no tools. running also holds the workers that start or drain.
	current *worker.Worker
	running []*worker.Worker
}

// serve returns once ctx has ended, or a worker has failed, and every worker has drained.
func (s *succession) serve(ctx context.Context, sets <-chan []*tools.Tool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		start, drainLast := sync.OnceFunc(func() { close(s.started) }), func() {}
		for {
			var set []*tools.Tool
			select {
			case set = <-sets:
			case <-ctx.Done():
				return nil
			}
			next, drain, err := s.launch(ctx, group, set)
			if err != nil || ctx.Err() != nil {
				return err
			}
			s.mu.Lock()
			s.current = next
			s.mu.Unlock()
			start()
			drainLast()
			drainLast = drain
		}
	})
	return group.Wait()
}

// launch returns a worker that is pulling calls, unless ctx has ended or there are no tools.
func (s *succession) launch(ctx context.Context, group *errgroup.Group, set []*tools.Tool) (_ *worker.Worker, drain func(), _ error) {
	if len(set) == 0 {
		return nil, func() {}, nil
	}
	settings := s.settings
	settings.Tools = set
	w, err := worker.New(s.conn, settings)
	if err != nil {
		return nil, nil, Usage(err)
	}
	ctx, drain = context.WithCancel(ctx)
	group.Go(func() error { return s.run(ctx, w) })
	select {
	case <-w.Started():
	case <-ctx.Done():
	}
	return w, drain, nil
}

func (s *succession) run(ctx context.Context, w *worker.Worker) error {
	s.mu.Lock()
	s.running = append(s.running, w)
	s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		select {
		case <-s.impatient:
			w.Abort()
		case <-done:
		}
	}()
	err := w.Run(ctx)
	close(done)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = slices.DeleteFunc(s.running, func(other *worker.Worker) bool { return other == w })
	return err
}

// Started is closed once the first set of tools is being served, or has turned out to be empty.
func (s *succession) Started() <-chan struct{} { return s.started }

// Ready returns nil while calls can be taken, and else the reason why not.
func (s *succession) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return errors.New("it has not started, or has no tools yet")
	}
	return s.current.Ready()
}

// Info describes the newest worker, with the busy slots of those that drain added in.
func (s *succession) Info() protocol.WorkerInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	var info protocol.WorkerInfo
	slots := map[string]protocol.Slots{}
	for _, w := range s.running {
		info = w.Info()
		for name, own := range info.Tools {
			slots[name] = protocol.Slots{Total: own.Total, Busy: slots[name].Busy + own.Busy, Stuck: slots[name].Stuck + own.Stuck}
		}
	}
	info.Tools = slots
	return info
}
