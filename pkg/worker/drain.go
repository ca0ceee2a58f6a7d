package worker

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// lastWrites is how long a stopping worker waits for the broker, once its tries have been cut short.
const lastWrites = 2 * time.Second

// errStopping interrupts the calls of a worker that is stopping.
var errStopping = protocol.Errorf(protocol.KindUnavailable, "its worker was stopped")

// Abort makes the drain cut its tries short at once, as the drain timeout would.
// It takes effect when Run's context ends.
func (w *Worker) Abort() { w.abort() }

// drain returns once every call has been finished or handed back, and the worker's life has ended.
func (w *Worker) drain(endLife func()) {
	w.draining.Store(true)
	timeout := w.config.drainTimeout()
	w.log.Info().Int("calls", len(w.running.all())).Stringer("timeout", timeout).Msg("draining")
	for _, x := range w.running.all() {
		if !x.gate.busy.Load() && x.host == nil {
			x.gate.log.interrupt(errStopping)
		}
	}
	timeUp, stop := context.WithTimeout(w.life, timeout)
	defer stop()
	done := make(chan struct{})
	go func() {
		w.drainSessions(timeUp)
		w.running.wait()
		close(done)
	}()
	select {
	case <-done:
	case <-w.aborted:
	case <-timeUp.Done():
	}
	stop()
	w.sessions.close()
	for _, x := range w.running.all() {
		x.gate.log.interrupt(errStopping)
	}
	select {
	case <-done:
	case <-time.After(lastWrites):
		w.log.Error().Int("calls", len(w.running.all())).Msg("leaving calls for other workers to take over")
	}
	endLife()
}

// retire takes the worker off the pool's list, which spares others a lease of waiting.
func (w *Worker) retire(ctx context.Context) {
	if w.store.Connected() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = w.store.Presence.Retire(ctx, w.identity.ID)
		_ = w.withdrawDemands(ctx)
		w.retireHosts(ctx)
	}
	w.log.Info().Msg("stopped")
}
