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
			failure = p.shed(ctx, s)
		}
		if failure != nil || len(s.finished) == 0 {
			return errors.Join(err, failure)
		}
		from = s.through + 1
	}
}

// smallResult is the size up to which a result is the event that shed keeps.
const smallResult = 2 << 10

// shed removes a stretch's finished calls, but for one small event of each. Until there is room for
// their receipts, that event keeps the key taken, so that a repeat does not run.
func (p *pass) shed(ctx context.Context, s *stretch) error {
	if err := p.removeCalls(ctx, s); err != nil {
		return err
	}
	p.owedReceipts += len(s.finished)
	var spare []uint64
	for key, result := range s.finished {
		if earlier := s.superseded[key]; result.Bytes <= smallResult || len(earlier) == 0 {
			spare = append(spare, earlier...)
		} else {
			spare = append(append(spare, earlier[1:]...), result.Seq)
		}
	}
	return errors.Join(p.store.Retention.DeleteEvents(ctx, spare), p.store.Retention.RemoveEvents(ctx, 0, s.until))
}
