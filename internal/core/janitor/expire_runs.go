package janitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// expireRuns removes the runs that finished before the horizon. Those of a thread go together, once
// its newest has expired, since each holds a part of the conversation.
func (p *pass) expireRuns(ctx context.Context, horizon time.Time) error {
	needed := map[string]bool{} // the nonces of the runs of threads that go on
	for run, err := range p.store.Runs.Oldest(ctx) {
		if err != nil || run.Time.After(horizon) {
			return err
		}
		if run.Thread != "" && !needed[run.Nonce] {
			err = p.expireThread(ctx, run.Thread, horizon, needed)
		}
		if err == nil && !needed[run.Nonce] {
			err = p.expireRun(ctx, run, horizon)
		}
		// One run that cannot go now must not keep the others.
		if err != nil && !slices.ContainsFunc([]error{store.ErrLost, store.ErrFull, store.ErrDamaged, store.ErrNewer}, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
	}
	return nil
}

func expired(last *store.Step, horizon time.Time) bool {
	return last.Time.Before(horizon) && (last.Ended() || last.Status == protocol.RunError)
}

// expireThread ends a thread whose newest run has expired, and else notes its runs as needed.
func (p *pass) expireThread(ctx context.Context, name string, horizon time.Time, needed map[string]bool) error {
	links, err := p.store.Runs.Thread(ctx, name)
	if err != nil || len(links) == 0 {
		return err
	}
	for _, link := range slices.Backward(links) {
		run, last, err := p.store.Runs.Latest(ctx, link.Run)
		switch {
		case err != nil:
			return err
		case run == nil || run.Nonce != link.Nonce: // deleted
			continue
		case expired(last, horizon):
			return p.store.Runs.ExpireThread(ctx, name, links)
		}
		for _, link := range links {
			needed[link.Nonce] = true
		}
		break
	}
	return nil
}

func (p *pass) expireRun(ctx context.Context, run *store.Run, horizon time.Time) error {
	last, err := p.store.Runs.LastStep(ctx, run.ID)
	if err != nil || !expired(last, horizon) {
		return err
	}
	if p.store.Now().Sub(last.Time) < p.settings.Retention { // its id stays taken
		if err := p.storeReceipts(ctx, map[store.Page]*store.Receipt{{Run: run.ID}: {Finished: last.Time, ScopeHash: store.ScopeHash(run.Scope)}}); err != nil {
			return err
		}
	}
	if !last.Ended() { // a failed run must not be resumed while it goes
		fence := &store.Step{Status: protocol.RunCancelled, Usage: last.Usage}
		if err := p.store.Runs.AppendStep(ctx, run.ID, last, fence); err != nil {
			return err
		}
		last = fence
	}
	return p.store.Runs.Expire(ctx, run, last)
}
