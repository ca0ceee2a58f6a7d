package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Branch says where a fork leaves its parent.
type Branch struct {
	// Run is the parent's id.
	Run string
	// Turn is the first turn to make anew. Turns count from 0, as in calls' keys.
	Turn int
	// Prompt, if set, replaces the parent's at turn 0. At a later turn it is one more message from the user.
	Prompt string
}

// Origin says what a fork has from its parent.
type Origin struct {
	Run  string `json:"run"`
	Turn int    `json:"turn"`
}

// Fork starts a run that begins with another's turns, and asks the model anew. It returns as Run does.
//
// A call that equals one which the parent made from that turn on takes its result, and does not run. Each
// record serves once. Any other call runs if its tool is read-only, and else is held for approval. The tools
// of middleware always run. If the parent goes on and makes a call that equals a held one, that is held too.
//
// The fork has the parent's scope and meta, and no thread, so opts must name none. It has the parent's system
// prompt and priority, unless it is given others. The agent must have the parent's middleware. The parent
// stays as it is, and the fork does not need it afterwards. The pool must have format 2.
func (a *Agent) Fork(ctx context.Context, from Branch, opts Options) (Result, error) {
	if opts.Thread != "" || opts.Scope != "" || len(opts.Meta) > 0 {
		return Result{}, dispatch.Errorf(dispatch.ErrInvalid, "a fork has its parent's scope and meta, and no thread: leave them out")
	}
	st := a.dispatcher.Store()
	catalog, err := st.Config.Read(ctx)
	if err != nil {
		return Result{}, err
	}
	if catalog.Format < 2 {
		return Result{}, dispatch.Errorf(dispatch.ErrConflict, "a run cannot be forked, as %w", store.ErrFormat)
	}
	parent, err := a.dispatcher.FindRun(ctx, from.Run)
	if err != nil {
		return Result{}, err
	}
	head, err := a.forkHead(ctx, parent, from, opts)
	if err == nil {
		err = a.checkStart(ctx, head)
	}
	if err != nil {
		return Result{}, err
	}
	first, err := a.copyPast(ctx, head)
	if err != nil {
		return Result{}, err
	}
	if err := st.Runs.Create(ctx, head); errors.Is(err, store.ErrLost) {
		return Result{}, idTaken(head.ID)
	} else if err != nil {
		return Result{}, err
	}
	rec := newRecord(head, &thread{})
	if err := rec.append(ctx, st, first); errors.Is(err, store.ErrLost) { // it was resumed or cancelled meanwhile
		return a.Resume(ctx, head.ID, opts)
	} else if err != nil {
		return Result{}, err
	}
	return a.drive(ctx, rec, opts)
}

func (a *Agent) forkHead(ctx context.Context, parent *store.Run, from Branch, opts Options) (*store.Run, error) {
	if name := a.lacking(parent); name != "" {
		return nil, dispatch.Errorf(dispatch.ErrInvalid,
			"run %s was made with middleware %q, which this agent lacks: fork it from the program that started it", parent.ID, name)
	}
	if !dispatch.MaySee(ctx, parent.Scope) { // its id has passed to another tenant since the server looked
		return nil, store.ErrNotFound
	}
	head := &store.Run{
		ID: opts.Run, Nonce: protocol.NewID(), Scope: parent.Scope, Meta: parent.Meta, Priority: cmp.Or(opts.Priority, parent.Priority),
		Model: a.config.Model.Name(), System: cmp.Or(a.config.System, parent.System), Middleware: a.names, Setup: opts.Setup, Input: parent.Input,
		Fork: &store.Fork{Parent: parent.ID, ParentNonce: parent.Nonce, Turn: from.Turn, NewPrompt: from.Prompt != ""},
	}
	head.Version = 2 // a program that knows no forks then cannot read it, let alone resume it
	if parent.Fork != nil {
		head.Fork.Root = parent.Root()
	}
	if head.Fork.NewPrompt {
		head.Input = []protocol.Message{{Role: protocol.RoleUser, Content: from.Prompt}}
	}
	var err error
	head.Fork.OtherMeta, err = otherMeta(ctx, a.dispatcher.Store(), parent)
	return head, err
}

// otherMeta returns each different meta among the runs that come before one in its conversation.
func otherMeta(ctx context.Context, st *store.Store, run *store.Run) (found []map[string]string, err error) {
	if run.Fork != nil {
		return run.Fork.OtherMeta, nil
	}
	if run.Thread == "" {
		return nil, nil
	}
	links, err := st.Runs.Thread(ctx, run.Thread)
	for _, link := range links {
		if link.Nonce == run.Nonce {
			break
		}
		earlier, err := st.Runs.Get(ctx, link.Run)
		switch {
		case errors.Is(err, store.ErrNotFound):
		case err != nil:
			return nil, err
		case earlier.Nonce == link.Nonce && len(earlier.Meta) > 0 &&
			!slices.ContainsFunc(found, func(meta map[string]string) bool { return maps.Equal(meta, earlier.Meta) }):
			found = append(found, earlier.Meta)
		}
	}
	return found, err
}

// finishCopy stores the first step of a fork whose starter died before it could.
func (a *Agent) finishCopy(ctx context.Context, rec *record) error {
	if rec.head.Fork == nil || rec.fork != nil {
		return nil
	}
	first, err := a.copyPast(ctx, rec.head)
	if errors.Is(err, store.ErrNotFound) {
		return dispatch.Errorf(dispatch.ErrConflict, "run %s was stopped before it had copied run %s, which is gone: cancel it", rec.head.ID, rec.head.ForkOf())
	}
	if err != nil {
		return err
	}
	return rec.append(ctx, a.dispatcher.Store(), first)
}

// inherit makes the conversation and state those of a fork's past.
func (r *record) inherit(past *store.Past) {
	r.fork = newForked(past)
	r.thread.messages, r.thread.state = past.Thread.Messages, past.Thread.State
	r.messages, r.state, r.turns = slices.Concat(past.Thread.Messages, past.Input), past.Thread.State, r.head.Fork.Turn
	for _, step := range past.Steps {
		r.messages, r.state = append(r.messages, step.Messages...), r.state.with(step.State)
	}
}

func originOf(head *store.Run) *Origin {
	if head.Fork == nil {
		return nil
	}
	return &Origin{Run: head.Fork.Parent, Turn: head.Fork.Turn}
}
