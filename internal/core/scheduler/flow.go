package scheduler

import (
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

const (
	// slowDrain is how long a queue may take to drain before it is set aside. A quick tool's may take twice as long.
	slowDrain = time.Second
	// settling is how long a queue is watched before its speed is believed. A quick tool's is watched for slowDrain.
	settling = 200 * time.Millisecond
	// fastRate is the calls a second from which a queue drains about as soon as it could be set aside.
	fastRate = 1000
	// lead is how much work is kept in the ready lane, so that a freed slot does not wait for the scheduler.
	lead, quickLead = 25 * time.Millisecond, 100 * time.Millisecond
	// trickle is how many calls are released, at each look, into a fast queue that others keep full.
	trickle = 32
)

// flow is what has been seen of one tool's ready lane. It does no I/O.
type flow struct {
	queue store.Queue
	// slots is how many calls the fleet can run at once, and quick what its workers say of the tool.
	slots int
	quick bool
	// asking says that some worker would take a call now.
	asking bool
	// rate is the deliveries a second, over the samples.
	rate    float64
	samples []sample
	// backedUp is for how long, and over how many looks, more calls have been ready than are needed.
	backedUp time.Duration
	looks    int
}

type sample struct {
	at        time.Time
	delivered uint64
}

// observe takes a look at the queue. wanting says that the scheduler has calls for it.
func (f *flow) observe(queue store.Queue, slots int, quick, wanting bool, now time.Time) {
	last := len(f.samples) - 1
	if last >= 0 && f.looks > 0 {
		f.backedUp += now.Sub(f.samples[last].at)
	}
	// Time in which the workers had too little to do says nothing of their speed.
	if last >= 0 && (f.queue.Waiting == 0 && !wanting || now.Sub(f.samples[last].at) > slowDrain || queue.Delivered.Count < f.samples[last].delivered) {
		f.samples = nil
	}
	f.samples = append(f.samples, sample{now, queue.Delivered.Count})
	for len(f.samples) > 2 && now.Sub(f.samples[1].at) >= slowDrain {
		f.samples = f.samples[1:]
	}
	oldest := f.samples[0]
	f.rate = float64(queue.Delivered.Count-oldest.delivered) / max(now.Sub(oldest.at), settling).Seconds()

	f.queue, f.slots, f.quick, f.asking = queue, slots, quick, queue.Pulls > 0 && !queue.Paused
	if limit := queue.Config.MaxAckPending; limit > 0 {
		f.slots, f.asking = min(slots, limit), f.asking && queue.Taken < limit
	}
	if f.looks++; queue.Waiting <= 2*f.spare() || f.slots == 0 || queue.Paused {
		f.looks, f.backedUp = 0, 0
	}
}

func (f *flow) fast() bool { return f.rate >= fastRate }

// spare is zero for a slow tool, where a call that is ready could keep a more urgent one waiting for long.
func (f *flow) spare() int {
	if f.quick || f.fast() {
		return f.slots + int(f.rate*quickLead.Seconds())
	}
	return int(f.rate*lead.Seconds() + 0.6)
}

func (f *flow) drainsWithin(d time.Duration) bool {
	return float64(f.queue.Waiting) <= f.rate*d.Seconds()
}

// most bounds the room.
func (f *flow) most() int { return f.slots + f.spare() }

// room is how many calls to release. It goes by the workers' open requests rather than by a count of the
// calls that are out, since those of a dead worker hold no slot.
func (f *flow) room(freed int) int {
	excess := f.queue.Waiting - f.spare()
	switch {
	case f.queue.Paused || f.slots == 0 && !f.asking:
		return 0
	case f.fast():
		return max(freed-excess, trickle)
	case f.asking:
		return max(f.slots-f.queue.Taken, freed, 1) - excess
	}
	return max(-excess, freed-max(excess, 0))
}

// congested reports whether the ready lane should be set aside: it is slow to drain, or in the way of calls that wait.
func (f *flow) congested(wanting bool) bool {
	switch {
	case f.looks < 2 || f.fast():
		return false
	case f.quick:
		return f.backedUp >= slowDrain && (wanting || !f.drainsWithin(2*slowDrain))
	}
	return wanting || f.backedUp >= settling && !f.drainsWithin(slowDrain)
}
