package worker

import (
	"maps"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// errEnded interrupts a call that was given its result elsewhere, as by a cancel.
var errEnded = protocol.Errorf(protocol.KindCancelled, "the call was ended elsewhere")

// running is the set of calls that a worker has in hand, by idempotency key.
type running struct {
	mu    sync.Mutex
	calls map[string]*execution
	group sync.WaitGroup // counts deliveries, from before they are decoded
}

// add reports false if the call is in hand already, from an earlier delivery.
func (r *running) add(x *execution) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls[x.id] != nil {
		return false
	}
	if r.calls == nil {
		r.calls = map[string]*execution{}
	}
	r.calls[x.id] = x
	return true
}

func (r *running) remove(x *execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, x.id)
}

func (r *running) all() []*execution {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.calls))
}

func (r *running) stop(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if x := r.calls[id]; x != nil {
		x.gate.log.interrupt(errEnded)
	}
}

func (r *running) pauseCheckpoints(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if x := r.calls[id]; x != nil {
		x.gate.log.pause.extend()
	}
}

// letGo is the last that is done with a delivery.
func (r *running) letGo(d store.Delivery) {
	if d.Done != nil {
		d.Done()
	}
	r.group.Done()
}

func (r *running) wait() { r.group.Wait() }
