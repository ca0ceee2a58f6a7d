package worker

import (
	"context"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// stuckCheck is how often a wait for a stuck try looks whether it has returned.
const stuckCheck = 20 * time.Millisecond

// slot is a call's place among those that its tool may run at once. It is freed only when all of the
// call's tries have returned, so that a tool which ignores its context cannot pile up goroutines.
type slot struct {
	runner *toolRunner

	mu         sync.Mutex
	stuckTries int
	callEnded  bool
}

// addStuck counts a try that goes on after it was told to stop (1), or has returned at last (-1).
func (s *slot) addStuck(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stuckTries += n
	if s.stuckTries == 0 && s.callEnded {
		s.runner.stuck.Add(-1)
		s.runner.puller.Load().Release()
	}
}

// blocksFleet reports whether a stuck try still counts against the tool's fleet concurrency.
func (s *slot) blocksFleet() bool {
	if s.runner.spec.FleetConcurrency == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stuckTries > 0
}

// awaitStuck waits until blocksFleet is false, ctx ends or the worker drains.
func (s *slot) awaitStuck(ctx context.Context) {
	for s.blocksFleet() && !s.runner.worker.draining.Load() && ctx.Err() == nil {
		_ = sleep.For(ctx, stuckCheck)
	}
}

// holdFleetPlace keeps a delivery unanswered while its try is stuck, since the broker counts those as running.
func (s *slot) holdFleetPlace() {
	if s.blocksFleet() {
		s.runner.stuck.Add(1)
		defer s.runner.stuck.Add(-1)
		s.awaitStuck(s.runner.worker.life)
	}
}

func (s *slot) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callEnded = true
	if s.stuckTries > 0 {
		s.runner.stuck.Add(1)
		return
	}
	s.runner.puller.Load().Release()
}
