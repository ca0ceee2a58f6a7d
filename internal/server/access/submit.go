package access

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// admit refuses a whole batch if the principal may not make one of its calls. It returns the options to store it with.
func (p *Pool) admit(ctx context.Context, requests []pool.Request, opts pool.Options) (_ pool.Options, err error) {
	if opts.Scope, err = p.Scope(opts.Scope); err != nil {
		return opts, err
	}
	for _, request := range requests {
		_, err := p.Scope(request.Scope)
		if err := cmp.Or(err, p.checkTool(request.Name)); err != nil {
			return opts, err
		}
	}
	scope := cmp.Or(opts.Scope, sharedScope(requests))
	if opts.Run, err = p.idToWrite(ctx, scope, opts.Run); err != nil {
		return opts, err
	}
	opts.Thread, err = p.nameToWrite(ctx, scope, opts.Thread, p.hasThread)
	return opts, err
}

// sharedScope returns the scope that all requests name, or "" if they differ.
func sharedScope(requests []pool.Request) string {
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r pool.Request) bool { return r.Scope != requests[0].Scope }) {
		return ""
	}
	return requests[0].Scope
}

// acting has the pool record the token's name with a decision, and name only its tools in an error.
func (p *Pool) acting(ctx context.Context) context.Context {
	return dispatch.WithToken(ctx, p.who.Token)
}

// Call is pool.Pool.Call.
func (p *Pool) Call(ctx context.Context, call protocol.ToolCall, opts pool.Options) (protocol.Result, error) {
	opts, err := p.admit(ctx, []pool.Request{{ToolCall: call}}, opts)
	if err != nil {
		return protocol.Result{}, err
	}
	return p.pool.Call(p.acting(ctx), call, opts)
}

// Stream is pool.Pool.Stream.
func (p *Pool) Stream(ctx context.Context, requests []pool.Request, opts pool.Options) iter.Seq2[protocol.Result, error] {
	return seqs.Lazy(func() (iter.Seq2[protocol.Result, error], error) {
		opts, err := p.admit(ctx, requests, opts)
		return p.pool.Stream(p.acting(ctx), seqs.Of(requests), opts), err
	})
}

// Part is consecutive calls of one batch.
type Part struct {
	Requests []pool.Request
	Options  pool.Options
	// First is the index of the first call.
	First int
	// OnStored, which is given the batch's id, and OnAnswer are as in dispatch.Part.
	OnStored func(id string)
	OnAnswer func(protocol.Key, *dispatch.Ticket)
}

// RunPart is dispatch.Dispatcher.RunPart. It gives each call its key and labels, as Stream does.
func (p *Pool) RunPart(storing, waiting context.Context, part Part) error {
	o, err := p.admit(storing, part.Requests, part.Options)
	if err != nil {
		return err
	}
	turn := dispatch.Turn{Run: o.Run, Chosen: o.Run != "", Fresh: o.Run == "", Detach: o.Detach, WaitForApproval: o.WaitForApproval, OnUpdate: o.OnUpdate}
	if turn.Fresh {
		turn.Run = protocol.NewID()
	}
	calls := make([]protocol.Call, len(part.Requests))
	for i, r := range part.Requests {
		meta := o.Meta
		if len(r.Meta) > 0 {
			meta = maps.Clone(r.Meta)
			maps.Copy(meta, o.Meta)
		}
		calls[i] = protocol.Call{
			Key: protocol.NewKey(turn.Run, 0, part.First+i), ID: r.ID, Name: r.Name, Args: r.Args, Scope: cmp.Or(o.Scope, r.Scope), Meta: meta,
			Deadline: o.Deadline, NoCache: o.NoCache, Priority: cmp.Or(o.Priority, r.Priority), Thread: cmp.Or(o.Thread, r.Thread),
		}
	}
	return p.calls.RunPart(p.acting(storing), waiting, dispatch.Part{
		Turn: turn, Calls: calls, OnStored: func() { part.OnStored(turn.Run) }, OnAnswer: part.OnAnswer,
	})
}

// Replay is pool.Pool.Replay for one call. If that was approved, the new one is held again.
func (p *Pool) Replay(ctx context.Context, key protocol.Key, opts pool.ReplayOptions) (replayed pool.Replayed, err error) {
	c, err := p.findToUse(ctx, key)
	if err != nil {
		return replayed, err
	}
	for each, err := range p.pool.Replay(p.acting(ctx), pool.Filter{Keys: []protocol.Key{c.Key}, Scope: p.who.Scope}, opts) {
		if err != nil {
			return replayed, err
		}
		replayed = each
	}
	return replayed, nil
}
