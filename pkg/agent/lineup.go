package agent

import (
	"context"
	"sync"
	"time"
)

const (
	// headStarts is how long a turn waits in all for wrappers to reach next before it starts the following
	// ones. After that each gets leastHeadStart, which keeps their order at a semaphore.
	headStarts, leastHeadStart = 100 * time.Millisecond, time.Millisecond
	// serialPatience is how long a call with a serial key waits for earlier ones that are still in their wrappers.
	serialPatience = 10 * time.Second
)

// lineup has a turn's calls submitted in call order, though each goes through its wrappers on its own goroutine.
// A wrapper may be waiting for a later call, so every wait for one is bounded.
type lineup struct {
	wrapped bool
	began   time.Time
	newest  *place
	serial  []*place
	forks   forkCalls

	mu sync.Mutex
	// submitted is closed once every submission that has been queued is made.
	submitted chan struct{}
}

// place is one call's place in a lineup.
type place struct {
	line *lineup
	// earlierSerial holds the earlier calls whose tools have a serial key.
	earlierSerial []*place
	// arrived is closed, by arrive, once the call is queued for submission, or turns out to need none.
	arrived chan struct{}
	arrive  func()
}

func newLineup(wrapped bool) *lineup {
	l := &lineup{wrapped: wrapped, began: time.Now(), submitted: make(chan struct{})}
	close(l.submitted)
	return l
}

// add returns the next call's place, once the call before it has had its head start. One goroutine calls it.
func (l *lineup) add(serial bool) *place {
	if l.newest != nil {
		var over <-chan time.Time
		if l.wrapped {
			over = time.After(max(headStarts-time.Since(l.began), leastHeadStart))
		}
		select {
		case <-l.newest.arrived:
		case <-over:
		}
	}
	p := &place{line: l, earlierSerial: l.serial, arrived: make(chan struct{})}
	p.arrive = sync.OnceFunc(func() { close(p.arrived) })
	l.newest = p
	if serial {
		l.serial = append(l.serial, p)
	}
	return p
}

// awaitEarlierSerial waits for the earlier calls that may share this one's serial key, unless this one has
// arrived before. It returns false if it ran out of patience.
func (p *place) awaitEarlierSerial(ctx context.Context) bool {
	over := time.After(serialPatience)
	for _, earlier := range p.earlierSerial {
		select {
		case <-earlier.arrived:
		case <-p.arrived:
		case <-ctx.Done():
		case <-over:
			return false
		}
	}
	return true
}

// awaitSerialSubmitted waits until the calls whose tools have a serial key are submitted, or need no submission.
func (l *lineup) awaitSerialSubmitted(ctx context.Context) {
	if len(l.serial) == 0 {
		return
	}
	after := &place{earlierSerial: l.serial}
	after.awaitEarlierSerial(ctx)
	l.mu.Lock()
	submitted := l.submitted
	l.mu.Unlock()
	<-submitted
}

// submit calls send once the submissions that were queued before it are made.
func (p *place) submit(send func()) {
	sent := make(chan struct{})
	defer close(sent)
	p.line.mu.Lock()
	earlier := p.line.submitted
	p.line.submitted = sent
	p.line.mu.Unlock()
	p.arrive()
	<-earlier
	send()
}
