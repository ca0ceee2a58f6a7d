package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var errUnfinishedInParent = protocol.Errorf(protocol.KindOutcomeUnknown, "the run that this one was forked from made this call, and has no result for it")

// parentRun is a run that is being forked, with every step that led to where it stands: those it inherited too.
type parentRun struct {
	*record
	past store.Past
	// turnsMade has each turn's calls, and results the last tool message under each call's id.
	turnsMade [][]protocol.Call
	results   map[string]protocol.Message
}

func readParent(ctx context.Context, d *dispatch.Dispatcher, fork *store.Fork) (*parentRun, error) {
	head, err := d.FindRun(ctx, fork.Parent)
	if err != nil {
		return nil, err
	}
	if head.Nonce != fork.ParentNonce {
		return nil, store.ErrNotFound
	}
	before, err := readThread(ctx, d, head)
	if err != nil {
		return nil, err
	}
	p := &parentRun{record: newRecord(head, before), results: map[string]protocol.Message{}}
	p.past = store.Past{Thread: store.Change{Messages: before.messages, State: before.state}, Input: head.Input}
	for step, err := range d.Store().Runs.Steps(ctx, head.ID, 0) {
		if err != nil {
			return nil, err
		}
		p.fold(step)
		if step.Past != nil {
			p.past = *step.Past
		}
		if len(step.Messages)+len(step.State) > 0 {
			p.past.Steps = append(p.past.Steps, store.Change{Run: head.ID, Messages: step.Messages, State: step.State})
		}
	}
	if head.Fork != nil && p.fork == nil {
		return nil, dispatch.Errorf(dispatch.ErrConflict, "run %s has not yet copied run %s: fork that one instead", head.ID, head.ForkOf())
	}
	p.indexCalls()
	return p, nil
}

func (p *parentRun) indexCalls() {
	for _, step := range p.past.Steps {
		for _, message := range step.Messages {
			if message.Result != nil {
				p.results[message.Result.ToolCallID] = message
			}
			if message.Role != protocol.RoleAssistant {
				continue
			}
			var calls []protocol.Call
			for i, asked := range message.Calls {
				calls = append(calls, protocol.Call{Key: protocol.NewKey(step.Run, len(p.turnsMade), i), ID: asked.ID, Name: asked.Name, Args: asked.Args})
			}
			p.turnsMade = append(p.turnsMade, calls)
		}
	}
}

// copyPast returns a fork's first step, which has its past, and its prompt if that follows the past.
func (a *Agent) copyPast(ctx context.Context, head *store.Run) (*store.Step, error) {
	fork := head.Fork
	p, err := readParent(ctx, a.dispatcher, fork)
	if err != nil {
		return nil, err
	}
	if err := p.checkTurn(fork); err != nil {
		return nil, err
	}
	past := &store.Past{Thread: p.past.Thread, Input: p.past.Input}
	first := &store.Step{Status: protocol.RunRunning, Next: string(toStart), Past: past}
	switch {
	case fork.Turn > 0:
		past.Steps, first.Next = stepsBefore(p.past.Steps, fork.Turn), string(ToModel)
		if fork.NewPrompt {
			first.Messages = head.Input
		}
	case fork.NewPrompt:
		past.Input = head.Input
	}
	late, calls := p.closeBackground(past.Steps, fork.Turn)
	if len(late) > 0 {
		past.Steps = append(past.Steps, store.Change{Messages: late})
	}
	past.Records, err = p.records(ctx, a.dispatcher, fork.Turn, slices.Concat(calls, slices.Concat(p.turnsMade[fork.Turn:]...)))
	if err != nil {
		return nil, err
	}
	// A parent that is being deleted loses its calls first, so they may have been missed.
	if now, err := a.dispatcher.FindRun(ctx, fork.Parent); err != nil || now.Nonce != fork.ParentNonce {
		return nil, errors.Join(store.ErrNotFound, err)
	}
	return first, nil
}

// checkTurn allows each turn that the parent has made, and the next one if the model would have something to answer.
func (p *parentRun) checkTurn(fork *store.Fork) error {
	last := p.messages[len(p.messages)-1]
	highest := p.turns
	if len(last.Calls) > 0 {
		highest--
	}
	switch {
	case fork.Turn < 0 || fork.Turn > highest:
		return dispatch.Errorf(dispatch.ErrInvalid, "run %s cannot be forked at turn %d: choose one from 0 to %d", p.head.ID, fork.Turn, highest)
	case fork.Turn == p.turns && last.Role == protocol.RoleAssistant && !fork.NewPrompt:
		return dispatch.Errorf(dispatch.ErrInvalid, "run %s gave its answer in turn %d: fork it there, or give a prompt to go on with", p.head.ID, p.turns-1)
	}
	return nil
}

