package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// expiries is how often in a retention the janitor removes what is past it. A purge blocks its stream.
const expiries = 20

func (p *pass) expireIfDue(ctx context.Context) error {
	now, shortest := p.store.Now(), p.settings.Retention
	if p.settings.RunRetention > 0 {
		shortest = min(shortest, p.settings.RunRetention)
	}
	due := now.Sub(p.upkeep.Expired) >= shortest/expiries || p.outOfSpace
	var claims error
	if due || Pressure(p.extent, p.settings.MaxBytes) >= Crowded { // no cut takes them
		claims = p.store.Runs.ExpireClaims(ctx, now.Add(-p.settings.Lease))
	}
	if !due {
		return claims
	}
	err := p.expireCalls(ctx)
	if err == nil {
		err = p.store.Sessions.Expire(ctx, now.Add(-p.settings.Retention))
	}
	if err == nil && p.settings.RunRetention > 0 {
		err = p.expireRuns(ctx, now.Add(-p.settings.RunRetention))
	}
	if err == nil {
		p.upkeep.Expired = now
	}
	return errors.Join(claims, err)
}

// expireCalls removes the calls and receipts that are past the retention. It works on a broker that refuses every write.
func (p *pass) expireCalls(ctx context.Context) error {
	horizon := p.store.Now().Add(-p.settings.Retention)
	for len(p.upkeep.Receipts) > 0 && p.upkeep.Receipts[0].Until.Before(horizon) {
		if err := p.store.Receipts.Expire(ctx, p.upkeep.Receipts[0].Until.Add(time.Millisecond)); err != nil {
			return err
		}
		p.upkeep.Receipts = p.upkeep.Receipts[1:]
	}
	if p.extent.Oldest.IsZero() || p.extent.Oldest.After(horizon) {
		return nil
	}
	for more := true; more; {
		s, err := p.read(ctx, 0, stretchCalls, olderThan(horizon))
		if err == nil && len(s.finished) > 0 {
			p.noteTrimmed(s.until)
			err = p.saveOnce(ctx) // for the first release, whose resumed runs do not go by their age
		}
		if err == nil || errors.Is(err, store.ErrFull) {
			err = p.cut(ctx, s, horizon)
		}
		if err != nil {
			return err
		}
		more = len(s.finished) == stretchCalls
	}
	return p.removeStrays(ctx, horizon.Add(-p.settings.Retention))
}
