package pool

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Resolution is what someone found out about a call that ended as outcome_unknown.
type Resolution struct {
	// Happened says that the call took effect, and so is never replayed. Otherwise it is replayed like any failure.
	Happened bool
	// By says who, and Note how they know, for the history. A note takes at most 4,000 bytes.
	By, Note string
}

// Resolve adds a resolution to a call's life. The result stands. A repeat changes nothing, and a different
// resolution corrects the earlier one, which stays in the history.
//
// It is ErrConflict if the call did not end as outcome_unknown, or is said not to have happened though its late answer was a success.
func (p *Pool) Resolve(ctx context.Context, key protocol.Key, resolution Resolution) error {
	return p.dispatcher().Resolve(ctx, key, resolution.Happened, resolution.By, resolution.Note)
}
