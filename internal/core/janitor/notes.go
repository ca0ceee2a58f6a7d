package janitor

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// trimNotes makes notes last as long as their calls, once a stretch's calls are removed. It removes their notes
// that lie beyond it. A late answer can also precede its call's result, so it lowers pinned, the sequence of the
// first event that must stay, to any note whose call is still stored.
func (p *pass) trimNotes(ctx context.Context, s *stretch, pinned uint64) (uint64, error) {
	for _, note := range s.notes {
		if note.Seq >= pinned || s.has(note.NoteOf) {
			continue
		}
		switch c, err := p.store.Calls.Outline(ctx, note.NoteOf); {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDamaged):
		case errors.Is(err, store.ErrNewer), err == nil && !c.Submitted.After(note.Time):
			pinned = note.Seq
		case err != nil:
			return 0, err
		}
	}
	return pinned, p.store.Retention.RemoveNotes(ctx, pinned, s.has)
}
