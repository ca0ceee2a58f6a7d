package worker

import "sync"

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
