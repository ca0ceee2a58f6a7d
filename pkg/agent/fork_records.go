package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// forked holds a fork's records, and knows which call has taken each. It is nil in any other run.
type forked struct {
	past    *store.Past
	records map[protocol.Key]*store.Recorded

	mu sync.Mutex
	// taken maps the key of a fork's call to that of its record. unstored is the part that the log lacks.
	taken, unstored map[protocol.Key]protocol.Key
	spent           map[protocol.Key]bool
	// byArgs lists a tool's records, in order, under each form of arguments that matches them.
	byArgs map[toolSchema]map[string][]*store.Recorded
}

type toolSchema struct{ name, parameters string }

func newForked(past *store.Past) *forked {
	f := &forked{
		past: past, records: map[protocol.Key]*store.Recorded{}, byArgs: map[toolSchema]map[string][]*store.Recorded{},
		taken: map[protocol.Key]protocol.Key{}, unstored: map[protocol.Key]protocol.Key{}, spent: map[protocol.Key]bool{},
	}
	for i, record := range past.Records {
		f.records[record.Key] = &past.Records[i]
	}
	return f
}

// foldFork takes in what a stored step says of a fork.
func (r *record) foldFork(step *store.Step) {
	if step.Past != nil {
		r.inherit(step.Past)
	}
	if f := r.fork; f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		for taker, key := range step.Taken {
			f.taken[taker], f.spent[key] = key, true
			delete(f.unstored, taker)
		}
	}
}

// toStore returns the takings that the log lacks.
func (f *forked) toStore() map[protocol.Key]protocol.Key {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.unstored)
}

// inherited counts the messages that the run has from its parent.
func (f *forked) inherited(head *store.Run) int {
	if f == nil {
		return 0
	}
	n := len(f.past.Thread.Messages)
	if head.Fork.Turn > 0 || !head.Fork.NewPrompt {
		n += len(f.past.Input)
	}
	for _, step := range f.past.Steps {
		n += len(step.Messages)
	}
	return n
}

func (f *forked) takenBy(taker protocol.Key) *store.Recorded {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.records[f.taken[taker]]
}

// take gives a record to a call, and reports false if another has it.
func (f *forked) take(taker protocol.Key, record *store.Recorded) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.spent[record.Key] {
		return false
	}
	f.taken[taker], f.unstored[taker], f.spent[record.Key] = record.Key, record.Key, true
	return true
}

// equalRecords returns the free records that equal a call, in order.
func (c *call) equalRecords(call protocol.Call, wrapped bool) []*store.Recorded {
	f, spec := c.rec.fork, c.store.Known().Tools[call.Name]
	form := func(args json.RawMessage) string { return c.dispatcher.ComparableArgs(spec, args) }
	tool, want := toolSchema{call.Name, string(spec.Parameters)}, form(call.Args)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byArgs[tool] == nil {
		index := map[string][]*store.Recorded{}
		for _, record := range f.past.Records {
			if record.Name != call.Name {
				continue
			}
			forms := []string{form(record.Args)}
			if record.Edited != nil {
				forms = append(forms, form(record.Edited))
			}
			for _, each := range forms {
				index[each] = append(index[each], f.records[record.Key])
			}
		}
		f.byArgs[tool] = index
	}
	return slices.DeleteFunc(slices.Clone(f.byArgs[tool][want]), func(r *store.Recorded) bool { return f.spent[r.Key] || r.Wrapped != wrapped })
}

// recordedResult answers a fork's call from its record, if it has or can take one. It stands where the pool
// would, so each wrapper sees the call and its result once, as in any run.
func (c *call) recordedResult(made protocol.Call) (result protocol.Result, found bool, err error) {
	f := c.rec.fork
	if f == nil {
		return result, false, nil
	}
	record := f.takenBy(made.Key)
	if first := f.takenBy(c.asked.Key); first != nil && first.Wrapped { // it stands for all of the call's submissions
		record = first
	}
	if record == nil {
		record, err = c.takeRecord(made)
	} else {
		record, err = c.upToDate(record)
	}
	if record == nil || err != nil {
		return result, false, err
	}
	c.addNote(record.Note)
	result = resultOf(record, made)
	c.report(result)
	return result, true, nil
}

func (c *call) takeRecord(made protocol.Call) (*store.Recorded, error) {
	var equal []*store.Recorded
	if made.Key == c.asked.Key { // the pool trims its oldest calls first
		equal = c.equalRecords(c.asked, true)
	}
	if equal = append(equal, c.equalRecords(made, false)...); len(equal) == 0 {
		return nil, nil
	}
	// An earlier driver may have submitted this call, having given the record to another.
	if _, err := c.store.Calls.Outline(c.turnCtx, made.Key); !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	for _, record := range equal {
		now, err := c.upToDate(record)
		if err != nil {
			return nil, err
		}
		canRunAgain := now.Result.Status == protocol.StatusPending && c.store.Known().Tools[made.Name].Effect == protocol.ReadOnly
		if !canRunAgain && !neverBegan(now.Result) && c.rec.fork.take(made.Key, record) {
			return now, nil
		}
	}
	return nil, nil
}

// upToDate looks whether a call that had not ended at the time of the fork has since.
func (c *call) upToDate(record *store.Recorded) (*store.Recorded, error) {
	if record.Result.Status != protocol.StatusPending {
		return record, nil
	}
	stored, err := c.store.Calls.Get(c.turnCtx, record.Key)
	if isGone(err) || err == nil && stored.Nonce != record.Nonce {
		return record, nil
	}
	if err != nil {
		return nil, err
	}
	now, err := recordFromPool(c.turnCtx, c.dispatcher, stored)
	return &now, err
}

// resultOf returns a record's result as that of a call which made no try.
func resultOf(record *store.Recorded, call protocol.Call) protocol.Result {
	r := cloneResult(record.Result)
	if r.Status == protocol.StatusPending {
		r = protocol.Failure(call, errUnfinishedInParent, 0)
	}
	return protocol.Result{
		Status: r.Status, Content: r.Content, Value: r.Value, Parts: r.Parts, Artifact: r.Artifact, Error: r.Error, Recorded: record.Key,
	}.For(call)
}

// markRecorded finishes the result that the wrappers made of a record. It restores the mark, which one may have
// dropped. A record that had been through them already is given as it was, unless they have now refused it.
func (c *call) markRecorded(result protocol.Result) protocol.Result {
	if first := c.rec.fork.takenBy(c.asked.Key); first != nil && first.Wrapped && (result.Error == nil || first.Result.Error != nil) {
		return resultOf(first, c.asked)
	}
	if record := c.rec.fork.takenBy(result.Key); record != nil {
		result.Recorded = record.Key
	}
	return result
}
