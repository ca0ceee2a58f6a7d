package chaos

import (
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
)

// maxTries is the default of every tool.
const maxTries = 3

func specs() []protocol.ToolSpec {
	return []protocol.ToolSpec{
		{Name: Read, Effect: protocol.ReadOnly},
		{Name: CachedRead, Effect: protocol.ReadOnly, Cache: 2 * time.Second},
		{Name: Put, Effect: protocol.Idempotent},
		{Name: Pay, Effect: protocol.SideEffects},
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
}

func (in input) call(id, tool string) protocol.ToolCall {
	args, _ := json.Marshal(in) // numbers and booleans always encode
	return protocol.ToolCall{ID: id, Name: tool, Args: args}
}

// newTools returns tools that give each execution to write before they do anything else.
func newTools(r release, write func(Execution)) []*tools.Tool {
	run := func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		var in input
		if err := json.Unmarshal(args, &in); err != nil {
			return protocol.Result{}, err
		}
		call := tools.CallFrom(ctx)
		e := Execution{
			Key: call.Key, Tool: call.Name, Args: string(in.call("", "").Args), Try: call.Attempt,
			Stamp: protocol.NewID(), Declined: in.Flaky && call.Attempt == 1,
		}
		write(e)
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
		spec.Description, spec.Retry.Delay = "Write a line in the ledger.", 20*time.Millisecond
		spec.Version, spec.Approval = strconv.Itoa(int(r)), spec.Name == Put && r.demandsApproval()
		all = append(all, tools.Raw(spec, run))
	}
	return all
}
