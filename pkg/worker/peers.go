package worker

import (
	"maps"
	"sync"
	"time"
)

// peers decides when another worker is gone: it has been absent for a whole lease while this one
// could see the broker. After an outage everyone looks absent, so the count starts anew.
type peers struct {
	mu          sync.Mutex
	since, last time.Time // the span of unbroken observation
	lease       time.Duration
	seen        map[string]time.Time
	reconnected <-chan struct{}
}

// observe records who was present in a read that began at the given time.
func (p *peers) observe(present []string, began time.Time, lease time.Duration, reconnected <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Sub(p.last) > lease*3/4 || reconnected != p.reconnected {
		p.seen, p.reconnected = map[string]time.Time{}, reconnected
		if now.After(p.since) {
			p.since = now
		}
	}
	if lease < p.lease { // the others keep their slower beat until they hear of the change
		p.since = now.Add(p.lease / 4)
	}
	p.last, p.lease = began, lease
	for _, id := range present {
		p.seen[id] = now
	}
	maps.DeleteFunc(p.seen, func(_ string, at time.Time) bool { return now.Sub(at) > 2*lease })
}

func (p *peers) absent(id string, lease time.Duration, reconnected <-chan struct{}) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	unbroken := time.Since(p.last) < lease*3/4 && reconnected == p.reconnected && lease == p.lease
	return unbroken && p.last.Sub(p.since) >= lease && p.last.Sub(p.seen[id]) >= lease
}

// current reports whether a heartbeat went through within a lease, or the first is still under way.
func (p *peers) current(lease time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last.IsZero() || time.Since(p.last) < lease
}
