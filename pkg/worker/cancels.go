package worker

import (
	"context"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// maxKnownRuns bounds what a worker remembers of cancellations.
const maxKnownRuns = 10_000

// cancels knows which runs are cancelled, without a read for each call. The worker hears of every
// cancellation while it is connected, so it looks up only the runs of calls from before that.
type cancels struct {
	mu sync.Mutex
	// runs has each run that was heard of or looked up. Nil says that it is not cancelled.
	runs map[string]*store.Cancellation
	// since is when, by the broker's clock, runs was last emptied.
	since       time.Time
	reconnected <-chan struct{}
}

// refresh empties runs if news may have been missed, or if it is full. It needs mu.
func (c *cancels) refresh(st *store.Store) {
	if reconnected := st.Reconnected(); reconnected != c.reconnected || len(c.runs) > maxKnownRuns {
		c.runs, c.reconnected = map[string]*store.Cancellation{}, reconnected
		c.since = st.Now().Add(st.Settings().Lease / 10) // for clocks that differ, and a subscription on its way
	}
}

// begin is called once the worker listens for cancellations.
func (c *cancels) begin(st *store.Store) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh(st)
}

func (c *cancels) add(st *store.Store, heard *store.Cancellation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh(st)
	c.runs[heard.Run] = heard
}

// covers reports whether a call's run is cancelled.
func (c *cancels) covers(ctx context.Context, st *store.Store, call *store.Call) (bool, error) {
	run := call.Key.Run()
	c.mu.Lock()
	c.refresh(st)
	cancellation, known := c.runs[run]
	since := c.since
	c.mu.Unlock()
	switch {
	case cancellation != nil && call.Place() <= cancellation.Through:
		return true, nil
	case cancellation == nil && (known || call.Submitted.After(since)):
		return false, nil
	}
	// A call that is newer than its run's cancellation may belong to another run with the same id.
	stored, err := st.Cancels.Get(ctx, run)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.since.Equal(since) && c.runs[run] == cancellation { // unless there has been news meanwhile
		c.runs[run] = stored
	}
	return stored != nil, err
}

// hearCancellation bars the run's queued calls before it stops those in hand, which frees their slots.
func (w *Worker) hearCancellation(heard *store.Cancellation) {
	w.cancels.add(w.store, heard)
	for _, x := range w.running.all() {
		if x.run == heard.Run {
			x.gate.log.interrupt(store.ErrCancelled)
		}
	}
}
