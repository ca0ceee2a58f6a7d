package chaos

import (
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// journal fills a Record while the run goes on. It is safe for concurrent use.
type journal struct {
	batches map[string]*progress
	done    chan struct{} // gets one value for each batch

	mu     sync.Mutex
	record Record
}

// progress is how far a batch has got.
type progress struct {
	// underWay is closed once a tool has run for the batch, or it is done.
	underWay chan struct{}
	begin    func()
	done     bool
}

func newJournal(batches []Batch) *journal {
	j := &journal{batches: map[string]*progress{}, done: make(chan struct{}, len(batches))}
	j.record.Calls, j.record.Drains = map[protocol.Key]*History{}, map[string]time.Time{}
	for _, batch := range batches {
		underWay := make(chan struct{})
		j.batches[batch.Run] = &progress{underWay: underWay, begin: sync.OnceFunc(func() { close(underWay) })}
	}
	return j
}

// update changes a call's history. A key that nobody asked for gets one too, and fails the check.
func (j *journal) update(key protocol.Key, change func(*History)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.Calls[key] == nil {
		j.record.Calls[key] = &History{}
	}
	change(j.record.Calls[key])
}

// expect notes the calls of a batch that have not been given before.
func (j *journal) expect(batch Batch) {
	for i, call := range batch.Calls {
		j.update(protocol.NewKey(batch.Run, 0, i), func(h *History) {
			if h.Given.IsZero() {
				h.Call, h.Scope, h.Given = call, batch.Scope, time.Now()
			}
		})
	}
}

func (j *journal) add(r report) {
	switch {
	case r.Ran != nil && !r.Ran.Until.IsZero():
		j.update(r.Ran.Key, func(h *History) {
			h.Ledger[slices.IndexFunc(h.Ledger, func(e Execution) bool { return e.Stamp == r.Ran.Stamp })] = *r.Ran
		})
	case r.Ran != nil:
		j.update(r.Ran.Key, func(h *History) { h.Ledger = append(h.Ledger, *r.Ran) })
		j.batches[r.Ran.Key.Run()].begin()
	case r.Saw != nil && isForgotten(*r.Saw):
		j.forgotten(r.Key)
	case r.Saw != nil:
		j.update(r.Key, func(h *History) { h.Seen = append(h.Seen, *r.Saw) })
	case r.Full:
		j.change(func(record *Record) { record.Refusals++ })
	case r.Done != "":
		j.mu.Lock()
		defer j.mu.Unlock()
		if batch := j.batches[r.Done]; !batch.done {
			batch.done = true
			batch.begin()
			j.done <- struct{}{}
		}
	}
}

func (j *journal) isDone(run string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.batches[run].done
}

func (j *journal) cancelling(key protocol.Key, withBatch bool) {
	j.update(key, func(h *History) { h.Cancelled, h.WithBatch = time.Now(), withBatch })
}

func (j *journal) cancelReturned(key protocol.Key, result protocol.Result) {
	if isForgotten(result) {
		j.forgotten(key)
		return
	}
	j.update(key, func(h *History) { h.CancelSaw = append(h.CancelSaw, result) })
}

func (j *journal) forgotten(key protocol.Key) {
	j.update(key, func(h *History) { h.Forgotten = append(h.Forgotten, time.Now()) })
}

func (j *journal) isAnswered(key protocol.Key) (answered bool) {
	j.update(key, func(h *History) { answered = h.answered() })
	return answered
}

func (h *History) answered() bool { return len(h.Seen)+len(h.Forgotten) > 0 }

func (j *journal) change(apply func(*Record)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	apply(&j.record)
}

func (j *journal) struck(strike Strike) {
	j.change(func(r *Record) { r.Strikes = append(r.Strikes, strike) })
}

func (j *journal) trimming() {
	j.change(func(r *Record) { r.Trims = append(r.Trims, time.Now()) })
}

func (j *journal) demanding(worker string, launched time.Time) {
	j.change(func(r *Record) {
		r.Demands = append(r.Demands, Demand{Worker: worker, Launched: launched, From: time.Now()})
	})
}

func (j *journal) draining(worker string) {
	j.change(func(r *Record) {
		r.Drains[worker] = time.Now()
		for i := range r.Demands {
			if r.Demands[i].Worker == worker {
				r.Demands[i].Until = time.Now()
			}
		}
	})
}

func (j *journal) isDraining(worker string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.record.Drains[worker].IsZero()
}
