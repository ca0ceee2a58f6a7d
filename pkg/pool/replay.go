package pool

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/core/window"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ReplayOptions hold for every call of a replay. The zero ReplayOptions run read-only tools alone.
type ReplayOptions struct {
	// AllowWrites replays idempotent tools and those with side effects too.
	AllowWrites bool
	// DryRun decides what would run, and runs nothing. It takes every known tool to have a worker.
	DryRun bool
	// To is the pool that runs the calls. It defaults to this one.
	To *Pool
	// Window bounds the calls that are read and not yet yielded. It defaults to 1,024.
	Window int
	// WaitForApproval and OnUpdate are as in Options. An earlier approval never carries over.
	WaitForApproval bool
	OnUpdate        func(protocol.Update)
	// Priority is that of the new calls, whatever the originals had.
	Priority protocol.Priority
	// OnBatch hears the id of the new batch, before any call is submitted. A dry run has none.
	OnBatch func(run string)
}

// Replayed is what a replay did with one recorded call.
type Replayed struct {
	Original Record `json:"original"`
	// Skipped says why the call was left alone, and is empty if it was not.
	Skipped Skip `json:"skipped,omitempty"`
	// Replay is the new call, without its times. It is zero if skipped, and in a dry run.
	Replay Record `json:"replay,omitzero"`
}

// Replay runs the calls that match f again, past the cache, as one new batch. Each keeps its own
// scope, meta and thread, and links to its original. Every match is yielded in order, the skipped too.
// An error ends it.
//
// Calls stored after it began are never picked. Earlier replays are picked only by key, by run or
// as failures, so that one check never becomes the baseline of the next.
func (p *Pool) Replay(ctx context.Context, f Filter, opts ReplayOptions) iter.Seq2[Replayed, error] {
	mode := replayMode{named: len(f.Keys) > 0, recovery: f.status() == protocol.StatusError}
	f.noReplays = !mode.named && !mode.recovery && f.Run == ""
	return p.replay(ctx, opts, mode, func(ctx context.Context) iter.Seq2[candidate, error] {
		return seqs.Map(p.search(ctx, f, true), func(e *history.Entry) (candidate, error) {
			record, err := p.listed(ctx, e)
			return candidate{Record: record, origin: e.Origin}, err
		}, errRemoved)
	})
}

// ReplayRecords is Replay for records from elsewhere, such as an export. None counts as named by
// key. records is read on another goroutine.
func (p *Pool) ReplayRecords(ctx context.Context, records iter.Seq2[Record, error], opts ReplayOptions) iter.Seq2[Replayed, error] {
	return p.replay(ctx, opts, replayMode{foreign: true}, func(context.Context) iter.Seq2[candidate, error] {
		return seqs.Map(records, func(record Record) (candidate, error) { return candidate{Record: record}, nil })
	})
}

const defaultReplayWindow = 1024

// candidate is a record that a replay may run.
type candidate struct {
	Record
	origin history.Origin
}

func (p *Pool) replay(
	ctx context.Context, opts ReplayOptions, mode replayMode, candidates func(context.Context) iter.Seq2[candidate, error],
) iter.Seq2[Replayed, error] {
	opts.To = cmp.Or(opts.To, p)
	decided := func(ctx context.Context) iter.Seq2[Replayed, error] {
		return seqs.Lazy(func() (iter.Seq2[Replayed, error], error) {
			rules, err := p.replayRules(ctx, opts, mode)
			return seqs.Map(candidates(ctx), func(c candidate) (Replayed, error) {
				skip, err := rules.skip(ctx, c)
				return Replayed{Original: c.Record, Skipped: skip}, err
			}), err
		})
	}
	if opts.DryRun {
		return decided(ctx)
	}
	calls := Options{NoCache: true, WaitForApproval: opts.WaitForApproval, OnUpdate: opts.OnUpdate, Priority: opts.Priority}
	return inBatch(ctx, opts.To, calls, func(b *batch) window.Work[Replayed, Replayed] {
		if opts.OnBatch != nil {
			opts.OnBatch(b.run)
		}
		return window.Work[Replayed, Replayed]{
			Size: cmp.Or(max(opts.Window, 0), defaultReplayWindow), Items: decided, Start: b.replay,
			Bytes: func(r Replayed) int { return history.Size(r.Original.Args, r.Original.Result) },
		}
	})
}

// replay submits a call again, unless it is skipped.
func (b *batch) replay(ctx context.Context, r Replayed) (func() (Replayed, error), error) {
	if r.Skipped != "" {
		return func() (Replayed, error) { return r, nil }, nil
	}
	o := r.Original
	call := protocol.ToolCall{ID: o.ToolCallID, Name: o.Name, Args: o.Args}
	wait, err := b.submit(ctx, Request{ToolCall: call, Scope: o.Scope, Meta: o.Meta, Thread: o.Thread, ReplayOf: o.Key, ForkOf: o.ForkOf})
	return func() (Replayed, error) {
		result, err := wait()
		r.Replay = Record{Result: result, Args: o.Args, Scope: o.Scope, Meta: o.Meta, Thread: o.Thread, ReplayOf: o.Key, ForkOf: o.ForkOf}
		r.Replay.Priority, _ = protocol.ParsePriority(string(b.opts.Priority)) // replayRules has checked it
		return r, err
	}, err
}

// originOf finds the chain of a record that may or may not be from this pool.
func (p *Pool) originOf(ctx context.Context, r Record) (history.Origin, error) {
	if _, err := protocol.ParseKey(string(r.Key)); err == nil {
		c, err := p.stored().Calls.Get(ctx, r.Key)
		if err == nil && c.Name == r.Name && c.Scope == r.Scope {
			return p.history().Origin(ctx, c)
		}
		if !errors.Is(err, store.ErrNotFound) {
			return history.Origin{Key: r.Key, Reused: true}, err
		}
	}
	return history.Origin{Key: cmp.Or(r.ReplayOf, r.Key)}, nil
}
