package history

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Origin is the call at the start of a chain of replays. A call that is no replay is its own.
type Origin struct {
	Key protocol.Key
	// Reused says that the key now belongs to an unrelated call.
	Reused bool
	// Since is a sequence that no call of the chain precedes.
	Since uint64
	// Last is the origin's last event. It is nil if the call is its own origin, or that is gone.
	Last *store.Event
	// Happened goes with Last, as in an Entry.
	Happened *bool
}

// Origin follows c's chain of replays back, as far as it is stored.
func (r Reader) Origin(ctx context.Context, c *store.Call) (Origin, error) {
	at := c
	for at.ReplayOf != "" {
		if _, err := protocol.ParseKey(string(at.ReplayOf)); err != nil { // it must not enter a subject
			break
		}
		parent, err := r.Store.Calls.Outline(ctx, at.ReplayOf)
		if err != nil {
			return Origin{Key: at.ReplayOf}, unlessGone(err)
		}
		if parent.Name != at.Name || parent.Scope != at.Scope || !parent.Submitted.Before(at.Submitted) {
			return Origin{Key: at.ReplayOf, Reused: true}, nil
		}
		at = parent
	}
	origin := Origin{Key: at.Key}
	if at.Prev == 0 { // a copy may lie beyond its replays
		origin.Since = at.Seq
	}
	if at == c {
		return origin, nil
	}
	var err error
	if origin.Last, err = r.Store.Events.Last(ctx, at); err != nil {
		return origin, err
	}
	found, err := r.Store.Events.Finding(ctx, at, origin.Last)
	origin.Happened = found.Happened()
	return origin, err
}
