package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A tool's stored spec is that of a live worker, and needs approval if any live worker's does. A worker
// announces itself before it stores a spec, and reads the stored spec before the list of workers. So a
// write that goes through has seen every demand for approval.

// schemaPasses is how often a call is handed back for a peer whose schema is not known here.
const schemaPasses = 16

// register stores this worker's spec, as the newest.
func (s *toolRunner) register(ctx context.Context) (err error) {
	st := s.worker.store
	for catalog := st.Known(); err == nil; {
		spec := s.spec
		if catalog.Tools[spec.Name].Approval && !spec.Approval {
			var roster *store.Roster
			if roster, err = st.Presence.Roster(ctx, 0); err != nil {
				break
			}
			spec.Approval = roster.Declarations(spec.Name).Approval(true)
		}
		if err = st.Config.Register(ctx, catalog, spec, s.declared.Hash); !errors.Is(err, store.ErrLost) {
			break
		}
		catalog, err = st.Config.Read(ctx)
	}
	s.noQueue.Store(errors.Is(err, store.ErrNoMoreQueues))
	if s.noQueue.Load() { // the worker's other tools can still be served
		s.setObstacle(err)
	} else if err != nil {
		return fmt.Errorf("cannot register tool %s: %w", s.spec.Name, err)
	}
	return nil
}

// correctSpecs is part of each heartbeat. It reads nothing while the stored specs are this worker's own.
func (w *Worker) correctSpecs(ctx context.Context) (err error) {
	catalog := w.store.Known()
	var roster *store.Roster
	for _, s := range w.runners {
		if s.noQueue.Load() {
			if err := s.register(ctx); err != nil {
				return err
			}
		}
		if _, known := catalog.Tools[s.spec.Name]; !known || catalog.Declared(s.spec.Name) == s.declared {
			s.disagrees = false
			continue
		}
		if roster == nil {
			if roster, err = w.store.Presence.Roster(ctx, 0); err != nil {
				return err
			}
		}
		if err := s.correctSpec(ctx, catalog, roster.Declarations(s.spec.Name)); err != nil && !errors.Is(err, store.ErrLost) {
			return err
		}
	}
	return nil
}

func (s *toolRunner) correctSpec(ctx context.Context, catalog *store.Catalog, live store.Declarations) error {
	w, name := s.worker, s.spec.Name
	if len(live.Specs) > 1 && !s.disagrees {
		s.disagrees = true
		w.log.Warn().Str("tool", name).Msg("the live workers have different specs of this tool")
	}
	stored := catalog.Declared(name)
	spec, want := catalog.Tools[name], stored
	if w.peers.complete() { // until then, a worker may be missing only because the broker was away
		want.Approval = live.Approval(stored.Approval)
		if live.Newest == w.identity.ID && !live.Silent && !live.Has(stored.Hash) {
			spec, want.Hash = s.spec, s.declared.Hash
		}
	}
	want.Approval = want.Approval || s.spec.Approval
	if want == stored {
		return nil
	}
	spec.Approval = want.Approval
	return w.store.Config.Register(ctx, catalog, spec, want.Hash)
}

// peerDemandsApproval reports whether a call lacks an approval that only other workers demand.
func (s *toolRunner) peerDemandsApproval(call *store.Call) (bool, error) {
	st := s.worker.store
	if call.Approved || s.spec.Approval || !st.Known().Tools[s.spec.Name].Approval {
		return false, nil
	}
	catalog, err := st.Config.Read(s.worker.life) // its caller may know that the demand has ended
	return err == nil && catalog.Tools[s.spec.Name].Approval, err
}

// peerMayAccept reports whether arguments that this worker has refused should go to one with another spec.
func (x *execution) peerMayAccept(call protocol.Call) bool {
	w := x.worker
	if _, err := x.tool.CheckArgs(call.Args); err == nil { // a middleware refused them
		return false
	}
	roster, err := w.store.Presence.Roster(w.life, w.lease()/8)
	if err != nil {
		return false
	}
	var hashes []string
	for _, peer := range roster.Workers {
		if _, serves := peer.Tools[call.Name]; serves && !peer.Draining && peer.Specs[call.Name].Hash != x.declared.Hash {
			hashes = append(hashes, peer.Specs[call.Name].Hash)
		}
	}
	// Only the schema counts here: a tool's own check may refuse the call on every worker.
	catalog := w.store.Known()
	if slices.Contains(hashes, catalog.Declared(call.Name).Hash) && fits(catalog.Tools[call.Name], call) && !fits(x.spec, call) {
		return true
	}
	return len(hashes) > 0 && x.earlier < schemaPasses
}

func fits(spec protocol.ToolSpec, call protocol.Call) bool {
	schema, err := args.Parameters(spec)
	if err == nil {
		_, err = schema.Check(call.Args)
	}
	return err == nil
}
