package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// expiries is how often in a retention the janitor removes what is past it. A purge blocks its stream.
const expiries = 20

func (p *pass) expireIfDue(ctx context.Context) error {
	now, shortest := p.store.Now(), p.settings.Retention
	if p.settings.RunRetention > 0 {
		shortest = min(shortest, p.settings.RunRetention)
	}
	if now.Sub(p.upkeep.Expired) < shortest/expiries && !p.outOfSpace {
		return nil
	}
	err := p.expireCalls(ctx)
	if err == nil && p.settings.RunRetention > 0 {
		err = p.expireRuns(ctx, now.Add(-p.settings.RunRetention))
	}
	if err == nil {
		p.upkeep.Expired = now
	}
	return err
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

// expireRuns removes the runs that finished before the horizon. Those of a thread go together, once
// its newest has expired, since each holds a part of the conversation.
func (p *pass) expireRuns(ctx context.Context, horizon time.Time) error {
	threads := map[string]bool{}
	for run, err := range p.store.Runs.Oldest(ctx) {
		if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewer) {
			return nil
		}
		if err != nil || run.Time.After(horizon) {
			return err
		}
		if run.Thread != "" && !threads[run.Thread] {
			threads[run.Thread], err = p.expireThread(ctx, run, horizon)
		}
		if err == nil && !threads[run.Thread] {
			_, err = p.expireRun(ctx, run.ID, run.Nonce, horizon)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expireThread reports false for a run that never got into its thread.
func (p *pass) expireThread(ctx context.Context, member *store.Run, horizon time.Time) (joined bool, _ error) {
	links, err := p.store.Runs.Thread(ctx, member.Thread)
	for _, link := range links {
		joined = joined || link.Nonce == member.Nonce
	}
	if err != nil || !joined {
		return false, err
	}
	for i := len(links) - 1; i >= 0; i-- {
		if gone, err := p.expireRun(ctx, links[i].Run, links[i].Nonce, horizon); err != nil || !gone {
			return true, err
		}
	}
	return true, p.store.Runs.ExpireThread(ctx, member.Thread, links[len(links)-1])
}

func (p *pass) expireRun(ctx context.Context, id, nonce string, horizon time.Time) (gone bool, _ error) {
	run, last, err := p.store.Runs.Latest(ctx, id)
	switch {
	case err != nil || run == nil || run.Nonce != nonce:
		return err == nil, err
	case last.Time.After(horizon) || !last.Ended() && last.Status != protocol.RunError:
		return false, nil
	case p.store.Now().Sub(last.Time) < p.settings.Retention: // its id stays taken
		if err := p.storeReceipts(ctx, map[string]*store.Receipt{id: {Finished: last.Time}}); err != nil {
			return false, err
		}
	}
	if !last.Ended() { // a failed run must not be resumed while it goes
		fence := &store.Step{Status: protocol.RunCancelled, Usage: last.Usage}
		if err := p.store.Runs.AppendStep(ctx, id, last, fence); errors.Is(err, store.ErrLost) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		last = fence
	}
	return true, p.store.Runs.Expire(ctx, id, last)
}
