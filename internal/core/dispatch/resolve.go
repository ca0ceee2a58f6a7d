package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const maxNoteBytes = 4000

// Resolve records whether a call that ended as outcome_unknown took effect.
func (d *Dispatcher) Resolve(ctx context.Context, key protocol.Key, happened bool, by, note string) error {
	if len(note) > maxNoteBytes {
		return Errorf(ErrInvalid, "the note takes %d bytes, and the limit is %d", len(note), maxNoteBytes)
	}
	c, last, err := d.findUnknown(ctx, key)
	if err != nil {
		return err
	}
	resolution := protocol.Event{Happened: &happened, By: fmt.Sprintf("%.200s", by), ByToken: tokenOf(ctx).Name, Note: note}
	for {
		found, err := d.store.Events.Finding(ctx, c, last)
		switch {
		case err != nil:
			return err
		case found.LateSuccess && !happened:
			return Errorf(ErrConflict, "call %s did happen: its tool answered late, with a success", key)
		case repeats(resolution, found.Resolution):
			return nil
		}
		switch err := d.store.Events.Resolve(ctx, c, found, resolution); {
		case errors.Is(err, store.ErrFormat):
			return Errorf(ErrConflict, "%w", err)
		case !errors.Is(err, store.ErrLost):
			return err
		}
	}
}

// findUnknown returns a call that ended as outcome_unknown, with that event.
func (d *Dispatcher) findUnknown(ctx context.Context, key protocol.Key) (*store.Call, *store.Event, error) {
	if _, err := d.store.Config.Read(ctx); err != nil { // the pool may just have been upgraded
		return nil, nil, err
	}
	c, err := d.Find(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	_, last, err := d.store.Reconcile(ctx, c, lifecycle.Situation{})
	switch {
	case err != nil:
		return nil, nil, err
	case !last.Finished():
		return nil, nil, Errorf(ErrConflict, "call %s has no outcome to resolve yet: it is %s", key, last.State(c))
	case last.Result.Error == nil:
		return nil, nil, Errorf(ErrConflict, "call %s has no unknown outcome to resolve: it succeeded", key)
	case last.Result.Error.Kind != protocol.KindOutcomeUnknown:
		return nil, nil, Errorf(ErrConflict, "call %s has no unknown outcome to resolve: it ended as %.64s", key, last.Result.Error.Kind)
	}
	// The event that Reconcile returns may be one that is not stored.
	if last, err = d.store.Events.Last(ctx, c); err == nil && !last.Unknown() {
		err = Errorf(store.ErrNotFound, "the pool no longer has the history of call %s", key)
	}
	return c, last, err
}

// repeats reports whether next adds nothing to the resolution that stands, which may be nil.
func repeats(next protocol.Event, standing *store.Event) bool {
	return standing != nil && standing.Happened != nil && *standing.Happened == *next.Happened && (next.Note == "" || next.Note == standing.Note)
}
