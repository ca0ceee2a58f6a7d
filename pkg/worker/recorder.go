package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// tellEvery is the least time between two reports to a call's waiters.
	tellEvery = 50 * time.Millisecond
	// storeProgressEvery is how often progress is stored if no checkpoint takes it along. A quicker try costs no write.
	storeProgressEvery = time.Second
	// A stored checkpoint holds back the next for checkpointEvery, for each checkpointUnit of its size.
	checkpointEvery = 100 * time.Millisecond
	checkpointUnit  = 8 << 10
	// checkpointWait bounds a tool's wait for its checkpoint, so that it works on through an outage.
	checkpointWait = 5 * time.Second
	// maxProgressBytes bounds a stored report's message.
	maxProgressBytes = 1 << 10
)

var errTryOver = errors.New("the try is over")

// recorder passes on one try's progress, and stores it and the try's checkpoints, at a bounded rate.
// What comes too soon replaces what waits, so the newest is never dropped.
type recorder struct {
	log *callLog
	// storing is false in a pool of format 1.
	storing bool
	warn    sync.Once

	// writing runs from the first report or checkpoint. Until it ends, last and failure are its own.
	writing     sync.WaitGroup
	wake, ended chan struct{}
	last        *store.Event
	failure     error

	mu         sync.Mutex
	closed     bool
	checkpoint json.RawMessage
	progress   *protocol.Progress
	// pending is set while checkpoint waits for its write, and is closed after it.
	pending chan struct{}
	// untold is a report that the waiters have yet to hear, and unstored says that progress has yet to be written.
	untold   *protocol.Progress
	unstored bool
	// These are the earliest times for the next of each.
	nextTell, nextProgress, nextCheckpoint time.Time
}

// newRecorder is called once the try's start is stored. Nothing else may write to the log until close.
func newRecorder(log *callLog) *recorder {
	return &recorder{
		log: log, storing: log.worker.store.Known().Format >= 2, last: log.last,
		checkpoint: log.checkpoint, progress: log.progress, nextProgress: time.Now().Add(storeProgressEvery),
	}
}

// report takes the tool's progress.
func (r *recorder) report(progress protocol.Progress) {
	if sum := progress.Done + progress.Total; math.IsNaN(sum) || math.IsInf(sum, 0) { // JSON has no such numbers
		progress.Done, progress.Total = 0, 0
	}
	progress.Key, progress.Message = r.log.call.Key, clip(progress.Message)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	r.untold = &progress
	r.tell()
	if r.storing {
		short := progress
		short.Message = shorten.Bytes(short.Message, maxProgressBytes, " [cut]")
		r.progress, r.unstored = &short, true
	}
	r.start()
}

// tell sends the waiters what they have not heard, if it is time. It is called with r.mu held.
func (r *recorder) tell() {
	if now := time.Now(); r.untold != nil && !now.Before(r.nextTell) {
		r.log.worker.store.Live.Report(r.log.call, *r.untold)
		r.untold, r.nextTell = nil, now.Add(tellEvery)
	}
}

// keep takes the tool's checkpoint, as [tools.Checkpoint] describes.
func (r *recorder) keep(ctx context.Context, state json.RawMessage) error {
	if err := r.check(state); err != nil {
		r.warn.Do(func() {
			r.log.worker.log.Warn().Err(err).Str("tool", r.log.call.Name).Str("key", string(r.log.call.Key)).Msg("refusing a checkpoint")
		})
		return err
	}
	written, err := r.take(json.RawMessage(callback.Hide(string(state))))
	if written != nil {
		select {
		case <-written:
		case <-r.ended:
		case <-ctx.Done():
		case <-time.After(checkpointWait):
		}
	}
	return err
}

func (r *recorder) check(state json.RawMessage) error {
	switch {
	case !r.storing:
		return fmt.Errorf("a checkpoint cannot be stored: %w", store.ErrFormat)
	case len(state) > tools.MaxCheckpointBytes:
		return fmt.Errorf("the checkpoint takes %d bytes, and the limit is %d: keep the state elsewhere, and its name here", len(state), tools.MaxCheckpointBytes)
	}
	return nil
}

// take returns a channel to wait on, unless the checkpoint has come too soon after the last.
func (r *recorder) take(state json.RawMessage) (written <-chan struct{}, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errTryOver
	}
	r.checkpoint = state
	r.start()
	if r.pending != nil {
		return nil, nil
	}
	r.pending = make(chan struct{})
	if time.Now().Before(r.nextCheckpoint) {
		return nil, nil
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return r.pending, nil
}

// start is called with r.mu held.
func (r *recorder) start() {
	if r.wake == nil {
		r.wake, r.ended = make(chan struct{}, 1), make(chan struct{})
		r.writing.Go(r.run)
	}
}

// run writes until the try ends. A write that fails stops the try: the call has ended, or is another worker's.
func (r *recorder) run() {
	tick := time.NewTicker(tellEvery)
	defer tick.Stop()
	for r.failure == nil {
		select {
		case <-r.ended:
			return
		case <-r.wake:
		case <-tick.C:
		}
		event, written, due := r.next()
		if !due {
			continue
		}
		w := r.log.worker
		if stored, err := w.store.Events.Append(w.life, r.log.call, r.last, event); err == nil {
			r.last = stored
		} else {
			r.failure = err
			r.log.interrupt(errEnded)
		}
		if written != nil {
			close(written)
		}
	}
}

// next tells the waiters what is due, and returns the event to store if one is.
func (r *recorder) next() (event protocol.Event, written chan struct{}, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tell()
	now := time.Now()
	due = r.pending != nil && !now.Before(r.nextCheckpoint) || r.unstored && !now.Before(r.nextProgress)
	if !due || r.closed || r.log.pause.holds(now) {
		return event, nil, false
	}
	if r.pending != nil {
		r.nextCheckpoint = now.Add(checkpointEvery * time.Duration(1+(len(r.checkpoint)-1)/checkpointUnit))
	}
	written = r.pending
	r.pending, r.unstored, r.nextProgress = nil, false, now.Add(storeProgressEvery)
	return r.event(), written, true
}

// event repeats what started said, as the last event is the call's state.
func (r *recorder) event() protocol.Event {
	last := r.last.Event
	return protocol.Event{
		Type: protocol.EventCheckpoint, Try: last.Try, Drained: last.Drained, Worker: last.Worker, Effect: last.Effect, Version: last.Version,
		Checkpoint: r.checkpoint, Progress: r.progress,
	}
}

// close hands the log back. If the try has failed, it first stores a checkpoint that still waits.
// Progress that still waits goes with the log's next event.
func (r *recorder) close(failed bool) {
	r.mu.Lock()
	r.closed = true
	if r.ended != nil {
		close(r.ended)
	}
	r.mu.Unlock()
	r.writing.Wait()
	log := r.log
	log.last, log.checkpoint, log.progress = r.last, r.checkpoint, r.progress
	if log.halt(r.failure) == nil && failed && r.pending != nil {
		event := r.event()
		event.Drained = 0    // write adds those so far
		_ = log.write(event) // if that fails, the chain is interrupted
	}
}
