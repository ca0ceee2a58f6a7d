package worker

import (
	"sync"
	"time"
)

const shortestPause, longestPause = 250 * time.Millisecond, 16 * time.Second

// pause holds back a call's checkpoints for a canceller or a janitor whose write has lost to one.
// Such a writer may be far away, so each pause that did not suffice is followed by one twice as long.
type pause struct {
	mu     sync.Mutex
	length time.Duration
	until  time.Time
}

func (p *pause) extend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.until) > longestPause {
		p.length = 0
	}
	p.length = min(max(2*p.length, shortestPause), longestPause)
	p.until = time.Now().Add(p.length)
}

func (p *pause) holds(now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return now.Before(p.until)
}
