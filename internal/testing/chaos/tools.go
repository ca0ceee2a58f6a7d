package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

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
)

// maxTries is the default of every tool.
const maxTries = 3

func hasSideEffects(tool string) bool { return tool == Pay || tool == Debit }

func isKeyed(tool string) bool { return tool == Debit || tool == Balance }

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
}

func (in input) call(id, tool string) protocol.ToolCall {
	args, _ := json.Marshal(in) // numbers and booleans always encode
	return protocol.ToolCall{ID: id, Name: tool, Args: args}
}

// newTools returns tools that give each execution to write before they do anything else, and again as they return.
func newTools(r release, write func(Execution)) []*tools.Tool {
	run := func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		var in input
		if err := json.Unmarshal(args, &in); err != nil {
			return protocol.Result{}, err
		}
		call := tools.CallFrom(ctx)
		e := Execution{
			Key: call.Key, Tool: call.Name, Args: string(in.call("", "").Args), Try: call.Attempt,
			Stamp: protocol.NewID(), Declined: in.Flaky && call.Attempt == 1, From: time.Now(),
		}
		write(e)
		defer func() {
			e.Until = time.Now()
			write(e)
		}()
		select {
		case <-time.After(in.Takes):
		case <-ctx.Done():
			return protocol.Result{}, ctx.Err()
		}
		if e.Declined {
			return protocol.Result{}, tools.NoEffect(errors.New("the service is busy"))
		}
		return protocol.Result{Content: e.Stamp}, nil
	}
	var all []*tools.Tool
	for _, spec := range specs() {
		spec.Description, spec.Retry.Delay = "Write a line in the ledger.", cmp.Or(spec.Retry.Delay, 20*time.Millisecond)
		spec.Version, spec.Approval = strconv.Itoa(int(r)), spec.Name == Put && r.demandsApproval()
		all = append(all, tools.Raw(spec, run))
	}
	return all
}
