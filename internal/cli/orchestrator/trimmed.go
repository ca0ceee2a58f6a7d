package orchestrator

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// noteTrimmed follows a list of the calls that match f, and says so if a crowded pool has cut it short.
// A note that cannot be read is left out, as the command has done its work.
func (s *session) noteTrimmed(ctx context.Context, f pool.Filter, matches int) {
	if len(f.Keys) > 0 {
		return
	}
	if f.Run != "" {
		if gone, _ := s.dispatcher().CountTrimmed(ctx, f.Run); gone > 0 {
			s.Screen.Notef("The crowded pool has trimmed %s of %s, which had ended.", terminal.Count(gone, "call"), f.Run)
		}
		return
	}
	if f.Limit > 0 && matches >= f.Limit || f.State != "" || f.Status == protocol.StatusPending { // unfinished calls are never trimmed
		return
	}
	stored := s.dispatcher().Store()
	catalog, err := stored.Config.Read(ctx)
	if err != nil {
		return
	}
	if trimmed := catalog.Upkeep.Trimmed; trimmed.After(f.Since) && stored.Now().Sub(trimmed) < catalog.Settings.Retention {
		s.Screen.Notef("%s", s.WithHint("The pool is crowded, so history up to "+trimmed.UTC().Format(time.RFC3339)+" has been trimmed."))
	}
}
