package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// keptResults holds the results of the open turn and of background calls, as the pool gave them. A crowded pool may
// trim a call a lease after it ends, so any step that is stored before its message carries a result that the log lacks.
type keptResults struct {
	mu               sync.Mutex
	stored, unstored map[protocol.Key]store.Kept
}

func newKeptResults() *keptResults {
	return &keptResults{stored: map[protocol.Key]store.Kept{}, unstored: map[protocol.Key]store.Kept{}}
}

func (k *keptResults) add(key protocol.Key, kept store.Kept) {
	kept.Result = cloneResult(kept.Result)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.unstored[key] = kept
}

func (k *keptResults) get(key protocol.Key) (store.Kept, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	kept, found := k.stored[key]
	if !found {
		kept, found = k.unstored[key]
	}
	kept.Result = cloneResult(kept.Result)
	return kept, found
}

// toStore returns the results that the log lacks.
func (k *keptResults) toStore() map[protocol.Key]store.Kept {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.unstored)
}

// fold takes in a stored step. One with messages ends the turn, which leaves only the calls in out.
func (k *keptResults) fold(step *store.Step, out map[protocol.Key]bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(step.Messages) > 0 {
		answered := func(key protocol.Key, _ store.Kept) bool { return !out[firstKey(key)] }
		maps.DeleteFunc(k.stored, answered)
		maps.DeleteFunc(k.unstored, answered)
	}
	for key, kept := range step.Kept {
		k.stored[key] = kept
		delete(k.unstored, key)
	}
}

// cloneResult returns a copy that stays as it is when a wrapper changes r in place.
func cloneResult(r protocol.Result) protocol.Result {
	r.Value, r.Artifact, r.Parts = slices.Clone(r.Value), slices.Clone(r.Artifact), slices.Clone(r.Parts)
	for i := range r.Parts {
		r.Parts[i].Data = slices.Clone(r.Parts[i].Data)
	}
	if r.Error != nil {
		r.Error = new(*r.Error)
	}
	return r
}

// keepResults stores new results every half lease while the run is at a step, until stop is called.
func (d *driver) keepResults(ctx context.Context, at Jump) (stop func()) {
	waiting, cancel := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() {
		for sleep.For(waiting, d.store.Settings().Lease/2) == nil {
			if len(d.rec.kept.toStore()) == 0 {
				continue
			}
			// A failure does not end the turn: the next step carries these results too.
			step := &store.Step{Status: protocol.RunRunning, Next: string(at)}
			_ = d.commit(ctx, step)
		}
	})
	return func() {
		cancel()
		keeping.Wait()
	}
}

// appendKeeping stores a step, with the results that the log lacks. The driver goes on after such a
// write has failed, so it may find later that the step was stored after all.
func (r *record) appendKeeping(ctx context.Context, st *store.Store, step *store.Step) error {
	step.Kept = r.kept.toStore()
	if len(step.Messages) > 0 {
		out := r.outKeys(step.Messages)
		maps.DeleteFunc(step.Kept, func(key protocol.Key, _ store.Kept) bool { return !out[firstKey(key)] })
	}
	for {
		err := r.append(ctx, st, step)
		if !errors.Is(err, store.ErrLost) {
			if err != nil && len(step.Kept) > 0 && len(step.Messages) == 0 && step.Status == protocol.RunRunning {
				r.inDoubt = append(r.inDoubt, step.Token)
			}
			return err
		}
		if len(r.inDoubt) == 0 {
			return err
		}
		last, err := st.Runs.LastStep(ctx, r.head.ID)
		if err != nil {
			return err
		}
		if last.Seq <= r.last.Seq || !slices.Contains(r.inDoubt, last.Token) {
			return store.ErrLost
		}
		r.last = last
	}
}

// keptResult answers a call from the run's log, if its result is there.
func (c *call) keptResult(key protocol.Key) (protocol.Result, bool) {
	kept, found := c.rec.kept.get(key)
	if found {
		c.addNote(kept.Note)
		c.report(kept.Result)
	}
	return kept.Result, found
}

// keep notes a result that the pool has just given.
func (c *call) keep(made protocol.Call, result protocol.Result) error {
	note, err := c.approvalNote(made)
	if err == nil {
		c.addNote(note)
		c.rec.kept.add(made.Key, store.Kept{Result: result, Note: note})
	}
	return err
}
