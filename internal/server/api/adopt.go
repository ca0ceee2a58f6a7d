package api

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// restingLeases is how long the adopter leaves alone a run that only a person can help on.
const restingLeases = 30

// adopter resumes the runs that a gateway started and that have lost their driver. It reads each
// stored run once. After that a pass costs only as much as there are new and unfinished runs.
type adopter struct {
	*Gateway

	mu sync.Mutex
	// due has the served runs that may yet go on, and when to look at each next.
	due map[string]time.Time
}

// run keeps finding apart from adopting, so that a long history does not hold up its newest runs.
func (a *adopter) run(ctx context.Context) {
	var finding sync.WaitGroup
	defer finding.Wait()
	finding.Go(func() {
		var newest uint64
		a.repeat(ctx, func() (err error) {
			newest, err = a.find(ctx, newest)
			return err
		})
	})
	a.repeat(ctx, func() error { return a.tend(ctx) })
}

// repeat spreads its pauses, so that two gateways seldom reach for a run together. If they do, the
// store lets only one drive it.
func (a *adopter) repeat(ctx context.Context, pass func() error) {
	for {
		if err := pass(); err != nil && ctx.Err() == nil {
			a.config.Log.Warn().Err(err).Msg("cannot look for interrupted runs")
		}
		pause := a.store.Settings().Lease / 8
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause + rand.N(2*pause)): //nolint:gosec // it is no secret
		}
	}
}

// find notes the runs stored after sequence seen, and returns how far it has now seen.
func (a *adopter) find(ctx context.Context, seen uint64) (uint64, error) {
	newest := seen
	for run, err := range a.store.Runs.List(ctx) {
		if err != nil {
			return seen, err
		}
		if run.Seq <= seen {
			break
		}
		newest = max(newest, run.Seq)
		if served(run) {
			a.note(run.ID, a.lookAt(ctx, run))
		}
	}
	return newest, nil
}

func (a *adopter) tend(ctx context.Context) error {
	for _, id := range a.dueNow() {
		run, err := a.store.Runs.Get(ctx, id)
		switch {
		case errors.Is(err, store.ErrNotFound), err == nil && !served(run): // deleted, and perhaps made anew
			a.note(id, time.Time{})
		case err != nil:
			return err
		default:
			a.note(id, a.lookAt(ctx, run))
		}
	}
	return nil
}

// lookAt adopts a run if it is interrupted. It returns when to look again, or zero for never.
func (a *adopter) lookAt(ctx context.Context, run *store.Run) time.Time {
	status, err := a.runStatus(ctx, run)
	later := time.Now().Add(restingLeases * a.store.Settings().Lease)
	switch {
	case err != nil:
	case status == protocol.RunOK, status == protocol.RunCancelled:
		return time.Time{}
	case status == protocol.RunError, status == protocol.RunPaused:
		return later
	case status == protocol.RunInterrupted && ctx.Err() == nil:
		if err := a.runner.resume(run); err != nil {
			a.config.Log.Warn().Err(err).Str("run", run.ID).Msg("cannot adopt an interrupted run")
			return later
		}
		a.config.Log.Info().Str("run", run.ID).Msg("adopted an interrupted run")
	}
	return time.Now()
}

func (a *adopter) note(id string, due time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if due.IsZero() {
		delete(a.due, id)
	} else {
		a.due[id] = due
	}
}

func (a *adopter) dueNow() (ids []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	for id, due := range a.due {
		if !due.After(now) {
			ids = append(ids, id)
		}
	}
	return ids
}
