package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Options are for one run. Resume heeds only WaitForApproval and OnEvent: the rest is stored.
type Options struct {
	// Run is the run's id, and is random by default. One that is taken is pool.ErrConflict.
	Run string
	// Thread names a conversation to continue, with its messages and state.
	Thread string
	// Scope (the tenant) and Meta (the user, say) reach every tool. A thread keeps to one scope.
	Scope string
	Meta  map[string]string
	// Priority is that of the run's calls.
	Priority protocol.Priority
	// Setup is stored with the run, for whoever must build the agent again to resume it. Keep secrets out.
	Setup json.RawMessage
	// WaitForApproval waits for held calls. By default the run pauses once only they remain.
	WaitForApproval bool
	// OnEvent hears of the run's progress, one event at a time. It must not block.
	OnEvent func(Event)
}

// The reasons, for errors.Is, why another process stopped a run.
var (
	ErrCancelled = errors.New("the run was cancelled")
	ErrTakenOver = errors.New("another orchestrator has resumed the run")
)

// Run starts a run, and returns when it ends or pauses for approval. A paused run is no error.
// Beside an error, the Result holds what was stored, if anything was. When ctx ends, the run's
// calls go on, and Resume picks them up.
func (a *Agent) Run(ctx context.Context, prompt string, opts Options) (Result, error) {
	head := &store.Run{
		ID: opts.Run, Nonce: protocol.NewID(), Thread: opts.Thread, Scope: opts.Scope, Meta: opts.Meta, Priority: opts.Priority,
		Model: a.config.Model.Name(), System: a.config.System, Middleware: a.names, Setup: opts.Setup,
		Input: []protocol.Message{{Role: protocol.RoleUser, Content: prompt}},
	}
	if err := a.checkStart(ctx, head); err != nil {
		return Result{}, err
	}
	thread, err := a.openThread(ctx, head)
	if err == nil {
		err = thread.checkCanJoin(head)
	}
	if err != nil {
		return Result{}, err
	}
	st := a.dispatcher.Store()
	if err := st.Runs.Create(ctx, head); errors.Is(err, store.ErrLost) {
		return Result{}, idTaken(head.ID)
	} else if err != nil {
		return Result{}, err
	}
	if err := thread.join(ctx, st, head); err != nil {
		return Result{}, errors.Join(err, st.Retention.Delete(ctx, head.ID, 0))
	}
	return a.drive(ctx, newRecord(head, thread), opts)
}

func idTaken(id string) error {
	return dispatch.Errorf(dispatch.ErrConflict, "the id %s is taken: resume that run, or use another id", id)
}

// checkStart also gives the run an id, if it has none, and its priority as that is stored.
func (a *Agent) checkStart(ctx context.Context, head *store.Run) error {
	st := a.dispatcher.Store()
	switch prompt, limit := head.Input[0].Content, st.Settings().MaxBodyBytes; {
	case strings.TrimSpace(prompt) == "":
		return dispatch.Errorf(dispatch.ErrInvalid, "the prompt is empty")
	case len(prompt) > limit:
		return dispatch.Errorf(dispatch.ErrInvalid, "the prompt takes %d bytes, and the pool's limit is %d", len(prompt), limit)
	case !isJSON(head.Setup):
		return dispatch.Errorf(dispatch.ErrInvalid, "the run's Setup is not JSON")
	case head.Thread != "":
		if err := protocol.CheckName("thread name", head.Thread); err != nil {
			return dispatch.Invalid(err)
		}
	}
	if err := dispatch.CheckLabels(head.Scope, head.Meta); err != nil {
		return err
	}
	catalog, err := st.Config.Recent(ctx)
	if err != nil {
		return err
	}
	if head.Priority, err = dispatch.CheckPriority(head.Priority, catalog.Format); err != nil {
		return err
	}
	if a.config.BackgroundAfter > 0 && catalog.Format < 2 {
		return dispatch.Errorf(dispatch.ErrConflict, "a run cannot have background_after, as %w", store.ErrFormat)
	}
	if err := a.dispatcher.AwaitRoom(ctx); err != nil {
		return err
	}
	if head.ID == "" {
		head.ID = protocol.NewID()
		return nil
	}
	if err := protocol.CheckName("run id", head.ID); err != nil {
		return dispatch.Invalid(err)
	}
	_, noRun := st.Runs.Get(ctx, head.ID)
	newest, err := st.Calls.Newest(ctx, store.Selection{Run: head.ID}) // a batch may have the id
	receipt, receiptErr := st.Receipts.Get(ctx, store.Page{Run: head.ID})
	switch {
	case noRun == nil:
		return idTaken(head.ID)
	case receipt != nil && (newest == 0 || len(receipt.Indexes) == 0):
		return dispatch.Errorf(dispatch.ErrConflict, "the id %s is taken by a run or batch that has ended, and is no longer stored: use another id", head.ID)
	case newest > 0:
		return dispatch.Errorf(dispatch.ErrConflict, "the id %s is taken by a batch of calls: use another id", head.ID)
	}
	return errors.Join(err, receiptErr)
}

// Resume goes on with a run, as Run would have. An orchestrator that is still driving it stops
// with ErrTakenOver. A run that has ended gives its result again.
func (a *Agent) Resume(ctx context.Context, run string, opts Options) (Result, error) {
	for {
		rec, err := a.openRecord(ctx, run)
		if err != nil {
			return Result{}, err
		}
		if !rec.last.Ended() {
			err = a.takeOver(ctx, rec)
		}
		switch {
		case err == nil:
			return a.drive(ctx, rec, opts)
		case !errors.Is(err, store.ErrLost):
			return Result{}, err
		}
	}
}

// openRecord is readRecord for a driver, which needs less of the thread's earlier runs.
func (a *Agent) openRecord(ctx context.Context, run string) (*record, error) {
	head, err := a.dispatcher.FindRun(ctx, run)
	if err != nil {
		return nil, err
	}
	before, err := a.openThread(ctx, head)
	if err != nil {
		return nil, err
	}
	rec := newRecord(head, before)
	return rec, rec.catchUp(ctx, a.dispatcher)
}

// takeOver stores a step, which makes any other driver of the run stop.
func (a *Agent) takeOver(ctx context.Context, rec *record) error {
	head, st := rec.head, a.dispatcher.Store()
	if name := a.lacking(head); name != "" {
		return dispatch.Errorf(dispatch.ErrInvalid,
			"run %s was made with middleware %q, which this agent lacks: resume it from the program that started it", head.ID, name)
	}
	if err := a.finishCopy(ctx, rec); err != nil {
		return err
	}
	if err := rec.thread.checkCanJoin(head); err != nil {
		return err
	}
	if err := rec.thread.join(ctx, st, head); err != nil {
		return err
	}
	last := rec.last
	if err := rec.append(ctx, st, &store.Step{Status: protocol.RunRunning, Next: string(rec.next), Usage: last.Usage, WrapsResults: a.wrapsResults()}); err != nil {
		return err
	}
	return rec.checkNotFollowed(ctx, a.dispatcher, last)
}

// lacking names a middleware that a run was made with and the agent has not, if there is one.
func (a *Agent) lacking(head *store.Run) string {
	have := slices.Clone(a.names)
	for _, name := range head.Middleware {
		i := slices.Index(have, name)
		if i < 0 {
			return name
		}
		have = slices.Delete(have, i, i+1)
	}
	return ""
}
