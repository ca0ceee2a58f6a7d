package agent

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/core/window"
	"github.com/toolpool-dev/toolpool/internal/toolkit/scopedname"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Read returns a run as it is stored, finished or not. One that the pool lacks is pool.ErrNotFound.
func Read(ctx context.Context, p *pool.Pool, run string) (Result, error) {
	d := dispatch.Of(p)
	rec, err := readRecord(ctx, d, run)
	if err == nil {
		err = rec.thread.readSummaries(ctx, d.Store(), rec.head)
	}
	if err != nil {
		return Result{}, err
	}
	result := rec.result()
	result.Status, err = d.Store().Runs.Status(ctx, rec.head, rec.last)
	return result, err
}

// List yields a pool's runs, the newest first. A very large answer is left out: Read has it.
func List(ctx context.Context, p *pool.Pool) iter.Seq2[Info, error] { return Search(ctx, p, Filter{}) }

// Filter picks the runs that match all of its fields. The zero Filter picks all.
type Filter struct {
	Scope string
	// Meta keeps the runs that have all of these entries, whatever others they have.
	Meta map[string]string
	// Thread matches a scoped token's thread by the name that the token gave, and by the stored one.
	Thread string
	Status protocol.RunStatus
	// Before keeps the runs that began before this one, which need not match. The last run of a page
	// gives the next page. One that the pool lacks is pool.ErrNotFound.
	Before string
}

// Validate reports, as pool.ErrInvalid, a status that no run can have.
func (f Filter) Validate() error {
	statuses := []protocol.RunStatus{
		protocol.RunRunning, protocol.RunInterrupted, protocol.RunPaused, protocol.RunOK, protocol.RunError, protocol.RunCancelled,
	}
	if f.Status != "" && !slices.Contains(statuses, f.Status) {
		return dispatch.Errorf(dispatch.ErrInvalid, "status %.40q is not one of %v", f.Status, statuses)
	}
	return nil
}

// wants is the part of the filter that a run's start decides alone.
func (f Filter) wants(head *store.Run) bool {
	return (f.Scope == "" || f.Scope == head.Scope) && store.HasMeta(head.Meta, f.Meta) &&
		(f.Thread == "" || scopedname.Same(head.Scope, f.Thread, head.Thread))
}

var errNoMatch = errors.New("the run does not match the filter")

// infosAhead bounds the runs whose steps are being read at once.
const infosAhead = 8

// Search is List for the runs that match f.
func Search(ctx context.Context, p *pool.Pool, f Filter) iter.Seq2[Info, error] {
	d := dispatch.Of(p)
	infos := window.Work[*store.Run, Info]{
		Size:  infosAhead,
		Items: func(ctx context.Context) iter.Seq2[*store.Run, error] { return f.heads(ctx, d) },
		Start: func(ctx context.Context, head *store.Run) (func() (Info, error), error) {
			wait := sync.OnceValues(func() (Info, error) { return readInfo(ctx, d, head) })
			go wait() //nolint:errcheck // the second call gets the error
			return wait, nil
		},
	}
	return seqs.Map(infos.InOrder(ctx), func(info Info) (Info, error) {
		if f.Status != "" && f.Status != info.Status {
			return Info{}, errNoMatch
		}
		return info, nil
	}, errNoMatch)
}

// heads yields the starts of the runs that may match f, the newest first.
func (f Filter) heads(ctx context.Context, d *dispatch.Dispatcher) iter.Seq2[*store.Run, error] {
	all := seqs.Lazy(func() (iter.Seq2[*store.Run, error], error) {
		if err := f.Validate(); err != nil || f.Before == "" {
			return d.Store().Runs.List(ctx, store.Span{}), err
		}
		bound, err := d.FindRun(ctx, f.Before)
		if err != nil {
			return nil, err
		}
		return d.Store().Runs.List(ctx, store.Span{To: bound.Seq}), nil
	})
	return seqs.Map(all, func(head *store.Run) (*store.Run, error) {
		if !f.wants(head) {
			return nil, errNoMatch
		}
		return head, nil
	}, errNoMatch)
}

func readInfo(ctx context.Context, d *dispatch.Dispatcher, head *store.Run) (Info, error) {
	last, err := d.Store().Runs.LastStep(ctx, head.ID)
	if err != nil {
		return Info{}, err
	}
	info := describe(head, last)
	if mayHaveOpenCalls(last) {
		rec := newRecord(head, &thread{})
		if err := rec.catchUp(ctx, d); err == nil {
			info, last = rec.result().Info, rec.last
		} else if !errors.Is(err, store.ErrDamaged) { // as a run is while it is being deleted
			return Info{}, err
		}
	}
	info.Status, err = d.Store().Runs.Status(ctx, head, last)
	return info, err
}

// mayHaveOpenCalls reports whether a run may have calls that its last step does not count. The step
// of an interruption does not say what comes next.
func mayHaveOpenCalls(last *store.Step) bool {
	return Jump(last.Next) == ToTools || last.Next == "" && last.Status != protocol.RunOK && last.Status != protocol.RunError
}
