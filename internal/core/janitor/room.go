package janitor

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// withRoom makes a write. If the broker is out of space, it frees what needs no write first, the
// least valuable first, until the write goes through.
func (p *pass) withRoom(ctx context.Context, write func() error) error {
	err := write()
	if !errors.Is(err, store.ErrFull) {
		return err
	}
	if err := p.expireCalls(ctx); err != nil && !errors.Is(err, store.ErrFull) {
		return err
	}
	if err := p.cutPlanned(ctx); err != nil {
		return err
	}
	settled := olderThan(p.store.Now().Add(-p.settings.Lease))
	for from := uint64(0); ; {
		if err = write(); !errors.Is(err, store.ErrFull) {
			return err
		}
		p.outOfSpace = true
		s, failure := p.read(ctx, from, min(int(p.extent.Calls)/4+1, stretchCalls), settled)
		if failure == nil && len(s.finished) > 0 {
			failure = p.store.Retention.Shed(ctx, s.superseded, s.until, s.has)
		}
		if failure != nil || len(s.finished) == 0 {
			return errors.Join(err, failure)
		}
		from = s.through + 1
	}
}
