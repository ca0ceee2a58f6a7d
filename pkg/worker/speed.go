package worker

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A tool is quick if a call spends less than quickPerSlot in it for each of its slots, and less than quickAtMost.
	quickPerSlot, quickAtMost = time.Millisecond, 20 * time.Millisecond
	// hanging is the average age of its running tries from which a tool is not quick, whatever came before them.
	hanging = reviewEvery / 2
)

// speed finds out whether a tool is quick, which is to say that its queue is best left unscheduled.
type speed struct {
	epoch time.Time
	quick atomic.Bool

	mu sync.Mutex
	// ended and spent count the tries that have ended since the last review, and their time.
	ended int
	spent time.Duration
	// starts is the sum of the running tries' starts, from epoch. It may wrap around.
	running int
	starts  time.Duration
}

// begin notes the start of a try, and returns what end needs.
func (s *speed) begin() time.Duration {
	start := time.Since(s.epoch)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.starts = s.running+1, s.starts+start
	return start
}

func (s *speed) end(start time.Duration) {
	took := time.Since(s.epoch) - start
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.starts = s.running-1, s.starts-start
	s.ended, s.spent = s.ended+1, s.spent+took
}

// review goes by the tries since the last one, and reports whether quick has changed. A tool
// stays quick up to twice the limit, so that one near it does not change at every review.
func (s *speed) review(slots int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, limit := s.quick.Load(), min(time.Duration(slots)*quickPerSlot, quickAtMost)
	if was {
		limit *= 2
	}
	ended, running := s.ended, s.running
	ages := time.Duration(running)*time.Since(s.epoch) - s.starts
	spent := s.spent + ages
	s.ended, s.spent = 0, 0
	switch {
	case spent > limit*time.Duration(ended+running), 2*running >= slots && ages > hanging*time.Duration(running):
		s.quick.Store(false)
	case ended > 0:
		s.quick.Store(true)
	}
	return s.quick.Load() != was
}

func (s *toolRunner) reviewSpeed() {
	if s.speed.review(s.spec.Concurrency) && s.worker.scheduling() && s.spec.Rate.Count == 0 {
		s.worker.toolsChanged.Store(true)
	}
}

func (s *toolRunner) quick() bool {
	return s.speed.quick.Load() && s.spec.Rate.Count == 0 && s.worker.scheduling()
}
