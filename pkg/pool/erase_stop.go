package pool

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// These are the steps of an erase that stop a scope's work. In a dry run they only count.

// cancelAtOnce bounds the calls that are being cancelled at any time.
const cancelAtOnce = 128

var errErased = protocol.Errorf(protocol.KindCancelled, "it is being erased")

func (e *eraser) revokeTokens(ctx context.Context) error {
	if !e.wholeScope() {
		return nil
	}
	tokens, err := e.pool.Tokens(ctx)
	for _, token := range tokens {
		found := token.Scope == e.Scope
		if found && !e.DryRun {
			if found, err = e.store.Erasure.Token(ctx, token.Name); err != nil {
				return err
			}
		}
		if found {
			e.erased.Tokens++
		}
	}
	if err != nil || e.DryRun || e.erased.Tokens == 0 {
		return err
	}
	return e.awaitLease(ctx) // until then a server may accept a revoked token, and what that submits is to be erased too
}

// begin fixes what there is to erase.
func (e *eraser) begin(ctx context.Context) (err error) {
	if e.lastCall, e.lastRun, err = e.store.Erasure.Ends(ctx); err != nil {
		return err
	}
	live, err := e.pool.Sessions(ctx)
	for _, s := range live {
		if s.Scope == e.Scope {
			e.sessions[[2]string{s.Kind, s.Name}] = false
		}
	}
	return err
}

// cancel ends the calls that have not begun before the others, or each freed slot would begin one.
// Those of a run go with their run, whose driver would otherwise take their results and go on.
func (e *eraser) cancel(ctx context.Context) error {
	open, err := e.openRuns(ctx)
	if err != nil {
		return err
	}
	var unfinished atomic.Int64
	err = e.eachCall(ctx, func(ctx context.Context, c *store.Call) error {
		last, err := e.store.Events.Current(ctx, c)
		if err != nil || last.Finished() {
			return err
		}
		if c.Prev == 0 {
			unfinished.Add(1)
		}
		if last.Try == 0 && !open[c.Key.Run()] && !e.DryRun {
			_, err = e.store.End(ctx, c, errErased)
		}
		return err
	})
	if e.erased.Cancelled = int(unfinished.Load()); err != nil || e.DryRun {
		return err
	}
	for run := range open {
		if _, err := e.pool.CancelRun(ctx, run); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return e.eachCall(ctx, func(ctx context.Context, c *store.Call) error {
		_, err := e.store.End(ctx, c, errErased)
		return err
	})
}

// openRuns returns the ids of the runs to erase that have not ended.
func (e *eraser) openRuns(ctx context.Context) (map[string]bool, error) {
	open := map[string]bool{}
	for run, err := range e.runs(ctx) {
		if err != nil {
			return nil, err
		}
		last, err := e.store.Runs.LastStep(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if !last.Ended() {
			open[run.ID] = true
		}
		if e.DryRun {
			e.erased.Runs++
		}
	}
	return open, nil
}

// eachCall calls work for every copy of the calls to erase, many at once, and notes the live sessions that they were in.
func (e *eraser) eachCall(ctx context.Context, work func(context.Context, *store.Call) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cancelAtOnce)
	for c, err := range e.calls(ctx) {
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		session := [2]string{c.Session, c.Serial}
		if _, live := e.sessions[session]; live {
			e.sessions[session] = true
		}
		if e.DryRun && c.Prev == 0 {
			e.erased.Calls++
		}
		group.Go(func() error { return work(ctx, c) })
	}
	return group.Wait()
}

func (e *eraser) endSessions(ctx context.Context) error {
	live, err := e.pool.Sessions(ctx)
	for _, s := range live {
		if s.Scope != e.Scope || !e.wholeScope() && !e.sessions[[2]string{s.Kind, s.Name}] {
			continue
		}
		if !e.DryRun {
			if err := e.pool.EndSession(ctx, s.ID); err != nil && !errors.Is(err, ErrNotFound) {
				return fmt.Errorf("cannot end a session on worker %s: %w", s.Worker, err)
			}
		}
		e.erased.Sessions++
	}
	return err
}
