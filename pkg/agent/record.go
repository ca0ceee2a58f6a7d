package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// record is what is stored of a run: its start, with its steps folded in.
type record struct {
	head     *store.Run
	thread   *thread
	last     *store.Step
	next     Jump
	messages []protocol.Message // the thread's earlier ones too
	state    States
	// ownState has the entries that this run has set.
	ownState States
	turns    int
	// turnStored is when the last model turn was stored.
	turnStored time.Time
	kept       *keptResults
	// out has the calls that are in the background.
	out  []outCall
	fork *forked
	// wrapsResults says that one of the run's drivers had a wrapper that may change a result.
	wrapsResults bool
	// inDoubt has the tokens of this driver's steps that may have been stored, though their writes failed.
	inDoubt []string
}

func newRecord(head *store.Run, before *thread) *record {
	return &record{
		head: head, thread: before, last: &store.Step{}, next: toStart, kept: newKeptResults(),
		messages: slices.Concat(before.messages, head.Input), state: before.state,
	}
}

func readRecord(ctx context.Context, d *dispatch.Dispatcher, run string) (*record, error) {
	head, err := d.FindRun(ctx, run)
	if err != nil {
		return nil, err
	}
	before, err := readThread(ctx, d, head)
	if err != nil {
		return nil, err
	}
	rec := newRecord(head, before)
	return rec, rec.catchUp(ctx, d)
}

// catchUp folds in the steps that other processes have stored.
func (r *record) catchUp(ctx context.Context, d *dispatch.Dispatcher) error {
	for step, err := range d.Store().Runs.Steps(ctx, r.head.ID, r.last.Seq) {
		if err != nil {
			return err
		}
		r.fold(step)
	}
	if r.last.Status != protocol.RunCancelled {
		return nil
	}
	stored := len(r.messages)
	err := r.answerOpenCalls(ctx, d)
	r.last.Usage = withResults(r.last.Usage, r.messages[stored:])
	return err
}

func (r *record) append(ctx context.Context, st *store.Store, step *store.Step) error {
	step.Taken = r.fork.toStore()
	err := st.Runs.AppendStep(ctx, r.head.ID, r.last, step)
	if err == nil {
		r.fold(step)
	}
	return err
}

func (r *record) fold(step *store.Step) {
	r.foldFork(step)
	r.foldBackground(step)
	r.last, r.next = step, cmp.Or(Jump(step.Next), r.next)
	r.wrapsResults = r.wrapsResults || step.WrapsResults
	r.messages = append(r.messages, step.Messages...)
	for _, message := range step.Messages {
		if message.Role == protocol.RoleAssistant {
			r.turns, r.turnStored = r.turns+1, step.Time
		}
	}
	r.state, r.ownState = r.state.with(step.State), r.ownState.with(step.State)
	r.kept.fold(step, r.outKeys(nil))
}

// view returns the run as middleware sees it, but for its usage.
func (r *record) view() Run {
	return Run{
		ID: r.head.ID, Thread: r.head.Thread, Scope: r.head.Scope, Meta: r.head.Meta,
		Messages: slices.Clip(r.messages), Turns: r.turns, State: r.state,
	}
}

// openCalls returns the calls of the last message, which have no results yet.
func openCalls(messages []protocol.Message) []protocol.ToolCall {
	if len(messages) == 0 {
		return nil
	}
	return messages[len(messages)-1].Calls
}

func (r *record) result() Result {
	info := describe(r.head, r.last)
	info.OpenCalls = len(openCalls(r.messages))
	return Result{
		Info: info, System: r.head.System, Setup: r.head.Setup,
		Messages: slices.Clip(r.messages), Earlier: len(r.thread.messages), State: r.state, Inherited: r.fork.inherited(r.head),
		Summaries: r.thread.describeSummaries(),
	}
}

func describe(head *store.Run, last *store.Step) Info {
	info := Info{
		Run: head.ID, Thread: head.Thread, Scope: head.Scope, Meta: head.Meta, Model: head.Model, Priority: head.Priority,
		Fork: originOf(head), Started: head.Time, Updated: cmp.Or(last.Time, head.Time),
		Outcome: Outcome{
			Status: cmp.Or(last.Status, protocol.RunRunning), Answer: last.Answer, Value: last.Value,
			Error: last.Error, Held: last.Held, Usage: last.Usage,
		},
	}
	for _, message := range head.Input {
		info.Prompt = message.Content
	}
	return info
}
