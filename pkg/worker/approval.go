package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A demand for approval holds from the moment that its worker has started. No call is admitted or begun
// by an old catalog, and a worker does not count as started while a catalog without its demand could be used.

// peerDemandsApproval reports whether a call lacks an approval that only other workers demand.
func (s *toolRunner) peerDemandsApproval(call *store.Call) (bool, error) {
	if call.Approved || s.spec.Approval {
		return false, nil
	}
	config, name := s.worker.store.Config, s.spec.Name
	catalog, err := config.Recent(s.worker.life)
	if err == nil && catalog.Tools[name].Approval {
		catalog, err = config.Read(s.worker.life) // its caller may know that the demand has ended
	}
	return err == nil && catalog.Tools[name].Approval, err
}

// recheckDemand asks again once the try is claimed, since the claim may have taken long, as in a freeze.
func (g *gate) recheckDemand() *protocol.Error {
	switch demanded, err := g.peerDemandsApproval(g.log.call); {
	case err != nil:
		return &protocol.Error{Kind: protocol.KindUnavailable, Message: "its spec cannot be read: " + err.Error()}
	case demanded:
		return &protocol.Error{Kind: protocol.KindDenied, Message: "it needs approval, and was queued before it did: call it again"}
	}
	return nil
}

func (w *Worker) demandsApproval() bool {
	return slices.ContainsFunc(w.runners, func(s *toolRunner) bool { return s.spec.Approval })
}

// awaitDemands returns once this worker's demands, which it has stored, hold everywhere.
func (w *Worker) awaitDemands(ctx context.Context) error {
	if !w.demandsApproval() {
		return nil
	}
	catalog, err := w.store.Config.Read(ctx)
	for _, s := range w.runners {
		if err == nil && s.spec.Approval {
			err = sleep.For(ctx, catalog.ApprovalHoldsFrom(s.spec.Name).Sub(w.store.Now()))
		}
	}
	return err
}

// checkDemand fails for a worker whose demand was dropped while it was away, until that holds again.
func (s *toolRunner) checkDemand() error {
	st, name := s.worker.store, s.spec.Name
	catalog := st.Known()
	if spec, known := catalog.Tools[name]; known && s.spec.Approval && (!spec.Approval || st.Now().Before(catalog.ApprovalHoldsFrom(name))) {
		return fmt.Errorf("the pool has yet to learn that tool %s needs approval", name)
	}
	return nil
}

// withdrawDemands is for a worker that has retired. Its tools go on needing approval, but where it was
// the last to demand that, the next worker to start need not wait to see whether it comes back.
func (w *Worker) withdrawDemands(ctx context.Context) error {
	if !w.demandsApproval() {
		return nil
	}
	catalog, err := w.store.Config.Read(ctx)
	if err != nil {
		return err
	}
	roster, err := w.store.Presence.Roster(ctx, 0)
	if err != nil {
		return err
	}
	for _, s := range w.runners {
		stored := catalog.Registration(s.spec.Name)
		if s.spec.Approval && stored.Demanded && !roster.Declarations(s.spec.Name).Approval(true) {
			stored.Demanded = false
			err = errors.Join(err, w.store.Config.Register(ctx, catalog, stored))
		}
	}
	return err
}
