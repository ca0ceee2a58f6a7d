package worker

import (
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
)

// absences is how many heartbeats in a row must miss a worker. At four a lease, they span a whole one.
const absences = 5

// peers decides when another worker is gone. It counts only heartbeats that went through, so an
// outage, after which everyone looks absent, counts for nothing, and a slow broker only delays the verdict.
type peers struct {
	mu          sync.Mutex
	sightings   []sighting // the latest, oldest first
	last        time.Time
	lease       time.Duration
	trustFrom   time.Time
	reconnected <-chan struct{}
}

// sighting is who was present in a read that began at the given time.
type sighting struct {
	began   time.Time
	present []string
}

func (p *peers) observe(present []string, began time.Time, lease time.Duration, reconnected <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if lease < p.lease { // the others keep their slower beat until they hear of the change
		p.trustFrom = time.Now().Add(p.lease / 4)
	}
	if reconnected != p.reconnected || lease != p.lease || began.Before(p.trustFrom) {
		p.sightings = nil
	}
	p.last, p.lease, p.reconnected = time.Now(), lease, reconnected
	p.sightings = append(p.sightings, sighting{began, present})
	p.sightings = p.sightings[max(len(p.sightings)-absences, 0):]
}

// forget starts the count of absences anew.
func (p *peers) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sightings = nil
}

// absent reports whether a worker is missing from enough sightings, all later than its last sign of life.
func (p *peers) absent(id string, alive time.Time, reconnected <-chan struct{}) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	doubts := func(s sighting) bool { return s.began.Before(alive) || slices.Contains(s.present, id) }
	return len(p.sightings) == absences && reconnected == p.reconnected && !slices.ContainsFunc(p.sightings, doubts)
}

// steady reports whether this worker's own heartbeats have all been on time for the last lease, over one connection.
// The broker then had no outage or election that could explain why another's are missing.
func (p *peers) steady(reconnected <-chan struct{}) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := time.Now()
	for _, s := range slices.Backward(p.sightings) {
		if next.Sub(s.began) > p.lease/2 {
			return false
		}
		next = s.began
	}
	return len(p.sightings) == absences && reconnected == p.reconnected
}

// current reports whether a heartbeat went through within a lease, or the first is still under way.
func (p *peers) current(lease time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last.IsZero() || time.Since(p.last) < lease
}

// holderGone reports whether the call's last event is a try whose worker has died. That is true of this worker too:
// a try that it still ran would have kept this delivery out.
//
// A worker leaves the list a lease after its last heartbeat. That is enough for a try that may be taken over early.
// For any other, the worker must stay missing for a second lease.
func (x *execution) holderGone() (bool, error) {
	w, last := x.worker, x.gate.log.last
	if !last.UnderWay() || last.Worker == w.identity.ID {
		return last.UnderWay(), nil
	}
	// The try is itself a sign of life: a worker back from a freeze claims calls before its next heartbeat.
	silence := w.store.Now().Sub(last.Time)
	absent := w.peers.absent(last.Worker, time.Now().Add(-silence), w.store.Reconnected())
	if !absent && (silence < w.lease() || !x.mayTakeOverEarly()) {
		return false, nil
	}
	present, err := w.store.Presence.WorkerIDs(w.life) // it may have come or gone since the last heartbeat
	// Steadiness is asked after the read, which may itself have waited out an outage.
	return !slices.Contains(present, last.Worker) && (absent || w.peers.steady(w.store.Reconnected())), err
}

// mayTakeOverEarly also goes by the call's own serial key, which this worker's spec may lack.
func (x *execution) mayTakeOverEarly() bool {
	log := &x.gate.log
	return log.call.Serial == "" && lifecycle.MayTakeOverEarly(log.last.Event, x.spec)
}

// holderCheckDelay is how long a call that another worker is running waits for the next look at that worker.
func (x *execution) holderCheckDelay() time.Duration {
	if x.mayTakeOverEarly() {
		return x.worker.lease() / 10
	}
	return x.worker.lease() / 4
}