// stepsBefore returns what came before the model's message of a turn, without the state that was set along with it.
func stepsBefore(steps []store.Change, turn int) (before []store.Change) {
	for _, step := range steps {
		for i, message := range step.Messages {
			if message.Role != protocol.RoleAssistant {
				continue
			}
			if turn--; turn >= 0 {
				continue
			}
			// What a BeforeModel hook has just said, it will say again. Earlier turns and their results must stay.
			for i > 0 && step.Messages[i-1].Role == protocol.RoleUser {
				i--
			}
			return append(before, store.Change{Run: step.Run, Messages: step.Messages[:i]})
		}
		before = append(before, step)
	}
	return before
}

// closeBackground gives a late result to each call that steps leave in the background, as a fork cannot wait for
// another run's call. It also returns those for which the parent has none yet: they stay on record.
func (p *parentRun) closeBackground(steps []store.Change, turn int) (late []protocol.Message, unfinished []protocol.Call) {
	out := map[string]bool{}
	for _, step := range steps {
		for _, message := range step.Messages {
			if message.Result != nil {
				out[message.Result.ToolCallID] = message.Placeholder
			}
		}
	}
	for _, call := range slices.Concat(p.turnsMade[:turn]...) {
		if !out[call.ID] {
			continue
		}
		message := p.results[call.ID]
		if !message.Late {
			result := protocol.Failure(call, errUnfinishedInParent, 0)
			message = protocol.Message{Role: protocol.RoleTool, Late: true, Content: result.Content, Result: &result}
			unfinished = append(unfinished, call)
		}
		late = append(late, message)
	}
	return late, unfinished
}

// records returns what became of some of the parent's calls. If the parent is a fork, its own records
// follow, but for those that it took before turn.
func (p *parentRun) records(ctx context.Context, d *dispatch.Dispatcher, turn int, calls []protocol.Call) (all []store.Recorded, err error) {
	for _, call := range calls {
		some, err := p.recordsOf(ctx, d, call)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	if p.fork == nil {
		return all, nil
	}
	spent := map[protocol.Key]bool{}
	for _, record := range all {
		spent[record.Key] = true
	}
	for taker, key := range p.fork.taken {
		at, _ := taker.Position()
		spent[key] = spent[key] || at < turn
	}
	return append(all, slices.DeleteFunc(slices.Clone(p.past.Records), func(r store.Recorded) bool { return spent[r.Key] })...), nil
}

// recordsOf returns a record for each time that the wrappers submitted one of the model's calls.
func (p *parentRun) recordsOf(ctx context.Context, d *dispatch.Dispatcher, asked protocol.Call) (found []store.Recorded, err error) {
	for n := 1; ; n++ {
		key := asked.Key.Repeat(n)
		if record := p.fork.takenBy(key); record != nil {
			found = append(found, *record)
			continue
		}
		c, err := d.Store().Calls.Get(ctx, key)
		// An inherited call's run may have been deleted, and its id used again.
		if isGone(err) || err == nil && (c.Scope != p.head.Scope || key.Run() != p.head.ID && c.ID != asked.ID) {
			if n == 1 {
				return p.fromConversation(asked), nil
			}
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		record, err := recordFromPool(ctx, d, c)
		if err != nil {
			return nil, err
		}
		if !neverBegan(record.Result) {
			found = append(found, record)
		}
	}
}

func isGone(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged)
}

func recordFromPool(ctx context.Context, d *dispatch.Dispatcher, c *store.Call) (store.Recorded, error) {
	record := store.Recorded{Key: c.Key, Nonce: c.Nonce, Name: c.Name, Args: c.AskedArgs()}
	if record.Note = editNote(d.Store().Known().Tools[c.Name], c); record.Note != "" {
		record.Edited = c.Args
	}
	last, err := d.Store().Events.Current(ctx, c)
	if err == nil {
		record.Result, err = d.Result(ctx, c, last)
	}
	return record, err
}

// fromConversation returns the record, if there is one, of a call that the pool lacks.
func (p *parentRun) fromConversation(asked protocol.Call) []store.Recorded {
	record := store.Recorded{Key: asked.Key, Name: asked.Name, Args: asked.Args}
	message, answered := p.results[asked.ID]
	if answered && !message.Placeholder {
		record.Result, record.Wrapped = *message.Result, true
		if strings.HasPrefix(message.Content, "["+editNotePrefix) {
			record.Note, _, _ = strings.Cut(message.Content[1:], "]\n")
		}
	} else if record.Kept, answered = p.kept.get(asked.Key); !answered {
		return nil
	}
	// A denial here may be a wrapper's, which has its say again.
	if r := record.Result; neverBegan(r) || r.Attempts == 0 && r.Error != nil && r.Error.Kind == protocol.KindDenied {
		return nil
	}
	return []store.Recorded{record}
}

// neverBegan reports whether a call ended before any try, for a reason that says nothing of a later one: a cancel, say.
func neverBegan(r protocol.Result) bool {
	return r.Error != nil && r.Attempts == 0 && r.Recorded == "" && r.Error.Kind != protocol.KindDenied && r.Error.Kind != protocol.KindOutcomeUnknown
}
