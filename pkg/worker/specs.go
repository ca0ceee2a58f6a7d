package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A tool's stored spec is that of a live worker, and needs approval if any live worker's does. A worker
// announces itself before it stores a spec, and reads the stored spec before the list of workers. So a
// write that goes through has seen every demand for approval.

// schemaPasses is how often a call is handed back for a peer whose schema is not known here.
const schemaPasses = 16

// registration is the tool as this worker has it.
func (s *toolRunner) registration() store.Registration {
	own := store.Registration{Spec: s.spec, Hash: s.declared.Hash, Demanded: s.spec.Approval}
	for _, other := range s.worker.runners {
		if other != s {
			own.Siblings = append(own.Siblings, other.spec.Name)
		}
	}
	return own
}

// register stores this worker's spec, as the newest. It keeps the demand of a worker that is missing, as
// all are after an outage: correctSpec drops that in time.
func (s *toolRunner) register(ctx context.Context) (err error) {
	st, name := s.worker.store, s.spec.Name
	for catalog := st.Known(); err == nil; {
		own := s.registration()
		if catalog.Demanded(name) {
			own.Spec.Approval, own.Demanded = true, true
		} else if catalog.Tools[name].Approval && !own.Spec.Approval {
			var roster *store.Roster
			if roster, err = st.Presence.Roster(ctx, 0); err != nil {
				break
			}
			own.Spec.Approval = roster.Declarations(name).Approval(true)
		}
		if err = st.Config.Register(ctx, catalog, own); !errors.Is(err, store.ErrLost) {
			break
		}
		catalog, err = st.Config.Read(ctx)
	}
	if err != nil && !errors.Is(err, store.ErrNoMoreQueues) {
		return fmt.Errorf("cannot register tool %s: %w", s.spec.Name, err)
	}
	s.noQueue.Store(err != nil)
	if err != nil { // the worker's other tools can still be served
		s.setObstacle(err)
	}
	return nil
}

// keepSpecs runs beside the heartbeat, which it must not delay.
func (w *Worker) keepSpecs() {
	for reconnected := w.store.Reconnected(); w.tick(nil); {
		if now := w.store.Reconnected(); now != reconnected { // after an outage, every worker is missing
			reconnected = now
			for _, s := range w.runners {
				s.orphanedFor = 0
			}
		}
		w.retryQueues()
		if err := w.correctSpecs(w.life); err != nil && w.life.Err() == nil {
			w.log.Warn().Err(err).Msg("cannot correct the stored specs")
		}
	}
}

// retryQueues stops at the first tool for which the broker still has no room.
func (w *Worker) retryQueues() {
	for _, s := range w.runners {
		if s.noQueue.Load() && (s.register(w.life) != nil || s.noQueue.Load()) {
			return
		}
	}
}

// correctSpecs reads nothing while the stored specs are this worker's own.
func (w *Worker) correctSpecs(ctx context.Context) (failures error) {
	catalog := w.store.Known()
	readRoster := sync.OnceValues(func() (*store.Roster, error) { return w.store.Presence.Roster(ctx, 0) })
	for _, s := range w.runners {
		name := s.spec.Name
		if _, known := catalog.Tools[name]; !known || catalog.Declared(name) == s.declared && catalog.Demanded(name) == s.spec.Approval {
			s.disagrees, s.orphanedFor = false, 0
			continue
		}
		roster, err := readRoster()
		if err != nil {
			return err
		}
		live := roster.Declarations(name)
		if _, listed := roster.Workers[w.identity.ID]; !listed { // what stalls this worker's heartbeats may stall everyone's
			live.Silent = true
		}
		if err := s.correctSpec(ctx, catalog, live); !errors.Is(err, store.ErrLost) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// correctSpec adds this worker's demand for approval at once. It drops what others declared only after
// a lease without them, since a worker may be missing only because it, or the broker, is slow.
func (s *toolRunner) correctSpec(ctx context.Context, catalog *store.Catalog, live store.Declarations) error {
	w, name := s.worker, s.spec.Name
	if len(live.Specs) > 1 && !s.disagrees {
		s.disagrees = true
		w.log.Warn().Str("tool", name).Msg("the live workers have different specs of this tool")
	}
	stored, next := catalog.Declared(name), catalog.Registration(name)
	if live.Newest == w.identity.ID && !live.Silent && !live.Has(stored.Hash) {
		next = s.registration()
	}
	next.Spec.Approval = s.spec.Approval || live.Approval(stored.Approval)
	next.Demanded = s.spec.Approval || live.Approval(catalog.Demanded(name))
	if successor := (store.Declared{Hash: next.Hash, Approval: next.Spec.Approval}); successor != s.successor {
		s.successor, s.orphanedFor = successor, 0
	}
	switch demands := next.Demanded && !catalog.Demanded(name); {
	case !demands && s.successor == stored:
		s.orphanedFor = 0
		return nil
	case !demands && s.orphanedFor < absences:
		s.orphanedFor++
		return nil
	}
	s.orphanedFor = 0
	return w.store.Config.Register(ctx, catalog, next)
}

// peerMayAccept reports whether arguments that this worker has refused should go to one with another spec.
func (x *execution) peerMayAccept(call protocol.Call) bool {
	w := x.worker
	if _, err := x.tool.CheckArgs(call.Args); err == nil { // a middleware refused them
		return false
	}
	roster, err := w.store.Presence.Roster(w.life, time.Since(x.gate.log.arrived)) // the peer may have just started
	if err != nil {
		return false
	}
	var hashes []string
	for id, peer := range roster.Workers {
		if _, serves := peer.Tools[call.Name]; serves && !peer.Draining && roster.Specs[id][call.Name].Hash != x.declared.Hash {
			hashes = append(hashes, roster.Specs[id][call.Name].Hash)
		}
	}
	// Only the schema counts here: a tool's own check may refuse the call on every worker.
	catalog := w.store.Known()
	if slices.Contains(hashes, catalog.Declared(call.Name).Hash) && fits(catalog.Tools[call.Name], call) && !fits(x.spec, call) {
		return true
	}
	return len(hashes) > 0 && x.gate.earlier < schemaPasses
}

func fits(spec protocol.ToolSpec, call protocol.Call) bool {
	schema, err := args.Parameters(spec)
	if err == nil {
		_, err = schema.Check(call.Args)
	}
	return err == nil
}
