package worker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// slowestBeat keeps a short lease from piling new requests on a broker that is behind.
const slowestBeat = 5 * time.Second

func (w *Worker) lease() time.Duration { return w.store.Settings().Lease }

// tick waits for the next heartbeat, and reports false once the worker's life has ended.
func (w *Worker) tick(early <-chan struct{}) bool {
	select {
	case <-time.After(w.lease() / 4):
	case <-early:
	case <-w.life.Done():
	}
	return w.life.Err() == nil
}

// keepCalls stops the broker from delivering again the calls that are in hand.
func (w *Worker) keepCalls() {
	for w.tick(nil) {
		for _, x := range w.running.all() {
			if time.Since(x.gate.log.arrived) > w.lease()/4 {
				x.delivery.Keep()
			}
		}
	}
}

// heartbeat says that this worker lives, and sees who else does. Only a closed connection fails it.
func (w *Worker) heartbeat() error {
	for failing := false; ; {
		reconnected := w.store.Reconnected()
		err := w.beat(reconnected)
		switch {
		case errors.Is(err, nats.ErrConnectionClosed):
			return err
		case w.store.OutOfSpace() != nil: // which is logged as that
			err = nil
		case err != nil && !failing && w.life.Err() == nil:
			w.log.Warn().Err(err).Msg("the broker does not answer; waiting for it")
		case err == nil && failing:
			w.log.Info().Msg("the broker answers again")
		}
		failing = err != nil
		if !w.tick(reconnected) {
			return nil
		}
	}
}

// announce tells the pool that this worker lives, and which specs it has.
func (w *Worker) announce(ctx context.Context) error {
	specs := make(map[string]store.Declared, len(w.runners))
	for _, s := range w.runners {
		specs[s.spec.Name] = s.declared
	}
	hosts, _ := w.hosted()
	return w.store.Presence.Announce(ctx, w.Info(), specs, hosts...)
}

func (w *Worker) beat(reconnected <-chan struct{}) error {
	lease, began := w.lease(), time.Now()
	ctx, cancel := context.WithTimeout(w.life, max(lease, slowestBeat))
	defer cancel()
	// Side by side, so that a slow broker does not make a beat late.
	var (
		group   errgroup.Group
		present []string
	)
	group.Go(func() error { return w.announce(ctx) })
	group.Go(func() (err error) { present, err = w.store.Presence.WorkerIDs(ctx); return err })
	group.Go(func() error { _, err := w.store.Config.Read(ctx); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	w.peers.observe(present, began, lease, reconnected)
	if w.store.OutOfSpace() != nil { // the broker may have had room for this heartbeat, and not for others
		w.peers.forget()
	}
	for _, s := range w.runners {
		if err := s.countSharers(ctx, lease); err != nil {
			return err
		}
	}
	return nil
}
