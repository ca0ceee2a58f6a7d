package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// pullGrace is how long the broker may take to say that a round's pulls have expired.
const pullGrace = time.Second

// Puller asks for one tool's calls, never for more than it has free slots.
//
// Pulls are made in rounds, and all those of a round expire together. By then the broker has
// accounted for every call that was asked for; if it has not, pulls were lost, and the count starts afresh.
type Puller struct {
	link  *link
	tool  string
	slots int
	take  func(Delivery)
	wake  chan struct{}
	// shared is nil unless other pullers draw on the same slots.
	shared *SharedSlots

	mu      *sync.Mutex
	share   share
	busy    int
	asked   int    // calls asked for in this round, and not yet accounted for
	round   string // its reply subject
	broken  bool   // the broker has refused a pull of this round
	stopped bool
	// maxBatch is the most calls that the broker lets one pull ask for, once it has said so.
	maxBatch int
}

// NewPuller returns a puller that gives each call to take, which must not block. The call
// has a slot until Release.
func (s Queues) NewPuller(tool string, slots int, take func(Delivery)) *Puller {
	return &Puller{link: s.link, tool: tool, slots: slots, maxBatch: slots, take: take, wake: make(chan struct{}, 1), mu: new(sync.Mutex)}
}

// Busy counts the slots in use.
func (p *Puller) Busy() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.busy
}

// Claim waits for a slot, for a call that was not pulled. It reports false if ctx ends first.
func (p *Puller) Claim(ctx context.Context) bool {
	for {
		p.mu.Lock()
		claimed := p.busy < p.slots && (p.shared == nil || p.shared.take(p, false))
		if claimed {
			p.busy++
		}
		p.mu.Unlock()
		if claimed || sleep.For(ctx, longestReserve/10) != nil {
			return claimed
		}
	}
}

// Release frees a slot.
func (p *Puller) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if p.shared != nil {
		p.shared.release()
	}
	p.nudge()
}

// wanted is how many calls to ask for now. While most free slots are asked for already it is
// zero, which gathers single slots into batches.
func (p *Puller) wanted() int {
	free := p.slots - p.busy
	if p.shared != nil {
		free = min(free, p.shared.allowance(p))
	}
	if want := free - p.asked; want >= p.asked {
		return want
	}
	return 0
}

func (p *Puller) nudge() {
	if p.wanted() > 0 || p.asked == 0 || p.broken {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

// Run pulls until ctx ends, and gives take no call after it returns. It calls pulling once the
// first pull is sent, and repair whenever the queue may be missing. It may then be run again.
func (p *Puller) Run(ctx context.Context, pulling func(), repair func(context.Context)) error {
	p.setStopped(false)
	inbox := p.link.conn.NewInbox() + "."
	sub, err := p.link.conn.Subscribe(inbox+"*", p.receive)
	if err != nil {
		return err
	}
	_ = sub.SetPendingLimits(-1, -1) // the slots bound it
	pulling = sync.OnceFunc(pulling)
	for n := 0; ctx.Err() == nil; n++ {
		for sound := p.runRound(ctx, inbox+strconv.Itoa(n), pulling); !sound && ctx.Err() == nil; {
			before := p.link.Reconnected()
			repair(ctx)
			sound = before == p.link.Reconnected() // or else it went by what an earlier broker held
		}
	}
	p.setStopped(true)
	_ = sub.Drain() // calls already on their way are handed back
	return nil
}

func (p *Puller) setStopped(stopped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = stopped
}

// runRound reports whether the broker accounted for all of the round's pulls.
func (p *Puller) runRound(ctx context.Context, round string, pulling func()) bool {
	// The broker gives a call to the oldest pull. If rounds kept in step with the lease, a call that one
	// worker hands back for a lease would return to that worker every time.
	lease := p.link.Settings().Lease
	length := lease/4 + rand.N(lease/2)
	end, reconnected := time.Now().Add(length), p.link.Reconnected()
	overdue := time.NewTimer(length + pullGrace)
	defer overdue.Stop()
	p.mu.Lock()
	p.round, p.asked, p.broken = round, 0, false
	p.mu.Unlock()
	for late := false; ; {
		left := time.Until(end)
		p.mu.Lock()
		batch, maxBatch, settled, broken := p.wanted(), p.maxBatch, p.asked == 0, p.broken
		if left > time.Millisecond {
			p.asked += batch
		}
		p.mu.Unlock()
		switch {
		case broken, late && !settled:
			return false
		case left <= time.Millisecond && settled:
			return true
		case left > time.Millisecond && batch > 0:
			for ; batch > 0; batch -= maxBatch {
				body := fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, min(batch, maxBatch), left)
				_ = p.link.conn.PublishRequest(p.link.apiPrefix+"CONSUMER.MSG.NEXT."+p.link.queueName(p.tool), round, body)
			}
			pulling()
		}
		select {
		case <-p.wake:
		case <-overdue.C:
			late = true
		case <-reconnected:
			return false
		case <-ctx.Done():
			return true
		}
	}
}

func (p *Puller) receive(msg *nats.Msg) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.nudge()
	if msg.Reply == "" { // a status, and not a call
		if msg.Subject == p.round {
			unused, _ := strconv.Atoi(msg.Header.Get("Nats-Pending-Messages"))
			p.asked = max(p.asked-unused, 0)
			p.broken = p.broken || msg.Header.Get("Status") != "408"
			_, _ = fmt.Sscanf(msg.Header.Get("Description"), "Exceeded MaxRequestBatch of %d", &p.maxBatch) // any other leaves it
		}
		return
	}
	p.asked = max(p.asked-1, 0)
	delivery := Delivery{link: p.link, msg: msg}
	if p.stopped || p.busy >= p.slots { // the answer to a pull that was given up for lost
		delivery.HandBack(0)
		return
	}
	if p.shared != nil && !p.shared.take(p, delivery.hasMore()) {
		delivery.HandBack(0)
		return
	}
	p.busy++
	p.take(delivery)
}
