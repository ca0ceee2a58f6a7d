package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	reviewEvery = 200 * time.Millisecond
	// A worker that is given back its own failed call passes it on this often for each try, and this far apart.
	passesPerTry = 8
	passDelay    = 25 * time.Millisecond
)

var (
	// errOthersAllow keeps a worker from answering "denied" while another would run the call.
	errOthersAllow = errors.New("it is denied here, and another worker allows it")
	// errMoving interrupts a call between tries, so that another worker can make the next.
	errMoving = protocol.Errorf(protocol.KindUnavailable, "it is left to another worker")
)

// eligibility says whether this worker takes a tool's calls for now.
type eligibility struct {
	mu sync.Mutex
	// obstacle is why it does not, or nil.
	obstacle error
	changed  chan struct{}
}

// get returns the obstacle, and a channel that is closed when one comes or goes.
func (e *eligibility) get() (changed <-chan struct{}, obstacle error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.changed, e.obstacle
}

func (e *eligibility) set(obstacle error) (changed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	changed = (obstacle == nil) != (e.obstacle == nil)
	e.obstacle = obstacle
	if changed {
		close(e.changed)
		e.changed = make(chan struct{})
	}
	return changed
}

// findObstacle goes by a list of workers no older than maxAge.
func (s *toolRunner) findObstacle(ctx context.Context, maxAge time.Duration) error {
	if s.noQueue.Load() {
		return store.ErrNoMoreQueues
	}
	if !s.denied {
		return s.tool.Ready()
	}
	roster, err := s.worker.store.Presence.Roster(ctx, maxAge)
	if err == nil && roster.Allows(s.spec.Name) {
		return errOthersAllow
	}
	return err
}

// setObstacle starts or stops the pulling of the tool's calls.
func (s *toolRunner) setObstacle(obstacle error) {
	if !s.eligibility.set(obstacle) {
		return
	}
	s.worker.toolsChanged.Store(true)
	switch log, tool := s.worker.log, s.spec.Name; {
	case obstacle == nil:
		log.Info().Str("tool", tool).Msg("taking the tool's calls again")
	case s.denied:
		log.Info().Str("tool", tool).Err(obstacle).Msg("leaving the tool's calls to other workers")
	default:
		log.Warn().Str("tool", tool).Err(obstacle).Msg("leaving the tool's calls to other workers")
	}
}

// unavailable returns why the tool cannot run here now. A tool that is denied is not out of order.
func (s *toolRunner) unavailable() error {
	if _, obstacle := s.eligibility.get(); obstacle != nil && !s.denied {
		return fmt.Errorf("%.150w", obstacle) // each heartbeat repeats it
	}
	return nil
}

func (w *Worker) reviewTools(ctx context.Context) {
	for _, s := range w.runners {
		s.reviewSpeed()
		if obstacle := s.findObstacle(ctx, w.lease()/4); ctx.Err() == nil {
			s.setObstacle(obstacle)
		}
	}
}

// watchTools tells the pool of each change at once, and not only with the next heartbeat.
func (w *Worker) watchTools(ctx context.Context) {
	for sleep.For(ctx, reviewEvery) == nil {
		w.reviewTools(ctx)
		if sessionsChanged := w.sessionsChanged(); w.toolsChanged.Swap(false) || sessionsChanged {
			_ = w.announce(ctx) // a heartbeat follows
		}
	}
}

// betterElsewhere reports whether a try that failed here may owe that to this machine, and another serves the tool.
// age is how long ago the try failed. The list of workers must be newer, since one may have joined during the try.
func (s *toolRunner) betterElsewhere(ctx context.Context, failure *protocol.Error, age time.Duration) bool {
	if s.host != nil || failure == nil || failure.Kind != protocol.KindUnavailable && failure.Kind != protocol.KindTimeout {
		return false
	}
	roster, err := s.worker.store.Presence.Roster(ctx, min(age, s.worker.lease()/8))
	if err != nil {
		return false
	}
	for id, peer := range roster.Workers {
		if _, serves := peer.Tools[s.spec.Name]; serves && id != s.worker.identity.ID && !peer.Draining {
			return true
		}
	}
	return false
}
