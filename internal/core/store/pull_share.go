package store

import (
	"cmp"
	"sync"
	"time"
)

// longestReserve is how long a slot is kept for a tool, whose calls another worker may have taken.
const longestReserve = 50 * time.Millisecond

// SharedSlots bounds the calls that several pullers have at once.
//
// Each may ask for every free slot, since nobody knows which tool's call comes next, and hands back a call
// for which none is left. A slot that comes free is reserved for the tool with the fewest among those that
// have calls waiting. So none is starved, and busy tools do not race for each slot.
type SharedSlots struct {
	// mu is also that of each puller.
	mu      sync.Mutex
	pullers []*Puller
	// free includes the reserved slots.
	free, reserved int
	turns          int
}

// share is how one puller stands in its SharedSlots.
type share struct {
	// backlog says that its queue had more calls when it last heard.
	backlog  bool
	reserved int
	// turn is higher for a puller that got a slot later.
	turn   int
	expiry *time.Timer
}

// NewSharedSlots returns so many slots, or nil, which bounds nothing, for zero.
func NewSharedSlots(slots int) *SharedSlots {
	if slots == 0 {
		return nil
	}
	return &SharedSlots{free: slots}
}

// Add has a puller take its slots from s. It must not have run yet.
func (s *SharedSlots) Add(p *Puller) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p.mu, p.shared, s.pullers = &s.mu, s, append(s.pullers, p)
}

// allowance is how many calls p may ask for. One with no known backlog may ask for a slot that is reserved,
// or it would never learn of its calls while other tools are busy.
func (s *SharedSlots) allowance(p *Puller) int {
	if !p.share.backlog {
		return s.free
	}
	return s.free - s.reserved + p.share.reserved
}

// take finds a slot for a delivery, or reports false.
func (s *SharedSlots) take(p *Puller, backlog bool) bool {
	if p.share.reserved == 0 && s.free == s.reserved {
		p.share.backlog = true
		return false
	}
	if p.share.reserved > 0 {
		s.reserved--
		if p.share.reserved--; p.share.reserved == 0 {
			p.share.expiry.Stop()
		}
	}
	s.free--
	s.turns++
	p.share.backlog, p.share.turn = backlog, s.turns
	return true
}

func (s *SharedSlots) release() {
	s.free++
	s.offer(1)
}

// offer reserves up to so many free slots, and wakes the pullers that may now ask.
func (s *SharedSlots) offer(slots int) {
	for range slots {
		p := s.neediest()
		if p == nil {
			break
		}
		s.reserved++
		if p.share.reserved++; p.share.reserved == 1 {
			p.share.expiry = time.AfterFunc(longestReserve, func() { s.expire(p) })
		}
	}
	for _, p := range s.pullers {
		if p.wanted() > 0 {
			p.nudge()
		}
	}
}

func (s *SharedSlots) neediest() (best *Puller) {
	held := func(p *Puller) int { return p.busy + p.share.reserved }
	for _, p := range s.pullers {
		if p.share.backlog && !p.stopped && held(p) < p.slots &&
			(best == nil || cmp.Or(held(p)-held(best), p.share.turn-best.share.turn) < 0) {
			best = p
		}
	}
	return best
}

func (s *SharedSlots) expire(p *Puller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if unused := p.share.reserved; unused > 0 {
		s.reserved -= unused
		p.share.reserved, p.share.backlog = 0, false
		s.offer(unused)
	}
}
