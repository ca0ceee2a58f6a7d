package pool

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Options hold for every call of a batch. The zero Options suit most.
type Options struct {
	// Run is the batch's id, and is random by default. Repeating a batch under its id attaches to
	// the stored calls, and runs none twice within the retention. Other calls under that id are ErrConflict.
	Run string
	// Scope (the tenant) and Meta (the user, say) reach the tool, and enter the cache key.
	Scope string
	Meta  map[string]string
	// Deadline bounds each call, queue wait included. It defaults to the tool's own.
	Deadline time.Duration
	// NoCache makes the calls neither read nor fill the cache.
	NoCache bool
	// Detach gives a pending Result as soon as a call is stored.
	Detach bool
	// WaitForApproval waits for a held call too. By default its Result is pending.
	WaitForApproval bool
	// Window bounds the calls that are submitted and not yet yielded. It defaults to 4,096.
	Window int
	// OnUpdate hears of each call's progress, one update at a time. It must not block.
	OnUpdate func(protocol.Update)
	// Priority puts the calls before, or after, those of normal priority that wait for the same tool.
	Priority protocol.Priority
	// Thread names the conversation that the calls belong to, for {{call.thread}} and the history.
	// It is any text of up to 256 bytes.
	Thread string
}

// Request is one call of a stream. Its Scope, Meta, Priority and Thread give way to those of the Options.
type Request struct {
	protocol.ToolCall
	Scope string
	Meta  map[string]string
	// ReplayOf links the call to the recorded one that it repeats.
	ReplayOf protocol.Key
	// ForkOf is that of the recorded call. If it is set, the call needs approval unless it only reads.
	ForkOf   string
	Priority protocol.Priority
	Thread   string
}

// Call runs one call.
func (p *Pool) Call(ctx context.Context, call protocol.ToolCall, opts Options) (protocol.Result, error) {
	turn := opts.turn()
	turn.Single = true
	session, err := p.dispatcher().Begin(turn)
	if err != nil {
		return protocol.Result{}, err
	}
	defer session.End()
	ticket, err := session.Submit(ctx, opts.call(protocol.NewKey(turn.Run, 0, 0), Request{ToolCall: call}))
	if err != nil {
		return protocol.Result{}, err
	}
	if err := ticket.Await(ctx); err != nil {
		return protocol.Result{}, err
	}
	return ticket.Result(ctx)
}

// CallAll runs calls in parallel, and returns their results in call order. Beside an error it
// returns the results that came before it.
func (p *Pool) CallAll(ctx context.Context, calls []protocol.ToolCall, opts Options) ([]protocol.Result, error) {
	requests := seqs.Map(seqs.Of(calls), func(call protocol.ToolCall) (Request, error) { return Request{ToolCall: call}, nil })
	return seqs.Collect(make([]protocol.Result, 0, len(calls)), p.Stream(ctx, requests, opts))
}

func (o Options) turn() dispatch.Turn {
	turn := dispatch.Turn{Run: o.Run, Chosen: o.Run != "", Detach: o.Detach, WaitForApproval: o.WaitForApproval, OnUpdate: o.OnUpdate}
	if turn.Run == "" {
		turn.Run, turn.Fresh = protocol.NewID(), true
	}
	return turn
}

func (o Options) call(key protocol.Key, r Request) protocol.Call {
	meta := o.Meta
	if len(r.Meta) > 0 {
		meta = maps.Clone(r.Meta)
		maps.Copy(meta, o.Meta)
	}
	return protocol.Call{
		Key: key, ID: r.ID, Name: r.Name, Args: r.Args, Scope: cmp.Or(o.Scope, r.Scope), Meta: meta,
		Deadline: o.Deadline, NoCache: o.NoCache, ReplayOf: r.ReplayOf, ForkOf: r.ForkOf,
		Priority: cmp.Or(o.Priority, r.Priority), Thread: cmp.Or(o.Thread, r.Thread),
	}
}
