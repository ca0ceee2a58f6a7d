package runner

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stalledLeases is the time between checks of a run that only a person can help on.
const stalledLeases = 30

// bookmarkEvery is how many runs are read before the bookmark is moved.
const bookmarkEvery = 256

// takeover resumes the runs that a server started and that have lost their driver. It starts from
// the pool's bookmark, so that a pass costs only as much as there are new and unfinished runs.
type takeover struct {
	*Runner
	// place is how far checkNew has read. Its Open are the runs that it has yet to check before that.
	place *store.Bookmark
	// unsaved counts the runs that it has read since it last stored or loaded a bookmark.
	unsaved int
	// nextCheck maps the id of each run that may yet go on to a dueCheck.
	nextCheck sync.Map
	// missing maps the id of each run whose driver was not found at the last check to an absence.
	missing sync.Map
}

// dueCheck is when to check the run whose start has a sequence.
type dueCheck struct {
	at  time.Time
	seq uint64
}

// watch runs two loops, so that reading a long history does not delay the checks of its newest runs.
func (t *takeover) watch() {
	var loops sync.WaitGroup
	loops.Go(func() { t.repeat(t.checkNew) })
	loops.Go(func() { t.repeat(t.checkDue) })
	loops.Wait()
}

// repeat varies its pauses, so that two servers seldom resume a run together. If they do, the
// store lets only one drive it.
func (t *takeover) repeat(pass func() error) {
	for t.ctx.Err() == nil {
		if err := pass(); err != nil && t.ctx.Err() == nil {
			t.log.Warn().Err(err).Msg("cannot look for interrupted runs")
		}
		pause := t.store.Settings().Lease / 8
		_ = sleep.For(t.ctx, pause+rand.N(2*pause))
	}
}

func (t *takeover) checkNew() error {
	place, err := t.store.Runs.Bookmark(t.ctx, t.place)
	if err != nil {
		return err
	}
	t.place = place
	newest := place.Through
	for run, err := range t.store.Runs.List(t.ctx, store.Span{From: place.Through + 1}) {
		if err != nil {
			return err
		}
		newest = max(newest, run.Seq)
		t.unsaved++
		t.check(run)
	}
	place.Through = newest
	for ; len(place.Open) > 0; place.Open = place.Open[1:] {
		switch run, err := t.store.Runs.At(t.ctx, place.Open[0]); {
		case err == nil:
			t.check(run)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	return t.moveBookmark()
}

// moveBookmark spares the next server that starts the runs that have ended.
func (t *takeover) moveBookmark() error {
	if t.unsaved < bookmarkEvery {
		return nil
	}
	t.unsaved = 0
	mark := store.Bookmark{Stream: t.place.Stream, Through: t.place.Through}
	for _, due := range t.nextCheck.Range {
		mark.Open = append(mark.Open, due.(dueCheck).seq)
	}
	slices.Sort(mark.Open)
	slices.Reverse(mark.Open)
	return t.store.Runs.SetBookmark(t.ctx, mark)
}

func (t *takeover) checkDue() error {
	for id, due := range t.nextCheck.Range {
		if time.Now().Before(due.(dueCheck).at) {
			continue
		}
		switch run, err := t.store.Runs.Get(t.ctx, id.(string)); {
		case errors.Is(err, store.ErrNotFound):
			t.nextCheck.Delete(id)
			t.missing.Delete(id)
		case err != nil:
			return err
		default:
			t.check(run)
		}
	}
	return nil
}

// check resumes a run if it is interrupted, and notes when to check it again, if ever.
func (t *takeover) check(run *store.Run) {
	if !StartedByServer(run) {
		t.nextCheck.Delete(run.ID) // it may have the id of a server's run that was deleted
		return
	}
	var wait time.Duration
	switch status, err := t.confirmedStatus(run); {
	case err != nil:
	case status == protocol.RunOK, status == protocol.RunCancelled:
		t.nextCheck.Delete(run.ID)
		return
	case status == protocol.RunError, status == protocol.RunPaused:
		wait = stalledLeases * t.store.Settings().Lease
	case status == protocol.RunInterrupted && t.ctx.Err() == nil:
		if err := t.driveAgain(run); err != nil {
			t.log.Warn().Err(err).Str("run", run.ID).Msg("cannot adopt an interrupted run")
			wait = stalledLeases * t.store.Settings().Lease
		} else {
			t.log.Info().Str("run", run.ID).Msg("adopted an interrupted run")
		}
	}
	t.nextCheck.Store(run.ID, dueCheck{at: time.Now().Add(wait), seq: run.Seq})
}
