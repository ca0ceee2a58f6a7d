package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// The tools of the fleet.
const (
	Read       = "read"
	CachedRead = "cached_read"
	Put        = "put"
	Pay        = "pay"
	// Debit and Balance share a key, the account. Balance and Render have so few slots that their calls wait.
	Debit   = "debit"
	Balance = "balance"
	Render  = "render"
	// AddToCart and ViewCart share a session for each account.
	AddToCart = "add_to_cart"
	ViewCart  = "view_cart"
	// Encode and Migrate give a checkpoint after each step.
	Encode  = "encode"
	Migrate = "migrate"
	// Export and Ship park, and the test sends their callbacks.
	Export = "export"
	Ship   = "ship"
)

// maxTries is the default of every tool.
const maxTries = 3

func hasSideEffects(tool string) bool {
	return slices.Contains([]string{Pay, Debit, AddToCart, Migrate, Ship}, tool)
}

// isKeyed reports whether a tool's calls run in order, by a serial key or in a session.
func isKeyed(tool string) bool { return tool == Debit || tool == Balance || inSession(tool) }

func inSession(tool string) bool { return tool == AddToCart || tool == ViewCart }

func parks(tool string) bool { return tool == Export || tool == Ship }

func specs() []protocol.ToolSpec {
	const serial = "account {{account}}"
	account := json.RawMessage(`{"type":"object","properties":{"account":{"type":"integer"}},"required":["account"]}`)
	longWait := protocol.RetryPolicy{Delay: 1500 * time.Millisecond} // too long to be spent in a slot
	return []protocol.ToolSpec{
		{Name: Read, Effect: protocol.ReadOnly},
		{Name: CachedRead, Effect: protocol.ReadOnly, Cache: 2 * time.Second},
		{Name: Put, Effect: protocol.Idempotent},
		{Name: Pay, Effect: protocol.SideEffects},
		{Name: Debit, Effect: protocol.SideEffects, Parameters: account, Serial: serial},
		{Name: Balance, Effect: protocol.ReadOnly, Parameters: account, Serial: serial, Concurrency: 2, ScopeConcurrency: 3, Retry: longWait},
		{Name: Render, Effect: protocol.Idempotent, Concurrency: 2, Retry: longWait},
		{Name: AddToCart, Effect: protocol.SideEffects, Parameters: account},
		{Name: ViewCart, Effect: protocol.ReadOnly, Parameters: account},
		{Name: Encode, Effect: protocol.Idempotent},
		{Name: Migrate, Effect: protocol.SideEffects},
		{Name: Export, Effect: protocol.Idempotent, Callback: true},
		{Name: Ship, Effect: protocol.SideEffects, Callback: true},
	}
}

// release counts the deploys. Each changes the version of every tool, and every other one demands approval of Put.
type release int

func (r release) demandsApproval() bool { return r%2 == 1 }

// input tells a tool how to behave.
type input struct {
	Item  int           `json:"item"`
	Takes time.Duration `json:"takes"`
	// Flaky makes the first try fail, with no effect.
	Flaky bool `json:"flaky"`
	// Account is the key of a keyed call, and counts from one.
	Account int `json:"account,omitempty"`
	// Steps is how many checkpoints a job gives. Each step lasts for Takes.
	Steps int `json:"steps,omitempty"`
	// CallbackAfter counts from when the tool begins. Twice has the callback repeated, with other content.
	CallbackAfter time.Duration `json:"callback_after,omitempty"`
	Twice         bool          `json:"twice,omitempty"`
}

func inputOf(args json.RawMessage) (in input) {
	_ = json.Unmarshal(args, &in) // they were made by call, or belong to no call that was asked for
	return in
}

func (in input) call(id, tool string) protocol.ToolCall {
	args, _ := json.Marshal(in) // numbers and booleans always encode
	return protocol.ToolCall{ID: id, Name: tool, Args: args}
}

// newTools returns tools that give each execution to write before they do anything else, and again as they return.
func newTools(r release, sessionIdle time.Duration, write func(Execution)) []*tools.Tool {
	open := func(_ context.Context, s tools.Session) (string, error) {
		return statePrefix(s.Scope, s.Name) + protocol.NewID(), nil
	}
	carts := tools.NewSessions(tools.SessionConfig{Kind: "cart", Key: "{{account}}", Idle: sessionIdle, Max: 6}, open, nil)
	run := func(ctx context.Context, args json.RawMessage) (_ protocol.Result, err error) {
		in, call := inputOf(args), tools.CallFrom(ctx)
		e := Execution{
			Key: call.Key, Tool: call.Name, Args: string(in.call("", "").Args), Try: call.Attempt,
			Stamp: protocol.NewID(), Declined: in.Flaky && call.Attempt == 1, From: time.Now(), Token: tools.CallbackToken(ctx),
		}
		if inSession(call.Name) {
			e.State, err = carts.State(ctx)
		}
		if err := errors.Join(err, tools.LastCheckpoint(ctx, &e.Resumed)); err != nil {
			return protocol.Result{}, err
		}
		write(e)
		defer func() {
			e.Until = time.Now()
			write(e)
		}()
		return perform(ctx, in, &e)
	}
	var all []*tools.Tool
	for _, spec := range specs() {
		spec.Description, spec.Retry.Delay = "Write a line in the ledger.", cmp.Or(spec.Retry.Delay, 20*time.Millisecond)
		spec.Version, spec.Approval = strconv.Itoa(int(r)), spec.Name == Put && r.demandsApproval()
		var options []tools.Option
		if inSession(spec.Name) {
			options = append(options, carts.Option())
		}
		all = append(all, tools.Raw(spec, run, options...))
	}
	return all
}

// statePrefix begins each state that is opened for a session.
func statePrefix(scope, name string) string { return scope + "/" + name + "/" }

// perform takes the call's time, and answers. A flaky job fails halfway, so that its next try has a checkpoint.
func perform(ctx context.Context, in input, e *Execution) (protocol.Result, error) {
	steps := in.Steps
	if e.Declined {
		steps /= 2
	}
	for step := e.Resumed.Step; step < steps; step++ {
		if sleep.For(ctx, in.Takes) != nil {
			return protocol.Result{}, ctx.Err()
		}
		e.Reached = Checkpoint{Stamp: e.Stamp, Step: step + 1}
		if err := tools.Checkpoint(ctx, e.Reached); err != nil {
			return protocol.Result{}, cmp.Or(ctx.Err(), err)
		}
	}
	switch {
	case sleep.For(ctx, in.Takes) != nil:
		return protocol.Result{}, ctx.Err()
	case e.Declined:
		return protocol.Result{}, tools.NoEffect(errors.New("the service is busy"))
	case parks(e.Tool): // its stamp comes by callback
		return protocol.Result{Content: "handed over"}, nil
	}
	return protocol.Result{Content: e.Stamp}, nil
}
